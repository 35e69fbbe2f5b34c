#pragma once

#include "auth/certificate.hpp"
#include "auth/sealer.hpp"
#include "model/server_files.hpp"
#include "server/options.hpp"

namespace weir::server {

struct Secrets {
  auth::Sealer sealer;
  /// Issued afresh at each start, for the names that the server has now.
  auth::Identity tls;
  /// The names and addresses that it covers.
  std::vector<std::string> names;
  /// In PEM.
  std::string ca_certificate;
  /// The CA's fingerprint.
  std::string pin;
};

/// Makes the master key and the CA for a new installation, and reads them for any other. One that has lost
/// them is refused, since new ones would lock every node out.
Result<Secrets> load_secrets(const ServerFiles& files, const Options& options);

}  // namespace weir::server
