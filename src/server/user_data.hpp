#pragma once

#include "model/instance.hpp"

namespace weir::server {

/// What lets one node in.
struct Invitation {
  std::string server_url;
  std::string join_token;
  /// In PEM.
  std::string ca_certificate;
};

/// The Bash script that turns a cloud's new instance into a node, and ends it if it cannot become or stay
/// one. It follows from the arguments alone, and is under 16 KB for any settings that `check_bootstrap`
/// accepts.
std::string user_data(const LaunchRequest& launch, const Invitation& invitation);

}  // namespace weir::server
