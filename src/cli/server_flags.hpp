#pragma once

// What `weir server`, `weir-server` and `weir up` share.

#include "api/dialects/pcs/settings.hpp"
#include "cli/command.hpp"
#include "model/text.hpp"
#include "net/url.hpp"

namespace weir::cli {

inline net::Address default_listen_address() {
  return {.host = "127.0.0.1", .port = 7420};
}

inline std::vector<Parameter> server_setting_flags() {
  return {{"--listen", "HOST:PORT",
           "Default 127.0.0.1:7420. On any address but loopback the server speaks only TLS."},
          {"--advertise-url", "URL", "How other machines reach the server. The certificate covers its host."},
          {"--tls-name", "NAME", "Another name or address for the certificate. May be repeated.", Count::Any},
          {"--pcs-provider", "NAME",
           "What backs the node groups that AWS PCS's clients create: aws (the default), or local to try it "
           "out."},
          {"--pcs-region", "REGION", "Where those groups rent. Default us-east-1."}};
}

struct ServerSettings {
  net::Address listen;
  std::optional<net::Url> advertise_url;
  std::vector<std::string> tls_names;
  api::PcsSettings pcs;
};

inline Checked<api::PcsSettings> pcs_settings(const Arguments& arguments) {
  api::PcsSettings pcs;
  if (const std::string provider = arguments.text("--pcs-provider"); arguments.has("--pcs-provider")) {
    if (provider != "aws" && provider != "local")
      return wrong_usage("--pcs-provider: {} is not one of: aws, local", in_quotes(provider));
    pcs.provider = parse<ProviderKind>(provider).value();
  }
  if (arguments.has("--pcs-region")) pcs.region = arguments.text("--pcs-region");
  if (pcs.region.empty() || !is_made_of(pcs.region, "-") || lower(pcs.region) != pcs.region)
    return wrong_usage("--pcs-region: write it like us-east-1");
  return pcs;
}

inline Checked<ServerSettings> server_settings(const Arguments& arguments) {
  ServerSettings settings{.tls_names = arguments.texts("--tls-name")};
  settings.listen =
      WEIR_TRY(arguments.get("--listen", net::Address::parse)).value_or(default_listen_address());
  settings.advertise_url = WEIR_TRY(arguments.get("--advertise-url", net::Url::parse));
  if (settings.advertise_url && !settings.advertise_url->tls &&
      !settings.advertise_url->address.is_loopback())
    return wrong_usage("--advertise-url: off loopback the server speaks only TLS, so use https://");
  settings.pcs = WEIR_TRY(pcs_settings(arguments));
  return settings;
}

/// Without its `run`, which only `weir-server` has.
inline Command server_command() {
  std::vector<Parameter> parameters = server_setting_flags();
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
