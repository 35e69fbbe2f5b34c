#include "api/join_routes.hpp"

#include "api/credentials.hpp"
#include "api/join_script.hpp"
#include "auth/crypto.hpp"
#include "gateway/proof.hpp"
#include "model/bootstrap.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::api {
namespace {

constexpr Bytes kLargestProgram = mebibytes(1024);
constexpr Timeout kDefaultLifetime{1h};
constexpr const char* kText = "text/plain; charset=utf-8";

Result<> send(Call& call, std::string content_type, std::string body) {
  net::Response response{.body = std::move(body)};
  response.headers.add("Content-Type", std::move(content_type));
  return call.respond(std::move(response));
}

/// The URLs of a list, fit to stand in double quotes. On loopback the server speaks TLS too.
Result<std::vector<std::string>> tls_urls(std::string_view list) {
  std::vector<std::string> urls;
  for (const std::string_view text : split(list, ',')) {
    net::Url url = WEIR_TRY(net::Url::parse(text));
    if (!url.tls && !url.address.is_loopback())
      return fail(ErrorCode::Invalid, "off loopback the server speaks only TLS, so use https://");
    url.tls = true;
    urls.push_back(url.print());
    if (!is_made_of(urls.back(), ":/.-_[]"))
      return fail(ErrorCode::Invalid, "{} may have only letters, digits and :/.-_[]", in_quotes(text));
  }
  return urls;
}

/// Without indents, and without the markers of PEM.
std::string on_one_line(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const std::string_view line : split(trim(text), '\n')) {
    if (!line.starts_with("-----")) lines.push_back(trim(line));
  }
  return join(lines, " ");
}

/// The script is piped by a builtin, so that no process has the token on its command line.
std::string join_line(const std::vector<std::string>& urls, std::string_view token, std::string_view ca) {
  const std::string script = fmt::format(R"(servers="{}"; token={}; ca="{}"; {})", join(urls, " "), token,
                                         on_one_line(ca), on_one_line(join_script::kLine));
  return fmt::format("printf %s {} | env $(test $(id -u) = 0 || command -v sudo) sh -s --\n",
                     shell_quoted(script));
}

Result<> make_line(Call& call) {
  const Timeout lifetime = WEIR_TRY(call.parameter<Timeout>("expires")).value_or(kDefaultLifetime);
  if (lifetime.length == 0ms)
    return fail(ErrorCode::Invalid, "the line would expire at once; for no limit, write never");
  std::vector<std::string> urls =
      WEIR_TRY(tls_urls(call.request.query.find("server").value_or(call.services.all_urls)));

  return call.write([lifetime, urls = std::move(urls)](Call& call, control::Controller& controller,
                                                       store::Store&) -> Result<Call::Reader> {
    const Time now = controller.state().now;
    const Minted minted = mint({.kind = CredentialKind::JoinToken,
                                .subject = call.name,
                                .description = "for a join command",
                                .created_at = now,
                                .expires_at = lifetime.from(now)},
                               call.services.certificates.pin());
    if (Result<> added = controller.add_credential(call.actor(), minted.credential); !added) {
      // The request has no body for a field to be in.
      added.error().field.clear();
      return Failure(std::move(added).error());
    }
    return [line = join_line(urls, minted.token, call.services.certificates.status().ca)](
               Call& call, const control::State&) { return send(call, kText, line); };
  });
}

/// Goes on, on a worker, with the group of the request's join token, unless that is not valid.
Result<> with_group(Call& call, Result<> (*next)(Call&, const std::string& group)) {
  const auth::Token token = WEIR_TRY(gateway::bearer_token(call.request));
  return call.read([next, token](Call& call, const control::State& state) -> Result<> {
    const auto found = state.credentials.find(auth::sha256_hex(token.secret));
    if (token.kind != auth::TokenKind::Join || found == state.credentials.end() ||
        found->second.kind != CredentialKind::JoinToken || found->second.is_expired(state.now)) {
      return fail(ErrorCode::Unauthenticated,
                  "this route needs a valid join token; `weir join-command GROUP` makes one");
    }
    return call.offload([next, group = found->second.subject](Call& call) { return next(call, group); });
  });
}

Result<> send_installer(Call& call, const std::string& group) {
  std::string script = fmt::format("group={}\n", shell_quoted(group));
  for (const Architecture architecture : {Architecture::Amd64, Architecture::Arm64}) {
    const Result<std::string> path = call.services.providers->agent_program(architecture);
    if (!path) continue;
    const std::string program = WEIR_TRY(os::read_file(*path, kLargestProgram));
    script += fmt::format("sha256_{}={}\n", architecture, auth::sha256_hex(program));
  }
  return send(call, kText, script.append(join_script::kInstaller));
}

Result<> send_agent(Call& call, const std::string& /*group*/) {
  const Architecture architecture = WEIR_TRY(parse<Architecture>(call.name));
  const std::string path = WEIR_TRY(call.services.providers->agent_program(architecture));
  return send(call, "application/octet-stream", WEIR_TRY(os::read_file(path, kLargestProgram)));
}

}  // namespace

void add_join_routes(Routes& routes) {
  routes.push_back(
      {.method = "POST",
       .path = native("/nodegroups/{name}/join-command"),
       .gate = Gate::Admin,
       .summary = "Makes a join token, and gives a line of shell with which a host joins the static group.",
       .parameters = {{"expires", "How long the line works. Default 1h."},
                      {"server",
                       "The URLs that the host dials, joined by commas. Default: the server's own."}},
       .handle = make_line});
  routes.push_back(
      {.method = "GET",
       .path = native("/bootstrap/installer"),
       .gate = Gate::Launch,
       .summary = "Gives the line of a join command the script that it runs, for its join token.",
       .handle = [](Call& call) { return with_group(call, send_installer); }});
  routes.push_back({.method = "GET",
                    .path = native("/bootstrap/agents/{name}"),
                    .gate = Gate::Launch,
                    .summary = "Gives the agent for amd64 or arm64, for a join token.",
                    .handle = [](Call& call) { return with_group(call, send_agent); }});
}

}  // namespace weir::api
