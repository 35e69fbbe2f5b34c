#pragma once

#include "agent/metadata.hpp"

namespace weir::agent {

inline constexpr Bytes kLargestDownload = mebibytes(64);

/// Fetches a script from its https:// or s3:// location, trying again for some seconds if that may help.
/// HTTPS trusts the system's roots. S3 is asked as the instance's role on AWS, and otherwise anonymously.
Result<std::string> download(const LifecycleScript& script, const std::optional<MetadataService>& metadata);

}  // namespace weir::agent
