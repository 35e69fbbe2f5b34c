#pragma once

// A node as Determined shows an agent.

#include "api/dialects/fleet.hpp"
#include "api/dialects/json.hpp"

namespace weir::api::determined {

/// The reason that marks a node or a GPU whose jobs were stopped, and not left to finish.
inline constexpr std::string_view kDisabled = "disabled through Determined's API";
inline constexpr std::string_view kDraining = "drained through Determined's API";

std::string_view device_type(std::string_view gpu_model);

struct AgentView {
  bool has_slots = true;
  bool has_containers = true;
};

Json agent_of(const PooledNode& pooled, AgentView view = {});
Json slot_of(const PooledNode& pooled, const GpuStatus& gpu);

}  // namespace weir::api::determined
