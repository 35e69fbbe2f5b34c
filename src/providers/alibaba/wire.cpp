#include "providers/alibaba/wire.hpp"

#include "auth/crypto.hpp"
#include "providers/alibaba/signature.hpp"
#include "providers/cloud/credential_sources.hpp"
#include "providers/cloud/http.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers::alibaba {
namespace {

using enum Refusal;

constexpr std::size_t kNonceBytes = 16;

/// The status tells little: 403 stands for a lack of stock, of quota and of rights, and for many a mistake.
constexpr auto kMeanings = std::to_array<Meaning>({
    // An earlier copy of the request has had an effect, or is having one.
    {"Idempoten", std::nullopt},
    {"LastTokenProcessing", std::nullopt},
    {"SignatureNonceUsed", std::nullopt},
    {"InternalError", std::nullopt},
    {"UnknownError", std::nullopt},
    {"Throttling", Throttled},
    {"IncorrectInstanceStatus", Throttled},
    {"NoStock", NoCapacity},
    {"NotOnSale", NoCapacity},
    {"LackResource", NoCapacity},
    {"ZoneNot", NoCapacity},
    {"Zone.NotOpen", NoCapacity},
    {"LowerThanPublicPrice", NoCapacity},
    {"IpNotEnough", NoCapacity},
    {"QuotaExceed", Quota},
    {"LimitExceed", Quota},
    {"InvalidAccessKey", Denied},
    {"SecurityToken", Denied},
    {"Signature", Denied},
    {"InvalidTimeStamp", Denied},
    {"Forbidden", Denied},
    {"NoPermission", Denied},
    {"AuthenticationFail", Denied},
    {"Arrearage", Denied},
    {"NotEnoughBalance", Denied},
    {"Invalid", BadConfiguration},
});

Post unsigned_post(const Site& site, const Action& action) {
  Post post{
      .query = action.parameters,
      .headers = {{"x-acs-action", action.name}, {"x-acs-version", std::string(action.service.version)}}};
  post.query["RegionId"] = site.region;
  // How an empty parameter is signed is not documented.
  std::erase_if(post.query, [](const auto& parameter) { return parameter.second.empty(); });
  return post;
}

/// Without a signature there are no x-acs headers to say what is asked. The proof goes in the body.
Post anonymous_post(const Action& action) {
  return {.query = {{"Action", action.name},
                    {"Version", std::string(action.service.version)},
                    {"Format", "JSON"},
                    {"Timestamp", timestamp(os::now())}},
          .body = form_encoded(action.parameters)};
}

}  // namespace

Outcome<Document> post_action(const Site& site, const AccessKey& key, const Action& action,
                              Deadline deadline) {
  Post post = key.id.empty() ? anonymous_post(action) : unsigned_post(site, action);
  post.endpoint = WEIR_TRY(parse_endpoint(first_of(
      {site.endpoint, fmt::format("https://{}.{}.aliyuncs.com", action.service.host_prefix, site.region)})));
  post.headers["content-type"] = kFormType;
  if (!key.id.empty()) post = signed_with(std::move(post), key, os::now(), auth::random_hex(kNonceBytes));
  post.headers["accept"] = "application/json";

  const HttpReply reply = WEIR_TRY(
      send({.method = "POST", .url = post.url(), .headers = post.headers, .body = post.body}, deadline));
  Document document = Document::from_json(reply.body);
  if (reply.is_ok() && document["RequestId"] && !document["Code"]) return document;
  Fault fault = vendor_fault(reply.status, document["Code"].text(), document["Message"].text(), kMeanings);
  if (reply.status >= 500) fault.refusal.reset();
  return Failed(without_secrets(std::move(fault),
                                {key.secret, key.session_token, value_of(action.parameters, "OIDCToken")}));
}

}  // namespace weir::providers::alibaba
