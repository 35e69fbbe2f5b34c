#include "agent/metadata.hpp"

#include "manifest/json.hpp"
#include "model/text.hpp"
#include "net/http_client.hpp"
#include "os/clock.hpp"

namespace weir::agent {
namespace {

constexpr Duration kTimeout = 2s;

struct Dialect {
  std::string_view tree;
  /// The header that carries a session's token, on a cloud that has sessions.
  std::string_view token_header;
  std::string_view notice_item;
  Duration notice_length;
};

Dialect dialect_of(ProviderKind cloud) {
  if (cloud == ProviderKind::Gcp)
    return {.tree = "/computeMetadata/v1/", .notice_item = "instance/preempted", .notice_length = 30s};
  if (cloud == ProviderKind::Alibaba) {
    return {.tree = "/latest/meta-data/",
            .token_header = "X-aliyun-ecs-metadata-token",
            .notice_item = "instance/spot/termination-time",
            .notice_length = 5min};
  }
  return {.tree = "/latest/meta-data/",
          .token_header = "X-aws-ec2-metadata-token",
          .notice_item = "spot/instance-action",
          .notice_length = 2min};
}

Result<std::string> ask(net::HttpClient& client, const net::ClientRequest& request) {
  const net::ClientResult<net::Response> response = client.send(request);
  if (!response) return fail(ErrorCode::Unavailable, "{}", response.error().message);
  if (response->status == 200) return std::string(trim(response->body));
  return fail(response->status == 404 ? ErrorCode::NotFound : ErrorCode::Unavailable,
              "the metadata service answers {} for {}", response->status, request.target);
}

/// AWS puts it in a JSON object, and Alibaba Cloud gives it bare. Both write whole seconds, in UTC.
std::optional<Time> time_in(std::string_view notice) {
  const Result<manifest::Value> document = manifest::read_json("the notice", notice);
  const manifest::Value* member = document ? document->find("time") : nullptr;
  const std::string_view text = member == nullptr ? notice : member->text;
  const Result<Time> time = parse<Time>(fmt::format("{}.000Z", text.substr(0, text.find_first_of(".Z"))));
  return time ? std::optional(*time) : std::nullopt;
}

}  // namespace

Result<std::string> MetadataService::read(std::string_view path) const {
  const Dialect dialect = dialect_of(cloud);
  net::HttpClient client(url, {.allows_plain_http = true});
  net::ClientRequest request{.target = fmt::format("{}{}", dialect.tree, path), .timeout = kTimeout};
  if (dialect.token_header.empty()) {
    request.headers.add("Metadata-Flavor", "Google");
  } else {
    net::ClientRequest session{.method = "PUT", .target = "/latest/api/token", .timeout = kTimeout};
    session.headers.add(fmt::format("{}-ttl-seconds", dialect.token_header), "60");
    request.headers.add(std::string(dialect.token_header), WEIR_TRY(ask(client, session)));
  }
  return ask(client, request);
}

Result<std::optional<Duration>> MetadataService::time_left() const {
  const Dialect dialect = dialect_of(cloud);
  const Result<std::string> notice = read(dialect.notice_item);
  if (!notice && notice.error().code != ErrorCode::NotFound) return Failure(notice.error());
  if (!notice) return std::nullopt;
  // GCP names no time, and may have said this just after it was last asked.
  if (cloud == ProviderKind::Gcp)
    return *notice == "TRUE" ? std::optional(dialect.notice_length - kNoticeInterval) : std::nullopt;
  const std::optional<Time> gone_at = time_in(*notice);
  if (!gone_at)
    return fail(ErrorCode::Invalid, "{} names no time: {}", dialect.notice_item, in_quotes(*notice));
  return std::clamp(*gone_at - os::now(), 0ms, dialect.notice_length);
}

}  // namespace weir::agent
