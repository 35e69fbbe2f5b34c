#include "providers/aws/credentials.hpp"

#include "model/text.hpp"
#include "providers/aws/profiles.hpp"
#include "providers/aws/wire.hpp"
#include "providers/cloud/credential_sources.hpp"
#include "providers/cloud/http.hpp"

namespace weir::providers::aws {
namespace {

using enum Refusal;

constexpr int kLongestChainOfRoles = 8;
constexpr std::string_view kNoCredentials =
    "no credentials in the server's environment, a profile, the container or the instance's metadata";
/// Where ECS and EKS serve credentials without TLS.
constexpr auto kContainerHosts = words("169.254.170.2", "169.254.170.23", "fd00:ec2::23");

Outcome<AccessKey> from_environment() {
  return whole_key({.id = variable("AWS_ACCESS_KEY_ID"),
                    .secret = variable("AWS_SECRET_ACCESS_KEY"),
                    .session_token = variable("AWS_SESSION_TOKEN")},
                   "the environment");
}

std::string container_url() {
  const std::string path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  return path.empty() ? variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                      : fmt::format("http://{}{}", kContainerHosts.front(), path);
}

Outcome<AccessKey> from_container(Deadline deadline) {
  HttpRequest request{.url = container_url()};
  const net::Url url = WEIR_TRY(parse_endpoint(origin_of(request.url)));
  if (!url.tls && !url.address.is_loopback() && std::ranges::count(kContainerHosts, url.address.host) == 0)
    return refused(Denied, "AWS_CONTAINER_CREDENTIALS_FULL_URI needs https:// for the host {}",
                   url.address.host);
  const std::string token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  put(request.headers, "authorization", variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
  if (!token_file.empty()) request.headers["authorization"] = WEIR_TRY(read_secret_file(token_file));
  return read_access_key(Document::from_json(WEIR_TRY(ask_metadata(request, deadline))), "the container");
}

Outcome<AccessKey> ask_instance(Deadline deadline) {
  const std::string root =
      WEIR_TRY(
          parse_endpoint(first_of({variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "http://169.254.169.254"})))
          .print();
  const std::string session =
      WEIR_TRY(ask_metadata({.method = "PUT",
                             .url = root + "/latest/api/token",
                             .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}}},
                            deadline));
  HttpRequest request{.url = root + "/latest/meta-data/iam/security-credentials/",
                      .headers = {{"x-aws-ec2-metadata-token", session}}};
  const std::string role = WEIR_TRY(ask_metadata(request, deadline));
  request.url += role;
  return read_access_key(Document::from_json(WEIR_TRY(ask_metadata(request, deadline))), "the instance");
}

Outcome<AccessKey> from_instance(Deadline deadline) {
  if (is_switched_on("AWS_EC2_METADATA_DISABLED")) return refused(Denied, "{}", kNoCredentials);
  Outcome<AccessKey> key = ask_instance(deadline);
  return key ? key : refused(Denied, "{} ({})", kNoCredentials, key.error().message);
}

class Chain {
 public:
  Chain(const Site& site, Deadline deadline) : site_(site), deadline_(deadline) {}

  Outcome<AccessKey> find() {
    if (site_.credentials.empty()) {
      if (!variable("AWS_ACCESS_KEY_ID").empty()) return from_environment();
      if (const std::string file = variable("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty()) {
        return from_web_identity({{"web_identity_token_file", file},
                                  {"role_arn", variable("AWS_ROLE_ARN")},
                                  {"role_session_name", variable("AWS_ROLE_SESSION_NAME")}});
      }
    }
    profiles_ = WEIR_TRY(read_profiles());
    const std::string named = first_of({site_.credentials, variable("AWS_PROFILE")});
    if (!named.empty()) return from_profile(named, 0);
    if (has_credentials(profiles_["default"])) return from_profile("default", 0);
    return container_url().empty() ? from_instance(deadline_) : from_container(deadline_);
  }

 private:
  static bool has_credentials(const Labels& profile) {
    return std::ranges::any_of(
        std::array{"aws_access_key_id", "role_arn", "credential_process", "sso_session", "sso_start_url"},
        [&](const char* setting) { return profile.contains(setting); });
  }

  static Parameters role_of(const Labels& profile) {
    Parameters role{{"RoleArn", value_of(profile, "role_arn")},
                    {"RoleSessionName", first_of({value_of(profile, "role_session_name"), "weir"})}};
    put(role, "DurationSeconds", value_of(profile, "duration_seconds"));
    put(role, "ExternalId", value_of(profile, "external_id"));
    return role;
  }

  Outcome<AccessKey> from_profile(const std::string& name, int depth) {
    if (!profiles_.contains(name))
      return refused(Denied, "the server has no AWS profile {}", in_quotes(name));
    const Labels& profile = profiles_.at(name);
    // A profile that is another's source, or its own, gives its key and not its role.
    const bool has_key = profile.contains("aws_access_key_id");
    if (profile.contains("role_arn") && (depth == 0 || !has_key)) {
      if (profile.contains("web_identity_token_file")) return from_web_identity(profile);
      return assume(WEIR_TRY(source_of(profile, depth)), {"AssumeRole", role_of(profile)});
    }
    if (has_key) {
      return whole_key({.id = value_of(profile, "aws_access_key_id"),
                        .secret = value_of(profile, "aws_secret_access_key"),
                        .session_token = value_of(profile, "aws_session_token")},
                       "the profile " + in_quotes(name));
    }
    if (const std::string command = value_of(profile, "credential_process"); !command.empty())
      return read_access_key(WEIR_TRY(run_credential_process(command, deadline_)), "credential_process");
    return refused(Denied,
                   "the AWS profile {} has no key, role or credential_process; single sign-on needs the last",
                   in_quotes(name));
  }

  Outcome<AccessKey> source_of(const Labels& role, int depth) {
    if (depth == kLongestChainOfRoles)
      return refused(Denied, "the AWS profiles' source_profile goes in a circle");
    if (role.contains("source_profile")) return from_profile(role.at("source_profile"), depth + 1);
    const std::string source = value_of(role, "credential_source");
    if (source == "Environment") return from_environment();
    if (source == "EcsContainer") return from_container(deadline_);
    if (source == "Ec2InstanceMetadata") return from_instance(deadline_);
    return refused(Denied, "an AWS profile with a role_arn needs a source_profile or a credential_source");
  }

  Outcome<AccessKey> from_web_identity(const Labels& profile) {
    Action action{"AssumeRoleWithWebIdentity", role_of(profile)};
    action.parameters["WebIdentityToken"] = WEIR_TRY(read_secret_file(profile.at("web_identity_token_file")));
    return assume({}, action);
  }

  Outcome<AccessKey> assume(const AccessKey& key, const Action& action) {
    return read_access_key(WEIR_TRY(call_sts(site_, key, action, deadline_))["Credentials"], action.name);
  }

  const Site& site_;
  Deadline deadline_;
  Profiles profiles_;
};

}  // namespace

Outcome<AccessKey> find_key(const Site& site, Deadline deadline) {
  return Chain(site, deadline).find();
}

}  // namespace weir::providers::aws
