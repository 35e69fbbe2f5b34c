#include "server/certifier.hpp"

#include "auth/crypto.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/host.hpp"

namespace weir::server {
namespace {

constexpr const char* kKey = "keys/ca";
constexpr std::chrono::days kRenewalLead{365};

struct StoredCa {
  std::string chain;
  std::string private_key;
  std::string root;

  static void describe(auto& field) {
    field("chain", &StoredCa::chain);
    field("privateKey", &StoredCa::private_key);
    field("root", &StoredCa::root);
  }
};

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

Certifier::Certifier(store::Blobs& blobs, auth::Sealer sealer, ServerFiles files, const Options& options)
    : blobs_(blobs),
      sealer_(std::move(sealer)),
      files_(std::move(files)),
      names_(certificate_names(options)) {}

Result<> Certifier::create_ca() {
  const std::scoped_lock lock(changing_);
  const auth::Identity ca = WEIR_TRY(auth::create_ca(os::now()));
  return keep({.identity = ca, .root = ca.chain});
}

Result<> Certifier::refresh() {
  const std::scoped_lock lock(changing_);
  const auth::Successor ca = WEIR_TRY(load());
  const CertificateStatus was = status();
  return was.ca == ca.root && os::now() < was.expires_at - kRenewalLead ? Result<>() : issue(ca);
}

auth::Identity Certifier::identity() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

CertificateStatus Certifier::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

std::string Certifier::pin() const {
  const std::scoped_lock lock(mutex_);
  return status_.pin;
}

Result<> Certifier::rotate(CertificateRotation rotation) {
  const std::scoped_lock lock(changing_);
  auth::Successor ca = WEIR_TRY(load());
  if (rotation.ca) {
    ca = WEIR_TRY(auth::create_successor(ca.identity, os::now()));
    WEIR_TRY(keep(ca));
    WEIR_TRY(os::remove_file(files_.ca_key()));
  }
  return issue(ca);
}

void Certifier::watch(std::function<void(auth::Identity)> on_change) {
  const std::scoped_lock lock(mutex_);
  on_change_ = std::move(on_change);
}

Result<> Certifier::keep(const auth::Successor& ca) {
  const std::string draft = "drafts/ca-" + auth::random_hex(8);
  const StoredCa stored{.chain = ca.identity.chain, .private_key = ca.identity.private_key, .root = ca.root};
  WEIR_TRY(blobs_.append(draft, 0, sealer_.seal(manifest::to_json(stored))));
  return blobs_.rename(draft, kKey);
}

Result<auth::Successor> Certifier::load() {
  if (os::exists(files_.ca_key()) && WEIR_TRY(blobs_.size(kKey)) == 0) {
    auth::Identity ca{.chain = WEIR_TRY(os::read_file(files_.ca_certificate()))};
    ca.private_key = WEIR_TRY(os::read_file(files_.ca_key()));
    if (Result<> sound = auth::check_identity(ca); !sound)
      return within(files_.ca_certificate(), std::move(sound).error());
    WEIR_TRY(keep({.identity = ca, .root = ca.chain}));
  }
  const std::string sealed = WEIR_TRY(blobs_.read(kKey, 0, 1 << 20));
  if (sealed.empty())
    return fail(ErrorCode::NotFound,
                "the installation's CA, {} among its blobs, is missing; restore a backup", kKey);
  const Result<std::string> opened = sealer_.open(sealed);
  if (!opened)
    return fail(ErrorCode::Invalid,
                "{} is not this installation's; copy it from another of its servers, or from a backup",
                files_.master_key());
  const auto stored = WEIR_TRY(manifest::from_json<StoredCa>(*opened, "the stored CA"));
  return auth::Successor{.identity = {.chain = stored.chain, .private_key = stored.private_key},
                         .root = stored.root};
}

Result<> Certifier::issue(const auth::Successor& ca) {
  constexpr os::Mode kPublicFile = 0644;
  const Time now = std::chrono::floor<std::chrono::seconds>(os::now());
  auth::Identity identity = WEIR_TRY(auth::issue_server_identity(ca.identity, names_, now));
  std::string pin = WEIR_TRY(auth::fingerprint(ca.identity.chain));
  if (os::read_file(files_.ca_certificate()) != ca.root)
    WEIR_TRY(os::replace_file(files_.ca_certificate(), ca.root, {.mode = kPublicFile}));

  const std::scoped_lock lock(mutex_);
  identity_ = std::move(identity);
  status_ = {.names = names_,
             .expires_at = now - auth::kBackdating + auth::kServerLifetime,
             .pin = std::move(pin),
             .ca = ca.root};
  if (on_change_) on_change_(identity_);
  return {};
}

}  // namespace weir::server
