#pragma once

// What `weir server`, `weir-server` and `weir up` share.

#include "api/dialects/pcs/settings.hpp"
#include "cli/command.hpp"
#include "cli/log_flag.hpp"
#include "cli/store_flags.hpp"
#include "model/text.hpp"
#include "net/url.hpp"

namespace weir::cli {

inline net::Address default_listen_address() {
  return {.host = "127.0.0.1", .port = 7420};
}

inline std::vector<Parameter> server_setting_flags() {
  return {
      {"--listen", "HOST:PORT",
       "Default 127.0.0.1:7420. On any address but loopback the server speaks only TLS."},
      {"--advertise-url", "URL", "How other machines reach the server. The certificate covers its host."},
      {"--tls-name", "NAME", "Another name or address for the certificate. May be repeated.", Count::Any},
      {"--keep-logs", "DURATION",
       "Remove a job's logs and outputs this long after it has finished. Default: with its history."},
      {"--keep-history", "DURATION",
       "Remove finished jobs, events and nodes that are gone after this long. Costs stay. Default: never."},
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
  /// Never longer than `keep_history`.
  Timeout keep_logs;
  Timeout keep_history;
};

inline Checked<net::Url> reachable_url(std::string_view flag, const std::string& text) {
  Result<net::Url> url = net::Url::parse(text);
  if (!url) return wrong_usage("{}: {}", flag, url.error().message);
  if (!url->tls && !url->address.is_loopback())
    return wrong_usage("{}: off loopback the server speaks only TLS, so use https://", flag);
  return *std::move(url);
}

inline Checked<std::vector<net::Url>> peer_urls_of(const Arguments& arguments) {
  if (arguments.has("--peer-url") && !arguments.has("--database"))
    return wrong_usage("--peer-url needs --database");
  std::vector<net::Url> urls;
  for (const std::string& text : arguments.texts("--peer-url"))
    urls.push_back(WEIR_TRY(reachable_url("--peer-url", text)));
  return urls;
}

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
  if (arguments.has("--advertise-url"))
    settings.advertise_url = WEIR_TRY(reachable_url("--advertise-url", arguments.text("--advertise-url")));
  settings.keep_history = WEIR_TRY(arguments.get<Timeout>("--keep-history")).value_or(Timeout{});
  settings.keep_logs = WEIR_TRY(arguments.get<Timeout>("--keep-logs")).value_or(settings.keep_history);
  if (settings.keep_logs.length.value_or(Duration::max()) >
      settings.keep_history.length.value_or(Duration::max()))
    return wrong_usage("--keep-logs: a job's logs cannot outlast its history, so give at most {}",
                       settings.keep_history);
  if (settings.keep_logs.length.value_or(1s) < 1s)
    return wrong_usage("keep logs and history for at least 1s, or write never");
  settings.pcs = WEIR_TRY(pcs_settings(arguments));
  return settings;
}

/// Without its `run`, which only `weir-server` has.
inline Command server_command() {
  std::vector<Parameter> parameters = server_setting_flags();
  parameters.insert(parameters.begin(),
                    {"--state-dir", "DIR", "Where the database, logs and keys live.", Count::Required});
  parameters.insert(
      parameters.end(),
      {kDatabaseFlag,
       {"--peer-url", "URL",
        "Another server on the same database, for new nodes to dial too. May be repeated.", Count::Any},
       kLogFormatFlag});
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
