#include "server/secrets.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/host.hpp"

namespace weir::server {
namespace {

/// The database is created after these, so a crash half way leaves a directory that is still new.
Result<> create_secrets(const ServerFiles& files) {
  constexpr os::Mode kPublicFile = 0644;
  const auth::Identity ca = WEIR_TRY(auth::create_ca(os::now()));
  WEIR_TRY(os::replace_file(files.ca_key(), ca.private_key));
  WEIR_TRY(os::replace_file(files.ca_certificate(), ca.chain, {.mode = kPublicFile}));
  return os::replace_file(files.master_key(), auth::random_hex(auth::Sealer::kMasterKeyBytes) + '\n');
}

Result<std::string> read_secret(const std::string& path) {
  if (os::exists(path)) return os::read_file(path);
  return fail(ErrorCode::NotFound,
              "{} is missing, and belongs to the database beside it; restore it from a backup", path);
}

std::vector<std::string> certificate_names(const Options& options) {
  std::vector<std::string> names{"localhost", "127.0.0.1", "::1"};
  // A machine can have a name that no certificate can.
  const std::string host = lower(os::hostname());
  if (!host.empty() && host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos)
    names.push_back(host);
  if (!options.listen.is_wildcard()) names.push_back(options.listen.host);
  if (options.advertise_url) names.push_back(options.advertise_url->address.host);
  names.insert(names.end(), options.tls_names.begin(), options.tls_names.end());
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace

Result<Secrets> load_secrets(const ServerFiles& files, const Options& options) {
  if (!os::exists(files.database()) && !os::exists(files.master_key())) WEIR_TRY(create_secrets(files));
  Result<auth::Sealer> sealer = auth::Sealer::from_hex(WEIR_TRY(read_secret(files.master_key())));
  if (!sealer) return within(files.master_key(), std::move(sealer).error());

  auth::Identity ca{.chain = WEIR_TRY(read_secret(files.ca_certificate()))};
  ca.private_key = WEIR_TRY(read_secret(files.ca_key()));
  if (Result<> sound = auth::check_identity(ca); !sound)
    return within(files.ca_certificate(), std::move(sound).error());
  std::vector<std::string> names = certificate_names(options);
  auth::Identity tls = WEIR_TRY(auth::issue_server_identity(ca, names, os::now()));
  std::string pin = WEIR_TRY(auth::fingerprint(ca.chain));
  return Secrets{.sealer = *std::move(sealer),
                 .tls = std::move(tls),
                 .names = std::move(names),
                 .ca_certificate = std::move(ca.chain),
                 .pin = std::move(pin)};
}

}  // namespace weir::server
