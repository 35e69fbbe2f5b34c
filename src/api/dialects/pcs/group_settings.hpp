#pragma once

// Between a compute node group's settings and a node group's spec.

#include "api/dialects/pcs/exchange.hpp"

namespace weir::api::pcs {

/// For the groups that have none of their own.
int idle_seconds_of(const ClusterRecord& cluster);

/// As the client wrote them, except where the group's spec has come to say something else.
GroupSettings settings_of(const Group& group, const ClusterRecord& cluster);

/// Gives `spec` what `update` sets, and leaves what an operator has added. `whole` has the update laid over
/// it.
void put_into(NodeGroupSpec& spec, const GroupSettings& update, const GroupSettings& whole,
              const ClusterRecord& cluster);

/// With its shape, if the catalog does not have that.
Result<InstanceType> instance_type_named(const std::string& name, ProviderKind provider);

/// What no provider acts on, and then what the group's own does not.
std::vector<std::string> only_for_slurm(const GroupSettings& settings);
std::vector<std::string> not_acted_on(const GroupSettings& settings, ProviderKind provider);

/// PCS's name for the setting behind a field of the spec.
std::string setting_behind(const std::string& field);

}  // namespace weir::api::pcs
