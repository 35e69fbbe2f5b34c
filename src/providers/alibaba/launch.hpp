#pragma once

#include "providers/alibaba/wire.hpp"

namespace weir::providers::alibaba {

/// Follows from its arguments alone, so a retry sends the same parameters.
Action run_instances(const LaunchRequest& request, const std::string& installation,
                     std::string_view user_data);

/// ECS would round the time down to a minute, so this rounds it up.
std::string release_time(Time until);

}  // namespace weir::providers::alibaba
