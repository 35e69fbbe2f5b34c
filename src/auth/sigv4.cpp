#include "auth/sigv4.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::auth::sigv4 {

std::string timestamp(Time time) {
  std::string text = to_text(time);
  std::erase_if(text, [](char letter) { return letter == '-' || letter == ':'; });
  return text.substr(0, text.find_first_of(".Z")) + 'Z';
}

std::string authorization(const Key& key, const Scope& scope, std::string_view header_names,
                          std::string_view request_digest) {
  const std::string time = timestamp(scope.time);
  const std::vector<std::string> steps{time.substr(0, time.find('T')), scope.region, scope.service,
                                       "aws4_request"};
  std::string signing_key = "AWS4" + key.secret;
  for (const std::string& step : steps) signing_key = hmac_sha256(signing_key, step);
  const std::string path = join(steps, "/");
  return fmt::format(
      "AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", key.id, path, header_names,
      hmac_sha256_hex(signing_key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, path, request_digest)));
}

}  // namespace weir::auth::sigv4
