#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/internal/ending.hpp"
#include "net/internal/tls_context.hpp"
#include "net/url.hpp"

struct ssl_st;

namespace weir::net {

/// One end of a TLS connection, as a filter between strings. It does no I/O: every method appends what the
/// peer must be sent to `wire`, which has to outlive the session.
class TlsSession {
 public:
  /// The server's end.
  TlsSession(TlsContext::Shared context, std::string& wire);
  /// The client's end, which speaks first and accepts only a certificate for `server`.
  TlsSession(TlsContext::Shared context, std::string& wire, const Address& server);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  /// Whether the handshake has succeeded. It stays so after a failure.
  bool established() const { return established_; }

  /// Takes all of `received`, and appends the data in it to `plain`.
  std::optional<Ending> decrypt(std::string_view received, std::string& plain);
  /// Only once established.
  void encrypt(std::string_view plain);
  void say_goodbye();

  struct Pipes {
    std::string_view received;
    std::string* wire;
  };

 private:
  Ending explain_failure() const;

  TlsContext::Shared context_;
  std::string server_host_;
  Pipes pipes_;
  ssl_st* ssl_;
  bool established_ = false;
};

}  // namespace weir::net
