#include "engines/kubernetes/credentials.hpp"

#include <algorithm>
#include <list>

#include "auth/crypto.hpp"
#include "manifest/json.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/invocation.hpp"

namespace weir::engines::kubernetes {
namespace {

constexpr std::string_view kPodDirectory = "/var/run/secrets/kubernetes.io/serviceaccount";
constexpr std::size_t kLongestComplaint = 400;

std::optional<std::string> from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  unsigned pending = 0;
  int bits = 0;
  for (const char letter : text) {
    if (std::string_view("= \r\n").contains(letter)) continue;
    if (!kDigits.contains(letter)) return std::nullopt;
    pending = (pending << 6) | static_cast<unsigned>(kDigits.find(letter));
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits);
  }
  return bytes;
}

std::string resolved(const std::string& directory, const std::string& path) {
  return path.starts_with('/') ? path : directory + path;
}

/// A cluster, user or context.
struct Section {
  Part part;
  /// Its file's, with a final slash.
  std::string directory;

  /// What is given as `field`-data, or else in the file that `field` names.
  Result<std::string> content(const std::string& field) const {
    if (const std::string data = part[field + "-data"].text(); !data.empty()) {
      if (auto bytes = from_base64(data)) return *std::move(bytes);
      return fail(ErrorCode::Invalid, "its {}-data is not base64", field);
    }
    const std::string path = part[field].text();
    return path.empty() ? Result<std::string>() : os::read_file(resolved(directory, path));
  }
};

/// Of several files, the first that has a thing gives it.
class Kubeconfig {
 public:
  Result<> add(const std::string& path) {
    const std::string text = WEIR_TRY(os::read_file(path, mebibytes(16)));
    Result<std::vector<manifest::Value>> documents = manifest::read_yaml(path, text);
    // The reader's own message could quote a credential.
    if (!documents) return fail(ErrorCode::Invalid, "it is not valid YAML; `kubectl config view` says where");
    if (!documents->empty())
      files_.emplace_back(std::move(documents->front()), path.substr(0, path.rfind('/') + 1));
    return {};
  }

  std::string current_context() const {
    for (const auto& [document, directory] : files_) {
      if (std::string name = Part(document)["current-context"].text(); !name.empty()) return name;
    }
    return "";
  }

  Result<Section> find(const std::string& kind, const std::string& name) const {
    for (const auto& [document, directory] : files_) {
      if (const Part item = Part(document)[kind + 's'].item_with("name", name))
        return Section{.part = item[kind], .directory = directory};
    }
    return fail(ErrorCode::Invalid, "it has no {} {}", kind, in_quotes(name));
  }

 private:
  std::list<std::pair<manifest::Value, std::string>> files_;
};

Result<Identity> identity_of(const Section& user) {
  for (const std::string_view field : {"auth-provider", "username", "as", "as-uid", "as-groups"}) {
    if (!user.part[field].text().empty() || !user.part[field].items().empty())
      return fail(ErrorCode::Invalid,
                  "its user has `{}`, which Weir does not support; give it a token, a tokenFile, a client "
                  "certificate or an exec plugin",
                  field);
  }
  Identity identity{.token = user.part["token"].text()};
  identity.certificate = WEIR_TRY(user.content("client-certificate"));
  identity.key = WEIR_TRY(user.content("client-key"));
  if (identity.certificate.empty() != identity.key.empty())
    return fail(ErrorCode::Invalid, "its user needs both a client-certificate and a client-key");
  if (const std::string file = user.part["tokenFile"].text(); !file.empty())
    identity.token = trim(WEIR_TRY(os::read_file(resolved(user.directory, file))));
  return identity;
}

std::string plugin_request(Part exec, const Access& access) {
  const Json cluster =
      object({{"server", access.server.print()},
              {"tls-server-name", unless_empty(access.server_name)},
              {"insecure-skip-tls-verify", only_if(access.skips_verification, true)},
              {"certificate-authority-data", unless_empty(auth::to_base64(access.authority))},
              {"proxy-url", unless_empty(access.proxy)}});
  const Json spec =
      object({{"interactive", false}, {"cluster", only_if(exec["provideClusterInfo"].is_true(), cluster)}});
  return object({{"apiVersion", exec["apiVersion"].text()}, {"kind", "ExecCredential"}, {"spec", spec}})
      .text();
}

}  // namespace

Credentials::Credentials(const KubernetesSettings& settings, Variables environment, Duration timeout)
    : kubeconfig_(settings.kubeconfig),
      environment_(std::move(environment)),
      timeout_(timeout),
      context_(settings.context),
      namespace_(settings.namespace_name) {}

std::string Credentials::variable(const std::string& name) const {
  const auto found = environment_.find(name);
  return found == environment_.end() ? "" : found->second;
}

Result<Access> Credentials::read(Time now) {
  std::vector<std::string> paths;
  const std::string listed = variable("KUBECONFIG");
  for (const std::string_view path : split(listed, ':')) {
    if (os::exists(std::string(path))) paths.emplace_back(path);
  }
  if (!kubeconfig_.empty()) paths = {kubeconfig_};
  const bool is_in_pod = paths.empty() && listed.empty() && !variable("KUBERNETES_SERVICE_HOST").empty();
  if (paths.empty()) paths = {listed.empty() ? variable("HOME") + "/.kube/config" : listed};
  if (!is_in_pod && !os::exists(paths.front()))
    return fail(ErrorCode::Invalid,
                "the server has no kubeconfig {}; name one as the pool's engine.kubernetes.kubeconfig",
                paths.front());

  Result<Access> access = is_in_pod ? from_pod() : from_files(paths, now);
  if (!access)
    return within(is_in_pod ? "the credentials of the server's pod" : "the kubeconfig " + join(paths, ":"),
                  access.error());
  if (namespace_.empty()) namespace_ = access->namespace_name.empty() ? "default" : access->namespace_name;
  access->namespace_name = namespace_;
  return access;
}

