#pragma once

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/outcome.hpp"
#include "providers/cloud/signing.hpp"

namespace weir::providers::alibaba {

/// The key of the site's profile in the aliyun command's configuration. If it names none, the first of: the
/// environment's key, its OIDC role, the current profile, the credentials URI, and the instance's role.
///
/// A source that is configured and fails is an error. Going on to the next could mean another account.
Outcome<AccessKey> find_key(const Site& site, Deadline deadline);

}  // namespace weir::providers::alibaba
