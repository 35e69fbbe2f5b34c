#include "server/entrance.hpp"

#include <set>

#include "gateway/proof.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "server/user_data.hpp"

namespace weir::server {
namespace {

constexpr const char* kUrlDetail = "serverUrl";

Finding finding(std::string check, const Result<std::string>& found) {
  return {
      .check = std::move(check), .ok = found.has_value(), .message = found ? *found : found.error().message};
}

/// Then its nodes are on this machine too.
bool has_cloud_on_loopback(const NodeGroupSpec& group) {
  std::string url = site_of(group).endpoint;
  for (const char* variable : {"AWS_ENDPOINT_URL_EC2", "AWS_ENDPOINT_URL"}) {
    if (url.empty() && group.aws) url = os::environment_variable(variable).value_or("");
  }
  const Result<net::Url> endpoint = net::Url::parse(url);
  return endpoint && endpoint->address.is_loopback();
}

}  // namespace

Result<std::string> Entrance::agent_program(Architecture architecture) const {
  std::string path = options_.agent_program;
  if (architecture != os::machine_architecture()) path += fmt::format("-{}", architecture);
  if (os::exists(path)) return path;
  return fail(ErrorCode::NotFound,
              "the server has no agent for {0} nodes; copy the weir of an {0} build to {1}", architecture,
              path);
}

std::vector<Finding> Entrance::inspect(const NodeGroupSpec& group) const {
  if (!is_cloud(group.provider)) return {};
  std::vector<Finding> findings{finding("serverUrl", check_url(group))};
  std::set<Architecture> seen;
  for (const InstanceType& type : group.instance_types) {
    if (seen.insert(type.architecture).second)
      findings.push_back(
          finding(fmt::format("{} agent", type.architecture), agent_program(type.architecture)));
  }
  return findings;
}

void Entrance::stamp(Offer& offer, const NodeGroupSpec& group) const {
  if (is_cloud(group.provider))
    offer.details[kUrlDetail] = url_for(group) + (group.server_url.empty() ? options_.peer_urls : "");
}

providers::JoinDetails Entrance::join_details(const LaunchRequest& launch) const {
  const CertificateStatus certificate = certifier_.status();
  providers::JoinDetails join{.server_url = options_.local_url + options_.peer_urls,
                              .join_token = gateway::launch_token(sealer_, launch, certificate.pin).print()};
  if (!is_cloud(launch.site().provider)) return join;
  const auto stamped = launch.offer.details.find(kUrlDetail);
  join.server_url = stamped == launch.offer.details.end() ? url_for(launch.settings) : stamped->second;
  join.user_data = user_data(
      launch,
      {.server_url = join.server_url, .join_token = join.join_token, .ca_certificate = certificate.ca});
  return join;
}

const std::string& Entrance::url_for(const LaunchSettings& settings) const {
  return settings.server_url.empty() ? options_.advertised_url : settings.server_url;
}

Result<std::string> Entrance::check_url(const NodeGroupSpec& group) const {
  const Result<net::Url> parsed = net::Url::parse(url_for(group));
  if (!parsed) return within("serverUrl", parsed.error());
  const net::Url& url = *parsed;
  if (url.address.is_wildcard() || (url.address.is_loopback() && !has_cloud_on_loopback(group))) {
    return fail(
        ErrorCode::Invalid,
        "a cloud's nodes cannot reach the server at {}; give the group a serverUrl, or start the server "
        "with --advertise-url",
        url.print());
  }
  if (!url.tls && !url.address.is_loopback())
    return fail(ErrorCode::Invalid,
                "the server speaks only TLS to a cloud's nodes; use https:// in serverUrl");
  if (std::ranges::count(certifier_.status().names, url.address.host) == 0) {
    return fail(
        ErrorCode::Invalid,
        "the server's certificate does not cover the serverUrl {}; restart the server with --tls-name {}",
        url.print(), url.address.host);
  }
  if (!url.tls) return fmt::format("{} is on this machine, as the cloud's endpoint is", url.print());
  return fmt::format("the certificate covers {}; only --launch shows whether nodes can reach it",
                     url.print());
}

}  // namespace weir::server