Result<Access> Credentials::from_pod() const {
  std::string directory = variable("WEIR_SERVICE_ACCOUNT_DIR");
  if (directory.empty()) directory = kPodDirectory;
  const std::string host = variable("KUBERNETES_SERVICE_HOST");
  const std::string port = variable("KUBERNETES_SERVICE_PORT");
  Access access;
  access.server = WEIR_TRY(net::Url::parse(fmt::format(
      "https://{}:{}", host.contains(':') ? '[' + host + ']' : host, port.empty() ? "443" : port)));
  access.authority = WEIR_TRY(os::read_file(directory + "/ca.crt"));
  access.identity.token = trim(WEIR_TRY(os::read_file(directory + "/token")));
  if (namespace_.empty()) access.namespace_name = trim(WEIR_TRY(os::read_file(directory + "/namespace")));
  return access;
}

Result<Access> Credentials::from_files(const std::vector<std::string>& paths, Time now) {
  Kubeconfig config;
  for (const std::string& path : paths) WEIR_TRY(config.add(path));
  const std::string name = context_.empty() ? config.current_context() : context_;
  if (name.empty())
    return fail(ErrorCode::Invalid, "it has no current-context; name one as engine.kubernetes.context");
  const Part context = WEIR_TRY(config.find("context", name)).part;
  const Section cluster = WEIR_TRY(config.find("cluster", context["cluster"].text()));

  Access access{.skips_verification = cluster.part["insecure-skip-tls-verify"].is_true(),
                .server_name = cluster.part["tls-server-name"].text(),
                .proxy = cluster.part["proxy-url"].text(),
                .namespace_name = context["namespace"].text()};
  const std::string server = cluster.part["server"].text();
  access.server = WEIR_TRY(net::Url::parse(server.contains("://") ? server : "https://" + server));
  access.authority = WEIR_TRY(cluster.content("certificate-authority"));
  if (!context["user"].text().empty()) {
    const Section user = WEIR_TRY(config.find("user", context["user"].text()));
    access.identity = WEIR_TRY(identity_of(user));
    if (user.part["exec"] && access.identity.token.empty() && access.identity.key.empty())
      access.identity = WEIR_TRY(from_plugin(user.part["exec"], user.directory, access, now));
  }
  if (!access.server.tls && !access.server.address.is_loopback() && !access.identity.token.empty())
    return fail(ErrorCode::Invalid, "its server is plain http, over which Weir sends no token; use https");
  context_ = name;
  return access;
}

Result<Identity> Credentials::from_plugin(Part exec, const std::string& directory, const Access& access,
                                          Time now) {
  const std::string program = exec["command"].text();
  if (program.empty()) return fail(ErrorCode::Invalid, "its exec plugin has no command");
  if (exec["interactiveMode"].text() == "Always")
    return fail(ErrorCode::Invalid, "its plugin {} needs a terminal, and the server has none", program);
  os::Invocation invocation{.command = {program.contains('/') ? resolved(directory, program) : program},
                            .environment = environment_};
  for (const Part word : exec["args"].items()) invocation.command.push_back(word.text());
  for (const Part each : exec["env"].items())
    invocation.environment[each["name"].text()] = each["value"].text();
  invocation.environment["KUBERNETES_EXEC_INFO"] = plugin_request(exec, access);
  if (issued_ && issued_->command == invocation.command && issued_->environment == invocation.environment &&
      now < issued_->renew_at.value_or(Time::max()))
    return issued_->identity;

  const Result<os::Captured> run = os::invoke(invocation, timeout_);
  if (!run) {
    const std::string hint = exec["installHint"].text();
    return fail(ErrorCode::Invalid, "its plugin {} did not run: {}{}{}", program, run.error().message,
                hint.empty() ? "" : "; ", hint);
  }
  if (run->exit_code != 0)
    return fail(ErrorCode::Invalid, "its plugin {} exited with code {}: {}", program, run->exit_code,
                trim(run->errors).substr(0, kLongestComplaint));
  const manifest::Value answer = manifest::read_json(program, run->output).value_or(manifest::Value());
  const Part status = Part(answer)["status"];
  Issued issued{.command = std::move(invocation.command),
                .environment = std::move(invocation.environment),
                .identity = {.token = status["token"].text(),
                             .certificate = status["clientCertificateData"].text(),
                             .key = status["clientKeyData"].text()}};
  if (issued.identity.token.empty() && issued.identity.key.empty())
    return fail(ErrorCode::Invalid, "its plugin {} printed no ExecCredential with a token or a certificate",
                program);
  if (const std::optional<Time> expiry = status["expirationTimestamp"].time())
    issued.renew_at = *expiry - std::min<Duration>((*expiry - now) / 4, 5min);
  return issued_.emplace(std::move(issued)).identity;
}

}  // namespace weir::engines::kubernetes
