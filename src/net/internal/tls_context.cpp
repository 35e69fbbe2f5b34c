#include "net/internal/tls_context.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <span>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "model/text.hpp"
#include "net/internal/socket.hpp"

namespace weir::net {
namespace {

constexpr std::size_t kPinBytes = 16;
constexpr int kPinnedCaAbsent = X509_V_ERR_APPLICATION_VERIFICATION;

/// A static program cannot rely on the one place that its OpenSSL was built to look in.
constexpr std::array kRootBundles{
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL, Fedora, Amazon Linux
    "/etc/pki/tls/certs/ca-bundle.crt",                   // Their older releases
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",                                  // Alpine
};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

/// Keeps OpenSSL from asking on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

Owned<X509> read_certificate(BIO* reader) {
  return {PEM_read_bio_X509(reader, nullptr, no_passphrase, nullptr), X509_free};
}

std::string pin_of(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  ensure(X509_digest(certificate, EVP_sha256(), digest.data(), nullptr) == 1, "a certificate can be hashed");
  std::string pin;
  for (const unsigned char byte : std::span(digest).first(kPinBytes)) pin += fmt::format("{:02x}", byte);
  return pin;
}

/// Anyone can send the pinned CA along. It only becomes the one root of an ordinary verification.
int verify_under_pin(X509_STORE_CTX* verification, void* pin) {
  const auto* sent = X509_STORE_CTX_get0_untrusted(verification);
  for (int index = 0; index < sk_X509_num(sent); ++index) {
    X509* candidate = sk_X509_value(sent, index);
    if (pin_of(candidate) != *static_cast<const std::string*>(pin)) continue;
    const Owned<STACK_OF(X509)> roots(sk_X509_new_null(),
                                      [](STACK_OF(X509) * stack) { sk_X509_free(stack); });
    sk_X509_push(roots.get(), candidate);
    X509_STORE_CTX_set0_trusted_stack(verification, roots.get());
    return X509_verify_cert(verification) == 1 ? 1 : 0;
  }
  X509_STORE_CTX_set_error(verification, kPinnedCaAbsent);
  return 0;
}

Result<std::string> find_system_roots() {
  const char* chosen = secure_getenv("SSL_CERT_FILE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  for (const char* bundle : kRootBundles) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return fail(ErrorCode::NotFound,
              "this system has no root certificates; install ca-certificates, or set SSL_CERT_FILE");
}

}  // namespace

TlsContext::TlsContext(Trust trust) : trust_(std::move(trust)), context_(SSL_CTX_new(TLS_method())) {
  ensure(context_ != nullptr, "OpenSSL starts");
  SSL_CTX_set_min_proto_version(context_, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context_, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context_, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  // Connections are long-lived and mostly idle: they keep no buffers, and are not worth resuming.
  SSL_CTX_set_mode(context_, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context_, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context_, 0);
}

TlsContext::~TlsContext() {
  SSL_CTX_free(context_);
}

Result<TlsContext::Shared> TlsContext::for_server(std::string_view certificate_chain,
                                                  std::string_view private_key) {
  auto tls = std::make_shared<TlsContext>(Trust{});
  const auto chain = reader_of(certificate_chain);
  const auto own = read_certificate(chain.get());
  if (!own || SSL_CTX_use_certificate(tls->context_, own.get()) != 1) {
    return fail(ErrorCode::Invalid, "the TLS certificate cannot be used ({}); give it in PEM",
                take_tls_error());
  }
  while (const auto issuer = read_certificate(chain.get())) {
    SSL_CTX_add1_chain_cert(tls->context_, issuer.get());
  }
  ERR_clear_error();

  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(private_key).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || SSL_CTX_use_PrivateKey(tls->context_, key.get()) != 1 ||
      SSL_CTX_check_private_key(tls->context_) != 1) {
    return fail(ErrorCode::Invalid,
                "the TLS key cannot be used ({}); give the certificate's own key, in PEM, with no passphrase",
                take_tls_error());
  }
  return tls;
}

Result<TlsContext::Shared> TlsContext::for_client(const Trust& trust) {
  // The host's configuration is for the host's OpenSSL, and may name modules that a static program cannot
  // load.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  auto tls = std::make_shared<TlsContext>(Trust{.pin = lower(trust.pin), .ca_file = trust.ca_file});
  SSL_CTX_set_verify(tls->context_, SSL_VERIFY_PEER, nullptr);
  // What is trusted may be an intermediate CA.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls->context_), X509_V_FLAG_PARTIAL_CHAIN);

  if (trust.ca_file.empty() && !trust.pin.empty()) {
    SSL_CTX_set_cert_verify_callback(tls->context_, verify_under_pin, &tls->trust_.pin);
    return tls;
  }
  std::string roots = trust.ca_file;
  if (roots.empty()) roots = WEIR_TRY(find_system_roots());
  if (SSL_CTX_load_verify_file(tls->context_, roots.c_str()) != 1) {
    return fail(ErrorCode::Invalid, "no CA certificate can be read from {} ({})", printable(roots),
                take_tls_error());
  }
  return tls;
}

std::string TlsContext::explain_distrust(int verdict, std::string_view host) const {
  const std::string_view reason = X509_verify_cert_error_string(verdict);
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return fmt::format(
          "its certificate is not for {0}; use a name that it is for, or start the server with --tls-name "
          "{0}",
          host);
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return fmt::format("{}; check the clocks of both machines, or renew the server's certificate", reason);
    case kPinnedCaAbsent:
      return "its certificate is not from the CA that the token pins; check the URL, or get a token from "
             "this "
             "server";
    default: break;
  }
  if (!trust_.ca_file.empty()) {
    return fmt::format("its certificate is not from a CA in {} ({}); give this server's CA file",
                       printable(trust_.ca_file), reason);
  }
  if (!trust_.pin.empty()) {
    return fmt::format("its certificate does not verify under the CA that the token pins ({}); check the URL",
                       reason);
  }
  return fmt::format(
      "its certificate is not from a CA that this system knows ({}); use a token that pins the server's CA, "
      "or "
      "give its CA file",
      reason);
}

std::string take_tls_error() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return describe({ERR_GET_REASON(error), std::generic_category()});
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "no reason given";
}

}  // namespace weir::net
