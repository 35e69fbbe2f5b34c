#pragma once

// What a service's next replica asks for, and in which pool.

#include "control/requests.hpp"

namespace weir::control {

/// With its defaults filled in. If the service names no pool, it goes to one that owns a node that fits, or
/// else to the one that rents the cheapest. While no pool is known to have one, any that would take it does.
Result<JobRequest> replica_request(const State& state, const Configuration& configuration,
                                   const Service& service);

/// Whether offers that are on their way could change that choice.
bool awaits_offers(const State& state, const Service& service, const JobRequest& request);

}  // namespace weir::control
