#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/trial.hpp"
#include "model/api_types.hpp"
#include "model/checkup.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

using Findings = std::vector<Finding>;

/// Clouds refuse signatures from a clock that is some minutes off, so this warns well before.
constexpr Duration kLargestSkew = 1min;

Finding check_client(const Overview& server) {
  const bool is_same = server.version == version();
  return {.subject = "client",
          .check = "version",
          .ok = true,
          .message = fmt::format("{}, {}", version(),
                                 is_same ? "as the server's" : "and the server's is " + server.version)};
}

/// For a server that has answered, and so has been trusted.
Finding check_certificate(const Login& login) {
  const Result<auth::Token> token = auth::Token::parse(login.token);
  std::string message = "it is from a CA that this system trusts";
  if (token && !token->pin.empty()) message = "it is from the CA that the key pins";
  if (!login.ca_file.empty()) message = "it is from a CA in " + login.ca_file;
  if (!login.url.starts_with("https://")) message = "none is needed for plain HTTP on loopback";
  return {.subject = "server", .check = "certificate", .ok = true, .message = std::move(message)};
}

Finding check_clock(Time server_now) {
  const Duration skew = std::chrono::round<std::chrono::seconds>(std::chrono::abs(server_now - os::now()));
  const bool is_close = skew <= kLargestSkew;
  return {.subject = "server",
          .check = "clock",
          .ok = is_close,
          .message = is_close ? "it agrees with this machine's"
                              : fmt::format("it is {} from this machine's; run NTP on both", skew)};
}

/// Adds findings until one leaves nothing more to try.
Checked<> examine(Findings& findings) {
  const Login login = WEIR_TRY(current_login());
  Client client = WEIR_TRY(Client::create(login));
  const auto server = WEIR_TRY(client.fetch_as<Overview>({.path = "/status"}));
  findings = {check_client(server),
              {.subject = "server",
               .check = "connection",
               .ok = true,
               .message = fmt::format("{} takes the key of {}", login.url.empty() ? server.url : login.url,
                                      server.user)},
              check_certificate(login)};
  Diagnosis diagnosis = WEIR_TRY(client.fetch_as<Diagnosis>({.path = "/doctor"}));
  findings.push_back(check_clock(diagnosis.now));
  std::ranges::move(diagnosis.findings, std::back_inserter(findings));
  return {};
}

Table tabulate(const Findings& findings) {
  Table table{.columns = {"subject", "check", "result", "message"}};
  for (const Finding& finding : findings)
    table.rows.push_back({finding.subject, finding.check, finding.ok ? "ok" : "failed", finding.message});
  return table;
}

Exit doctor(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  Findings findings;
  int exit_code = kFailed;
  if (arguments.has("--launch")) {
    Client client = WEIR_TRY(Client::create());
    findings = WEIR_TRY(try_launch(client, arguments.text("--launch")));
  } else if (const Checked<> examined = examine(findings); !examined) {
    findings.push_back(
        {.subject = "server", .check = "connection", .message = examined.error().error.message});
    exit_code = examined.error().exit_code;
  }
  const manifest::Value list =
      WEIR_TRY(manifest::read_json("findings", manifest::to_json(ListOf<Finding>{.items = findings})));
  WEIR_TRY(show(format, list, [&] { return tabulate(findings); }));
  const auto failures = std::ranges::count(findings, false, &Finding::ok);
  if (failures == 0) return kDone;
  return std::unexpected(Problem(exit_code, counted(failures, "check") + " failed"));
}

}  // namespace

Commands doctor_commands() {
  return {
      {.name = "doctor",
       .summary = "Check the way to the server, and from there to each cloud",
       .details =
           "It checks the connection, the certificate and the clock. For an admin it also checks each "
           "rented group's serverUrl, agent, credentials and rights, without renting anything. It exits "
           "with 1 if a check fails, or 3 if the server is not reached.",
       .parameters = {{"--launch", "GROUP",
                       "Instead, rent one node of this group, follow it until it is ready, and give it back. "
                       "This costs money."},
                      kOutputFlag},
       .examples = {"weir doctor", "weir doctor --launch burst"},
       .run = doctor}};
}

}  // namespace weir::cli
