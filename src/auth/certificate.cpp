#include "auth/certificate.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::auth {
namespace {

constexpr std::chrono::days kCaLifetime{7305};
constexpr std::size_t kFingerprintBytes = 16;
constexpr int kSerialBits = 127;
constexpr std::size_t kLongestName = 253;
constexpr std::size_t kLongestLabel = 63;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Certificate = Owned<X509>;
using Key = Owned<EVP_PKEY>;

/// For calls that fail only when memory runs out.
void must(int status) {
  ensure(status > 0, "OpenSSL can build a certificate");
}

/// Keeps OpenSSL from asking on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

Owned<BIO> reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

Result<std::vector<Certificate>> read_chain(std::string_view pem) {
  const auto reader = reader_of(pem);
  std::vector<Certificate> chain;
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    chain.emplace_back(certificate, X509_free);
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (chain.empty() || !reached_end) {
    return fail(ErrorCode::Invalid,
                "certificate {} of the chain is missing or damaged; give the chain in PEM", chain.size() + 1);
  }
  return chain;
}

struct Holder {
  Certificate certificate;
  Key key;
};

Result<Holder> read_holder(const Identity& identity) {
  auto chain = WEIR_TRY(read_chain(identity.chain));
  Key key(PEM_read_bio_PrivateKey(reader_of(identity.private_key).get(), nullptr, no_passphrase, nullptr),
          EVP_PKEY_free);
  const bool matches = key && X509_check_private_key(chain.front().get(), key.get()) == 1;
  ERR_clear_error();
  if (!key)
    return fail(ErrorCode::Invalid, "the private key cannot be read; give it in PEM, with no passphrase");
  if (!matches) {
    return fail(
        ErrorCode::Invalid,
        "the private key is not that of the chain's first certificate; put the key's own certificate first");
  }
  return Holder{.certificate = std::move(chain.front()), .key = std::move(key)};
}

std::string written_by(auto write) {
  const Owned<BIO> writer(BIO_new(BIO_s_mem()), BIO_free_all);
  must(write(writer.get()));
  char* text = nullptr;
  const std::size_t size = BIO_get_mem_data(writer.get(), &text);
  return {text, size};
}

Identity print_holder(const Holder& holder) {
  return {
      .chain = written_by([&](BIO* out) { return PEM_write_bio_X509(out, holder.certificate.get()); }),
      .private_key = written_by([&](BIO* out) {
        return PEM_write_bio_PrivateKey(out, holder.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
      }),
  };
}

/// A new key, and its certificate with no issuer, extensions or signature.
Holder draft(const std::string& common_name, Time now, std::chrono::days lifetime) {
  Holder holder{.certificate{X509_new(), X509_free}, .key{EVP_EC_gen("P-256"), EVP_PKEY_free}};
  X509* certificate = holder.certificate.get();
  must(X509_set_version(certificate, X509_VERSION_3));
  must(X509_set_pubkey(certificate, holder.key.get()));
  must(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                  reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0));

  const Owned<BIGNUM> serial(BN_new(), BN_free);
  must(BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate));

  const auto start = std::chrono::floor<std::chrono::seconds>(now) - kBackdating;
  ASN1_TIME_set(X509_getm_notBefore(certificate), start.time_since_epoch().count());
  ASN1_TIME_set(X509_getm_notAfter(certificate), (start + lifetime).time_since_epoch().count());
  return holder;
}

struct Extension {
  int id;
  /// As openssl.cnf would have it.
  std::string value;
};

void sign(X509* certificate, const Holder& issuer, std::vector<Extension> extensions) {
  must(X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  extensions.push_back({NID_subject_key_identifier, "hash"});
  extensions.push_back({NID_authority_key_identifier, "keyid,issuer"});
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
                                          X509_EXTENSION_free);
    must(extension ? X509_add_ext(certificate, extension.get(), -1) : 0);
  }
  must(X509_sign(certificate, issuer.key.get(), EVP_sha256()));
}

bool is_ip(const std::string& name) {
  in6_addr address{};
  return !name.contains('\0') && (inet_pton(AF_INET, name.c_str(), &address) == 1 ||
                                  inet_pton(AF_INET6, name.c_str(), &address) == 1);
}

bool is_label(std::string_view label) {
  return !label.empty() && label.size() <= kLongestLabel && !label.starts_with('-') &&
         !label.ends_with('-') &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
}

bool is_dns_name(std::string_view name) {
  const bool is_mistyped_ip =
      name.contains('.') && name.find_first_not_of("0123456789.") == std::string_view::npos;
  if (name.size() > kLongestName || is_mistyped_ip) return false;
  if (name.starts_with("*.")) name.remove_prefix(2);
  return std::ranges::all_of(split(name, '.'), is_label);
}

Result<std::string> alternative_name(const std::string& name) {
  if (is_ip(name)) return "IP:" + name;
  if (const std::string lowered = lower(name); is_dns_name(lowered)) return "DNS:" + lowered;
  return fail(
      ErrorCode::Invalid,
      "{} cannot go in a certificate; give a DNS name or an IP address, with no scheme, port or brackets",
      in_quotes(name));
}

Holder draft_ca(Time now) {
  // The random part tells installations apart in a store that holds several.
  return draft("Weir CA " + random_hex(4), now, kCaLifetime);
}

void sign_ca(X509* certificate, const Holder& issuer) {
  sign(certificate, issuer,
       {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign,cRLSign"}});
}

}  // namespace

Result<Identity> create_ca(Time now) {
  const Holder ca = draft_ca(now);
  sign_ca(ca.certificate.get(), ca);
  return print_holder(ca);
}

Result<Successor> create_successor(const Identity& ca, Time now) {
  const Holder old = WEIR_TRY(read_holder(ca));
  if (X509_get_pathlen(old.certificate.get()) == 0)
    return fail(ErrorCode::Conflict, "this CA's certificate forbids it to vouch for another CA");
  const Holder next = draft_ca(now);
  sign_ca(next.certificate.get(), next);
  std::string root = print_holder(next).chain;

  while (X509_get_ext_count(next.certificate.get()) > 0)
    X509_EXTENSION_free(X509_delete_ext(next.certificate.get(), 0));
  sign_ca(next.certificate.get(), old);
  Identity identity = print_holder(next);
  identity.chain += ca.chain;
  return Successor{.identity = std::move(identity), .root = std::move(root)};
}

Result<Identity> issue_server_identity(const Identity& ca, std::span<const std::string> names, Time now) {
  if (names.empty()) return fail(ErrorCode::Invalid, "a server's certificate needs at least one name");
  std::vector<std::string> alternatives;
  for (const std::string& name : names) alternatives.push_back(WEIR_TRY(alternative_name(name)));
  const auto issuer = read_holder(ca);
  if (!issuer) return within("the CA cannot be used", issuer.error());

  const Holder server = draft("Weir server", now, kServerLifetime);
  sign(server.certificate.get(), *issuer,
       {{NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_alt_name, join(alternatives, ",")}});
  Identity identity = print_holder(server);
  identity.chain += ca.chain;
  return identity;
}

Result<std::string> fingerprint(std::string_view pem) {
  const auto chain = WEIR_TRY(read_chain(pem));
  std::array<char, EVP_MAX_MD_SIZE> digest{};
  must(X509_digest(chain.front().get(), EVP_sha256(), reinterpret_cast<unsigned char*>(digest.data()),
                   nullptr));
  return to_hex({digest.data(), kFingerprintBytes});
}

Result<> check_identity(const Identity& identity) {
  WEIR_TRY(read_holder(identity));
  return {};
}

}  // namespace weir::auth
