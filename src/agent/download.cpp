#include "agent/download.hpp"

#include <thread>

#include "agent/aws.hpp"
#include "model/text.hpp"

namespace weir::agent {
namespace {

constexpr int kTries = 5;
constexpr int kMostRedirects = 5;
constexpr Duration kTimeout = 2min;
constexpr std::string_view kHttps = "https://";
constexpr std::string_view kS3 = "s3://";

Result<std::string> body_of(net::Response response) {
  if (response.status != 200) {
    const bool may_pass = response.status >= 500 || response.status == 429;
    return fail(may_pass ? ErrorCode::Unavailable : ErrorCode::Invalid, "the answer is HTTP status {}",
                response.status);
  }
  if (std::ssize(response.body) > kLargestDownload.units())
    return fail(ErrorCode::TooLarge, "it is larger than {}", kLargestDownload);
  return std::move(response.body);
}

Result<std::string> from_https(std::string location) {
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    if (!location.starts_with(kHttps))
      return fail(ErrorCode::Invalid, "it redirects to a URL that is not https://");
    const std::size_t path_at = std::min(location.find('/', kHttps.size()), location.size());
    const std::string origin = location.substr(0, path_at);
    const std::string target = path_at == location.size() ? "/" : location.substr(path_at);
    auto response =
        net::HttpClient(WEIR_TRY(net::Url::parse(origin)), {}).send({.target = target, .timeout = kTimeout});
    if (!response) {
      const bool is_untrusted = response.error().kind == net::ClientError::Kind::Untrusted;
      return fail(is_untrusted ? ErrorCode::Invalid : ErrorCode::Unavailable, "{}", response.error().message);
    }
    const auto next = response->headers.find("Location");
    if (response->status / 100 != 3 || !next) return body_of(*std::move(response));
    location = (next->starts_with('/') ? origin : "") + std::string(*next);
  }
  return fail(ErrorCode::Invalid, "it redirects more than {} times", kMostRedirects);
}

Result<std::string> from_s3(const LifecycleScript& script, const std::optional<MetadataService>& metadata) {
  net::ClientRequest request{.timeout = kTimeout};
  for (const std::string_view segment : split(std::string_view(script.location).substr(kS3.size()), '/'))
    request.target += '/' + net::percent_encode(segment);
  if (!script.s3_version_id.empty())
    request.target += "?versionId=" + net::percent_encode(script.s3_version_id);

  Aws aws = WEIR_TRY(Aws::of_instance(metadata));
  net::Response response = WEIR_TRY(aws.send("s3", request));
  // A bucket that is elsewhere says where.
  if (const auto region = response.headers.find("x-amz-bucket-region"); response.status != 200 && region) {
    aws.region = *region;
    response = WEIR_TRY(aws.send("s3", request));
  }
  return body_of(std::move(response));
}

}  // namespace

Result<std::string> download(const LifecycleScript& script, const std::optional<MetadataService>& metadata) {
  for (int tries = 1;; ++tries) {
    Result<std::string> content =
        script.location.starts_with(kS3) ? from_s3(script, metadata) : from_https(script.location);
    if (content) return content;
    // A query can hold a signature, which must not end up in events.
    if (tries == kTries || content.error().code != ErrorCode::Unavailable)
      return within("cannot fetch " + script.location.substr(0, script.location.find('?')),
                    std::move(content).error());
    std::this_thread::sleep_for(backoff(tries, 1s, 8s));
  }
}

}  // namespace weir::agent
