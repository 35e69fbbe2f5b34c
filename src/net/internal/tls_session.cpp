#include "net/internal/tls_session.hpp"

#include <array>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace weir::net {
namespace {

TlsSession::Pipes& pipes_of(BIO* bio) {
  return *static_cast<TlsSession::Pipes*>(BIO_get_data(bio));
}

int read_received(BIO* bio, char* buffer, std::size_t capacity, std::size_t* count) {
  std::string_view& received = pipes_of(bio).received;
  *count = received.copy(buffer, capacity);
  received.remove_prefix(*count);
  BIO_clear_retry_flags(bio);
  if (*count > 0) return 1;
  BIO_set_retry_read(bio);
  return 0;
}

int append_to_wire(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
  pipes_of(bio).wire->append(bytes, size);
  *count = size;
  return 1;
}

long control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
  return command == BIO_CTRL_FLUSH ? 1 : 0;
}

/// Unlike OpenSSL's memory BIOs, this one keeps no buffer for the life of the connection.
BIO* new_bio(TlsSession::Pipes& pipes) {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "strings");
    BIO_meth_set_read_ex(method, read_received);
    BIO_meth_set_write_ex(method, append_to_wire);
    BIO_meth_set_ctrl(method, control);
    return method;
  }();
  BIO* bio = BIO_new(kMethod);
  BIO_set_data(bio, &pipes);
  return bio;
}

}  // namespace

TlsSession::TlsSession(TlsContext::Shared context, std::string& wire)
    : context_(std::move(context)), pipes_{.wire = &wire}, ssl_(SSL_new(context_->get())) {
  ensure(ssl_ != nullptr, "there is memory for a TLS session");
  BIO* bio = new_bio(pipes_);
  SSL_set_bio(ssl_, bio, bio);
  SSL_set_accept_state(ssl_);
}

TlsSession::TlsSession(TlsContext::Shared context, std::string& wire, const Address& server)
    : TlsSession(std::move(context), wire) {
  server_host_ = server.host;
  X509_VERIFY_PARAM* expected = SSL_get0_param(ssl_);
  if (server.is_ip()) {
    ensure(X509_VERIFY_PARAM_set1_ip_asc(expected, server_host_.c_str()) == 1, "OpenSSL reads an IP address");
  } else {
    if (server_host_.size() > 1 && server_host_.ends_with('.')) server_host_.pop_back();
    ensure(!server_host_.empty() && X509_VERIFY_PARAM_set1_host(expected, server_host_.c_str(), 0) == 1,
           "a server has a name");
    X509_VERIFY_PARAM_set_hostflags(
        expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    SSL_set_tlsext_host_name(ssl_, server_host_.c_str());
  }
  SSL_set_connect_state(ssl_);
  ERR_clear_error();
  SSL_do_handshake(ssl_);
}

TlsSession::~TlsSession() {
  SSL_free(ssl_);
}

std::optional<Ending> TlsSession::decrypt(std::string_view received, std::string& plain) {
  pipes_.received = received;
  ERR_clear_error();
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  std::size_t size = 0;
  while (SSL_read_ex(ssl_, record.data(), record.size(), &size) == 1) plain.append(record.data(), size);
  pipes_.received = {};
  established_ = established_ || SSL_is_init_finished(ssl_) == 1;

  switch (SSL_get_error(ssl_, 0)) {
    case SSL_ERROR_WANT_READ: return std::nullopt;
    case SSL_ERROR_ZERO_RETURN: return Ending{};
    default: return explain_failure();
  }
}

void TlsSession::encrypt(std::string_view plain) {
  std::size_t written = 0;
  // This fails only in a session that decrypt() has already reported as ended.
  if (SSL_write_ex(ssl_, plain.data(), plain.size(), &written) != 1) ERR_clear_error();
}

void TlsSession::say_goodbye() {
  if (SSL_shutdown(ssl_) < 0) ERR_clear_error();
}

Ending TlsSession::explain_failure() const {
  const std::string reason = take_tls_error();
  const auto verdict = static_cast<int>(SSL_get_verify_result(ssl_));
  if (verdict != X509_V_OK) {
    return {.kind = Ending::Kind::Untrusted, .reason = context_->explain_distrust(verdict, server_host_)};
  }
  return {.kind = Ending::Kind::Broken, .reason = fmt::format("TLS failed ({})", reason)};
}

}  // namespace weir::net
