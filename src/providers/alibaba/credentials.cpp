#include "providers/alibaba/credentials.hpp"

#include "model/text.hpp"
#include "os/file.hpp"
#include "providers/alibaba/wire.hpp"
#include "providers/cloud/credential_sources.hpp"
#include "providers/cloud/http.hpp"

namespace weir::providers::alibaba {
namespace {

using enum Refusal;

constexpr int kLongestChainOfRoles = 8;
constexpr std::string_view kNoCredentials =
    "no credentials in the server's environment, a profile or the instance's metadata";

Outcome<AccessKey> from_environment() {
  return whole_key({.id = variable("ALIBABA_CLOUD_ACCESS_KEY_ID"),
                    .secret = variable("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
                    .session_token = variable("ALIBABA_CLOUD_SECURITY_TOKEN")},
                   "the environment");
}

Outcome<AccessKey> key_in(const Document& profile) {
  return whole_key({.id = profile["access_key_id"].text(),
                    .secret = profile["access_key_secret"].text(),
                    .session_token = profile["sts_token"].text()},
                   "the profile");
}

Outcome<AccessKey> ask_instance(const std::string& known_role, Deadline deadline) {
  // Alibaba's own libraries have no variable for this address.
  const std::string root = first_of({variable("WEIR_METADATA_URL"), "http://100.100.100.200"});
  const std::string session =
      WEIR_TRY(ask_metadata({.method = "PUT",
                             .url = root + "/latest/api/token",
                             .headers = {{"x-aliyun-ecs-metadata-token-ttl-seconds", "60"}}},
                            deadline));
  HttpRequest request{.url = root + "/latest/meta-data/ram/security-credentials/",
                      .headers = {{"x-aliyun-ecs-metadata-token", session}}};
  std::string role = known_role;
  if (role.empty()) role = WEIR_TRY(ask_metadata(request, deadline));
  request.url += role;
  return read_access_key(Document::from_json(WEIR_TRY(ask_metadata(request, deadline))), "the instance");
}

Outcome<AccessKey> from_instance(const std::string& role, Deadline deadline) {
  if (is_switched_on("ALIBABA_CLOUD_ECS_METADATA_DISABLED")) return refused(Denied, "{}", kNoCredentials);
  Outcome<AccessKey> key = ask_instance(role, deadline);
  return key ? key : refused(Denied, "{} ({})", kNoCredentials, key.error().message);
}

class Chain {
 public:
  Chain(const Site& site, Deadline deadline) : site_(site), deadline_(deadline) {}

  Outcome<AccessKey> find() {
    if (site_.credentials.empty()) {
      if (!variable("ALIBABA_CLOUD_ACCESS_KEY_ID").empty()) return from_environment();
      if (const std::string file = variable("ALIBABA_CLOUD_OIDC_TOKEN_FILE"); !file.empty()) {
        return from_oidc(
            file, {{"RoleArn", variable("ALIBABA_CLOUD_ROLE_ARN")},
                   {"OIDCProviderArn", variable("ALIBABA_CLOUD_OIDC_PROVIDER_ARN")},
                   {"RoleSessionName", first_of({variable("ALIBABA_CLOUD_ROLE_SESSION_NAME"), "weir"})}});
      }
    }
    WEIR_TRY(read_configuration());
    const std::string named =
        first_of({site_.credentials, variable("ALIBABA_CLOUD_PROFILE"), configuration_["current"].text()});
    if (!named.empty()) return from_profile(named, 0);
    const std::string uri = variable("ALIBABA_CLOUD_CREDENTIALS_URI");
    if (uri.empty()) return from_instance(variable("ALIBABA_CLOUD_ECS_METADATA"), deadline_);
    return read_access_key(Document::from_json(WEIR_TRY(ask_metadata({.url = uri}, deadline_))),
                           "the credentials URI");
  }

 private:
  Outcome<> read_configuration() {
    const std::string path =
        first_of({variable("ALIBABA_CLOUD_CONFIG_FILE"), in_home(".aliyun/config.json")});
    if (!os::exists(path)) return {};
    configuration_ = Document::from_json(WEIR_TRY(read_secret_file(path)));
    return configuration_ ? Outcome<>() : refused(Denied, "{} is not JSON", path);
  }

  Outcome<AccessKey> from_profile(const std::string& name, int depth) {
    if (depth == kLongestChainOfRoles)
      return refused(Denied, "the profiles' source_profile goes in a circle");
    const std::vector<Document> profiles = configuration_["profiles"].children();
    const auto found =
        std::ranges::find(profiles, name, [](const Document& each) { return each["name"].text(); });
    if (found == profiles.end())
      return refused(Denied, "the server has no Alibaba Cloud profile {}", in_quotes(name));

    const Document& profile = *found;
    const std::string mode = profile["mode"].text();
    Parameters role{{"RoleArn", profile["ram_role_arn"].text()},
                    {"RoleSessionName", first_of({profile["ram_session_name"].text(), "weir"})}};
    put(role, "ExternalId", profile["external_id"].text());
    put(role, "OIDCProviderArn", profile["oidc_provider_arn"].text());
    if (mode == "AK" || mode == "StsToken") return key_in(profile);
    if (mode == "EcsRamRole") return from_instance(profile["ram_role_name"].text(), deadline_);
    if (mode == "OIDC") return from_oidc(profile["oidc_token_file"].text(), role);
    if (mode == "External")
      return key_in(WEIR_TRY(run_credential_process(profile["process_command"].text(), deadline_)));
    if (mode == "RamRoleArn") return assume(WEIR_TRY(key_in(profile)), {"AssumeRole", role, kSts});
    if (mode == "ChainableRamRoleArn")
      return assume(WEIR_TRY(from_profile(profile["source_profile"].text(), depth + 1)),
                    {"AssumeRole", role, kSts});
    return refused(Denied, "Weir cannot use a profile of the mode {}", in_quotes(mode));
  }

  Outcome<AccessKey> from_oidc(const std::string& token_file, Parameters role) {
    role["OIDCToken"] = WEIR_TRY(read_secret_file(token_file));
    return assume({}, {"AssumeRoleWithOIDC", std::move(role), kSts});
  }

  Outcome<AccessKey> assume(const AccessKey& key, const Action& action) {
    return read_access_key(WEIR_TRY(post_action(site_, key, action, deadline_))["Credentials"], action.name);
  }

  const Site& site_;
  Deadline deadline_;
  Document configuration_;
};

}  // namespace

Outcome<AccessKey> find_key(const Site& site, Deadline deadline) {
  return Chain(site, deadline).find();
}

}  // namespace weir::providers::alibaba
