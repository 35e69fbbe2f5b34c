#pragma once

// What `weir server`, `weir-server` and `weir up` share.

#include "cli/command.hpp"
#include "net/url.hpp"

namespace weir::cli {

inline net::Address default_listen_address() {
  return {.host = "127.0.0.1", .port = 7420};
}

inline std::vector<Parameter> server_network_flags() {
  return {
      {"--listen", "HOST:PORT",
       "Default 127.0.0.1:7420. On any address but loopback the server speaks only TLS."},
      {"--advertise-url", "URL", "How other machines reach the server. The certificate covers its host."},
      {"--tls-name", "NAME", "Another name or address for the certificate. May be repeated.", Count::Any}};
}

struct ServerNetwork {
  net::Address listen;
  std::optional<net::Url> advertise_url;
  std::vector<std::string> tls_names;
};

inline Checked<ServerNetwork> server_network(const Arguments& arguments) {
  ServerNetwork network{.tls_names = arguments.texts("--tls-name")};
  network.listen =
      WEIR_TRY(arguments.get("--listen", net::Address::parse)).value_or(default_listen_address());
  network.advertise_url = WEIR_TRY(arguments.get("--advertise-url", net::Url::parse));
  if (network.advertise_url && !network.advertise_url->tls && !network.advertise_url->address.is_loopback())
    return wrong_usage("--advertise-url: off loopback the server speaks only TLS, so use https://");
  return network;
}

/// Without its `run`, which only `weir-server` has.
inline Command server_command() {
  std::vector<Parameter> parameters = server_network_flags();
  parameters.insert(parameters.begin(),
                    {"--state-dir", "DIR", "Where the database, logs and keys live.", Count::Required});
  return {.name = "server",
          .summary = "Run the server in the foreground",
          .details =
              "A new server writes DIR/admin.token, a key for the user admin, and DIR/join.token, which lets "
              "agents join "
              "the group default. Jobs and rented nodes go on while the server is away.",
          .parameters = std::move(parameters),
          .examples = {"weir server --state-dir /var/lib/weir",
                       "weir server --state-dir /var/lib/weir --listen 0.0.0.0:7420 --advertise-url "
                       "https://weir.example.org:7420"}};
}

}  // namespace weir::cli
