#include "providers/alibaba/signature.hpp"

#include "auth/crypto.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers::alibaba {

Post signed_with(Post post, const AccessKey& key, Time now, std::string nonce) {
  post.headers["host"] = post.endpoint.authority();
  post.headers["x-acs-date"] = timestamp(now);
  post.headers["x-acs-signature-nonce"] = std::move(nonce);
  post.headers["x-acs-content-sha256"] = auth::sha256_hex(post.body);
  put(post.headers, "x-acs-security-token", key.session_token);
  const std::string signature = auth::hmac_sha256_hex(key.secret, "ACS3-HMAC-SHA256\n" + post.digest());
  post.headers.emplace("authorization",
                       fmt::format("ACS3-HMAC-SHA256 Credential={},SignedHeaders={},Signature={}", key.id,
                                   post.header_names(), signature));
  return post;
}

}  // namespace weir::providers::alibaba
