#pragma once

#include "providers/gcp/api.hpp"

namespace weir::providers::gcp {

/// A label with the time, in seconds since 1970, at which the instance's creation has taken too long.
inline constexpr const char* kCreateByLabel = "weir-create-by";

/// It ends in the token. So it cannot be taken twice, and it tells whose an instance was even once that is
/// gone.
std::string instance_name(const LaunchRequest& request);

/// Follows from its arguments alone, so a retry sends the same bytes.
Call insertion(const Api& api, const LaunchRequest& request, const std::string& installation,
               const std::string& user_data);

/// These give a link, or its end from "projects/", "regions/" or "global/" on, for a name or for any of
/// those.
std::string image_link(const GcpSettings& gcp);
std::string network_link(const GcpSettings& gcp);
std::string subnetwork_link(const GcpSettings& gcp, const std::string& zone);

}  // namespace weir::providers::gcp
