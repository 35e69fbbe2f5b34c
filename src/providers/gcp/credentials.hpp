#pragma once

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/outcome.hpp"

namespace weir::providers::gcp {

inline constexpr std::string_view kCloudPlatformScope = "https://www.googleapis.com/auth/cloud-platform";

struct AccessToken {
  std::string secret;
  std::optional<Time> expires_at;
  /// Whose it is, for people to read.
  std::string owner;
  /// The project that a person's calls count against.
  std::string quota_project;
};

/// From the site's file. If it names none, from the application default credentials: the file of
/// GOOGLE_APPLICATION_CREDENTIALS, or else gcloud's, or else the metadata service.
Outcome<AccessToken> fetch_token(const Site& site, Deadline deadline);

}  // namespace weir::providers::gcp
