#pragma once

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/outcome.hpp"
#include "providers/cloud/signing.hpp"

namespace weir::providers::aws {

/// The key of the site's profile. If it names none, the first of: the environment's key, its web identity,
/// the profile AWS_PROFILE or else the default one, the container's key, and the instance's.
///
/// A source that is configured and fails is an error. Going on to the next could mean another account.
Outcome<AccessKey> find_key(const Site& site, Deadline deadline);

}  // namespace weir::providers::aws
