#pragma once

// An LLMHostCompute as a node group, and a pool of the same name for its hosts.
//
// The manifest does not say which cloud or cluster is meant. The node group called smarter does: a compute
// takes its provider and settings, and its pool those of that group's pool. Without one, the provider is
// local.

#include "api/dialects/smarter/manifests.hpp"
#include "api/dialects/translation.hpp"

namespace weir::api::smarter {

/// As much of a compute as its hosts need to know.
struct Backing {
  ComputeSpec spec;
  bool is_kubernetes = false;
};

using Computes = ByName<Backing>;

Computes computes_in(const control::State& state);

/// Adds it to `computes` too. For admins.
Result<std::vector<control::Declaration>> translate(const Caller& caller, const control::State& state,
                                                    Compute compute, Computes& computes);

/// The compute of this name that Smarter has built in, if it has one.
std::optional<Compute> built_in_compute(std::string_view name);

/// These two give it with its status.
Result<Compute> find_compute(const Call& call, const control::State& state, std::string_view name);
std::vector<Compute> list_computes(const Call& call, const control::State& state);

/// Refuses while a host names it. For admins.
Result<> remove_compute(const Call& call, control::Controller& controller, std::string_view name);

Ownership ownership_of(const control::State& state, const Metadata& metadata);
Header header_of(const Metadata& metadata, const Extras& extras);

}  // namespace weir::api::smarter
