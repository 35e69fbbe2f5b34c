#pragma once

// What the HTTP client and the WebSocket dialler share.

#include <cstdint>
#include <expected>
#include <optional>
#include <string>

#include "net/http.hpp"

namespace weir::net {

/// Whose certificates a client accepts: those under `ca_file` if it is given, else those under the CA that
/// `pin` names, else those under the system's roots. The certificate must always name the URL's host.
struct Trust {
  /// The first 32 hex digits of the SHA-256 of the CA's certificate, which the server sends in its chain.
  std::string pin;
  /// The path of a PEM file.
  std::string ca_file;
  /// For a cloud's metadata service, which speaks nothing else, and is reached without crossing a network.
  bool allows_plain_http = false;
};

struct ClientError {
  enum class Kind : std::uint8_t {
    Unreachable,  ///< Nothing was sent.
    Untrusted,    ///< Nothing was sent: the certificate is not trusted, or the URL is http:// off loopback.
    NoReply,      ///< The request may have been carried out.
    Refused,      ///< The server answered, and would not open a WebSocket.
  };

  Kind kind;
  /// Names the server, the cause and the way out.
  std::string message;
  /// The server's answer, if Refused.
  std::optional<Response> response;
};

template <class T>
using ClientResult = std::expected<T, ClientError>;

}  // namespace weir::net
