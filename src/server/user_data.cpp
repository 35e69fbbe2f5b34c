#include "server/user_data.hpp"

#include "model/text.hpp"
#include "net/url.hpp"
#include "server/node_script.hpp"

namespace weir::server {
namespace {

using Words = std::vector<std::string>;

std::string assign(std::string_view variable, std::string_view value) {
  return fmt::format("{}={}\n", variable, shell_quoted(value));
}

std::string assign(std::string_view variable, Words values) {
  for (std::string& value : values) value = shell_quoted(value);
  return fmt::format("{}=({})\n", variable, join(values, " "));
}

struct Cloud {
  std::string_view functions;
  std::string_view metadata_url;
  /// Where an instance can ask for its own deletion, in the order in which to try.
  Words api_urls;
};

Cloud cloud_of(const Site& site) {
  const auto unless_overridden = [&](Words urls) {
    const Result<net::Url> endpoint = net::Url::parse(site.endpoint);
    if (endpoint) urls = {endpoint->print()};
    return urls;
  };
  if (site.provider == ProviderKind::Gcp) {
    return {.functions = node_script::kGcp,
            .metadata_url = "http://169.254.169.254",
            .api_urls = unless_overridden({"https://compute.googleapis.com"})};
  }
  if (site.provider == ProviderKind::Alibaba) {
    return {.functions = node_script::kAlibaba,
            .metadata_url = "http://100.100.100.200",
            .api_urls = unless_overridden({fmt::format("https://ecs-vpc.{}.aliyuncs.com", site.region),
                                           fmt::format("https://ecs.{}.aliyuncs.com", site.region)})};
  }
  return {.functions = node_script::kAws, .metadata_url = "http://169.254.169.254"};
}

Words agent_flags(const LaunchRequest& launch) {
  Words flags{"--group=" + launch.group, "--name=" + launch.node_name,
              fmt::format("--orphan-after={}", launch.orphan_after())};
  if (const int gpus = launch.type().gpus.count; gpus > 0)
    flags.push_back(fmt::format("--expect-gpus={}", gpus));
  const std::optional<AwsSettings>& aws = launch.settings.aws;
  if (aws && !aws->log_group.empty()) {
    flags.push_back("--log-group=" + aws->log_group);
    if (!aws->log_stream.empty()) flags.push_back("--log-stream=" + aws->log_stream);
  }
  return flags;
}

std::string container_variables(const AgentSettings& agent, const InstanceType& type) {
  Words flags{"--network=" + (agent.network.empty() ? "host" : agent.network)};
  if (!agent.runtime.empty()) flags.push_back("--runtime=" + agent.runtime);
  return assign("image", agent.image) + assign("image_flags", flags) +
         assign("image_has_gpus", type.gpus.count > 0 ? "1" : "0");
}

std::string pre_join_program(const std::string& script) {
  return script.empty() || script.starts_with("#!") ? script : "#!/bin/bash\n" + script;
}

}  // namespace

std::string user_data(const LaunchRequest& launch, const Invitation& invitation) {
  const Cloud cloud = cloud_of(launch.site());
  const std::optional<AgentSettings>& container = launch.settings.agent;
  const auto patience = std::chrono::ceil<std::chrono::seconds>(launch.orphan_after().length.value_or(0ms));

  std::string script =
      "#!/bin/bash\n# Makes this instance a node of Weir.\n# shellcheck disable=SC1003,SC2016,SC2317\n";
  script += assign("cloud", to_text(launch.site().provider));
  script += assign("metadata", cloud.metadata_url);
  script += node_script::kCommon;
  script += container ? node_script::kInContainer : node_script::kOnHost;
  script += cloud.functions;

  // Users' text comes last: cloud-init takes user data for a MIME message if its start mentions a
  // MIME-Version.
  script += '\n' + assign("api_urls", cloud.api_urls);
  script += assign("server", invitation.server_url);
  script += assign("join_token", invitation.join_token);
  script += assign("ca", invitation.ca_certificate);
  script += fmt::format("patience={} # Seconds, or 0 for no limit.\n", patience.count());
  script += assign("agent_flags", agent_flags(launch));
  if (container) script += container_variables(*container, launch.type());
  script += assign("pre_join", pre_join_program(launch.settings.pre_join));
  script += node_script::kMain;
  return script;
}

}  // namespace weir::server
