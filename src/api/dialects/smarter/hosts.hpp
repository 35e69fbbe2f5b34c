#pragma once

// An LLMHost as a service on one compute.

#include "api/dialects/smarter/computes.hpp"

namespace weir::api::smarter {

/// If the host names one of Smarter's built-in computes that is not among `computes`, that is declared with
/// it.
Result<std::vector<control::Declaration>> translate(const Caller& caller, const control::State& state,
                                                    Host host, Computes& computes);

/// These two give it with its status, to the members of its workspace.
Result<Host> find_host(const Call& call, const control::State& state, std::string_view name);
std::vector<Host> list_hosts(const Call& call, const control::State& state);

Result<> remove_host(const Call& call, control::Controller& controller, std::string_view name);

/// A host that is not deployed has no replicas, and keeps its compute.
Result<> set_deployed(const Call& call, control::Controller& controller, std::string_view name,
                      bool is_deployed);

}  // namespace weir::api::smarter
