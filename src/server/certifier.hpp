#pragma once

#include <functional>
#include <mutex>

#include "api/certificates.hpp"
#include "auth/certificate.hpp"
#include "auth/sealer.hpp"
#include "model/server_files.hpp"
#include "server/options.hpp"
#include "store/blobs.hpp"

namespace weir::server {

/// The installation's CA, which is a blob under the master key, and this server's certificate, which is never
/// stored. For any thread.
class Certifier final : public api::Certificates {
 public:
  /// `blobs` must outlive it.
  Certifier(store::Blobs& blobs, auth::Sealer sealer, ServerFiles files, const Options& options);

  /// Gives a new installation its CA. Only the leader may.
  Result<> create_ca();

  /// Takes up the stored CA, and issues a certificate if that is another or the last is getting old. NotFound
  /// if there is no CA. The rest is only for once this has succeeded.
  Result<> refresh();

  auth::Identity identity() const;
  CertificateStatus status() const override;
  std::string pin() const override;
  Result<> rotate(CertificateRotation rotation) override;

  /// It is called with each later certificate, on any thread.
  void watch(std::function<void(auth::Identity)> on_change);

 private:
  Result<> keep(const auth::Successor& ca);
  Result<auth::Successor> load();
  Result<> issue(const auth::Successor& ca);

  store::Blobs& blobs_;
  const auth::Sealer sealer_;
  const ServerFiles files_;
  const std::vector<std::string> names_;
  /// Held for the whole of a change, which may wait for the database.
  std::mutex changing_;
  mutable std::mutex mutex_;
  auth::Identity identity_;
  CertificateStatus status_;
  std::function<void(auth::Identity)> on_change_;
};

}  // namespace weir::server
