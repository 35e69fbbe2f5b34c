#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/error.hpp"
#include "net/client.hpp"

struct ssl_ctx_st;

namespace weir::net {

/// What the TLS sessions of one server, or of one client, share. TLS 1.2 or later.
class TlsContext {
 public:
  using Shared = std::shared_ptr<const TlsContext>;

  static Result<Shared> for_server(std::string_view certificate_chain, std::string_view private_key);
  static Result<Shared> for_client(const Trust& trust);

  explicit TlsContext(Trust trust);
  TlsContext(const TlsContext&) = delete;
  TlsContext& operator=(const TlsContext&) = delete;
  ~TlsContext();

  ssl_ctx_st* get() const { return context_; }

  /// Why a client refused the certificate of `host`, and the way out. `verdict` is an X509_V_ERR code.
  std::string explain_distrust(int verdict, std::string_view host) const;

 private:
  Trust trust_;
  ssl_ctx_st* context_;
};

/// The reason for OpenSSL's oldest error on this thread. Clears them all.
std::string take_tls_error();

}  // namespace weir::net
