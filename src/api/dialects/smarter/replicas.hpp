#pragma once

// What an LLMHost's replicas are, in a service's terms.

#include "api/dialects/smarter/computes.hpp"

namespace weir::api::smarter {

/// Sets what the host says of `service`, but for its replicas, its compute and its token. Gives the settings
/// that have no effect there.
std::vector<std::string> put_into(ServiceSpec& service, const HostSpec& host, const Backing& compute);

/// The host, with the model, the image and the resources that the service has been given since.
HostSpec as_it_runs(HostSpec host, const ServiceSpec& service);

}  // namespace weir::api::smarter
