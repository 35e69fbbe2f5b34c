#pragma once

#include "providers/cloud/cloud.hpp"

namespace weir::providers {

/// What a rehearsal sends in place of the script that makes a node join.
inline constexpr std::string_view kRehearsalScript = "#!/bin/bash\n";

/// A launch like the group's real ones, for each way to buy that is open now.
std::vector<LaunchRequest> rehearsals(const NodeGroupSpec& group, std::span<const Offer> offers,
                                      const std::string& installation);

Finding finding(std::string check, const Outcome<>& outcome);

/// For a right that can be tried only on an instance, while there is none.
Finding untried(std::string check);

}  // namespace weir::providers
