#pragma once

// A fleet launches only from a template, and cannot override its shutdown behaviour or security groups. So
// each launch makes a template of its own, named after its token, and deletes it once the fleet has answered.
// After an unknown outcome the template stays for the retry, and a later sweep deletes it.

#include "providers/aws/api.hpp"
#include "providers/aws/launch.hpp"

namespace weir::providers::aws {

Outcome<Instance> launch_through_fleet(Api& api, const Launch& launch, Deadline deadline);

/// Deletes this installation's templates that are too old for any launch to need.
Outcome<> delete_leftover_templates(Api& api, const std::string& installation, Deadline deadline);

}  // namespace weir::providers::aws
