#include "agent/aws.hpp"

#include <ranges>

#include "auth/crypto.hpp"
#include "auth/sigv4.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"

namespace weir::agent {
namespace {

void sign(net::ClientRequest& request, const net::Url& url, const Aws::RoleCredentials& credentials,
          const auth::sigv4::Scope& scope) {
  const std::string body_digest = auth::sha256_hex(request.body);
  request.headers.add("X-Amz-Content-Sha256", body_digest);
  request.headers.add("X-Amz-Date", auth::sigv4::timestamp(scope.time));
  request.headers.add("X-Amz-Security-Token", credentials.session_token);

  Labels headers{{"host", url.authority()}};
  for (const auto& [name, value] : request.headers.fields) headers.emplace(lower(name), value);
  std::string header_lines;
  for (const auto& [name, value] : headers) header_lines += fmt::format("{}:{}\n", name, value);
  const std::string header_names = join(std::views::keys(headers), ";");

  const std::vector<std::string_view> target = split(request.target, '?');
  const std::string canonical =
      fmt::format("{}\n{}{}\n{}\n{}\n{}\n{}", request.method, url.prefix, target.front(),
                  target.size() > 1 ? target.back() : "", header_lines, header_names, body_digest);
  request.headers.add("Authorization",
                      auth::sigv4::authorization({.id = credentials.id, .secret = credentials.secret}, scope,
                                                 header_names, auth::sha256_hex(canonical)));
}

}  // namespace

Result<Aws> Aws::of_instance(const std::optional<MetadataService>& metadata) {
  constexpr std::string_view kRoles = "iam/security-credentials/";
  if (!metadata || metadata->cloud != ProviderKind::Aws) return Aws{};
  Aws aws{.region = WEIR_TRY(metadata->read("placement/region"))};
  const Result<std::string> role = metadata->read(kRoles);
  if (!role && role.error().code != ErrorCode::NotFound) return Failure(role.error());
  if (!role) return aws;
  const std::string document = WEIR_TRY(metadata->read(fmt::format("{}{}", kRoles, *role)));
  aws.credentials = WEIR_TRY(manifest::from_json<RoleCredentials>(document, "the instance's role"));
  return aws;
}

Result<net::Response> Aws::send(std::string_view service, net::ClientRequest request) const {
  const net::Url url =
      WEIR_TRY(net::Url::parse(os::environment_variable("AWS_ENDPOINT_URL")
                                   .value_or(fmt::format("https://{}.{}.amazonaws.com{}", service, region,
                                                         region.starts_with("cn-") ? ".cn" : ""))));
  if (credentials)
    sign(request, url, *credentials, {.time = os::now(), .region = region, .service = std::string(service)});
  net::ClientResult<net::Response> response = net::HttpClient(url, {}).send(request);
  if (!response) return fail(ErrorCode::Unavailable, "{}", response.error().message);
  return *std::move(response);
}

}  // namespace weir::agent
