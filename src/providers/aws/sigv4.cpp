#include "providers/aws/sigv4.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers::aws {

Post signed_with(Post post, const AccessKey& key, const Scope& scope, Time now) {
  std::string time = timestamp(now);
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  post.headers["host"] = post.endpoint.authority();
  post.headers["x-amz-date"] = time;
  put(post.headers, "x-amz-security-token", key.session_token);

  const std::vector<std::string> steps{time.substr(0, time.find('T')), scope.region, scope.service,
                                       "aws4_request"};
  std::string signing_key = "AWS4" + key.secret;
  for (const std::string& step : steps) signing_key = auth::hmac_sha256(signing_key, step);
  const std::string path = join(steps, "/");
  const std::string signature = auth::hmac_sha256_hex(
      signing_key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, path, post.digest()));
  post.headers.emplace("authorization",
                       fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                   key.id, path, post.header_names(), signature));
  return post;
}

}  // namespace weir::providers::aws
