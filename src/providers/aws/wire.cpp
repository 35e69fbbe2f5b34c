#include "providers/aws/wire.hpp"

#include "auth/sigv4.hpp"
#include "providers/cloud/credential_sources.hpp"
#include "providers/cloud/http.hpp"

namespace weir::providers::aws {
namespace {

using enum Refusal;

/// The status tells little: EC2 reports a lack of capacity with 500, and throttling with 503.
constexpr auto kMeanings = std::to_array<Meaning>({
    // An earlier call with the same token has bought an instance.
    {"Idempotent", std::nullopt},
    {"RequestLimitExceeded", Throttled},
    {"Throttl", Throttled},
    {"RequestResourceCountExceeded", Throttled},
    {"Insufficient", NoCapacity},
    {"UnfulfillableCapacity", NoCapacity},
    {"ReservationCapacityExceeded", NoCapacity},
    {"SpotMaxPriceTooLow", NoCapacity},
    {"UnsupportedOperation", BadConfiguration},
    {"UnsupportedHibernation", BadConfiguration},
    // The zone does not sell the type, or no longer does.
    {"Unsupported", NoCapacity},
    {"LimitExceeded", Quota},
    {"CountExceeded", Quota},
    {"AuthFailure", Denied},
    {"Unauthorized", Denied},
    {"AccessDenied", Denied},
    {"OperationNotPermitted", Denied},
    {"Expired", Denied},
    {"InvalidIdentityToken", Denied},
    {"UnrecognizedClient", Denied},
    {"OptInRequired", Denied},
    {"PendingVerification", Denied},
    {"Blocked", Denied},
    {"RequestTimeout", std::nullopt},
});

struct Service {
  const char* signing_name;
  const char* host_prefix;
  const char* endpoint_variable;
  const char* version;
};
constexpr Service kEc2{"ec2", "ec2", "AWS_ENDPOINT_URL_EC2", "2016-11-15"};
constexpr Service kSts{"sts", "sts", "AWS_ENDPOINT_URL_STS", "2011-06-15"};
constexpr Service kAutoScaling{"autoscaling", "autoscaling", "AWS_ENDPOINT_URL_AUTO_SCALING", "2011-01-01"};
constexpr Service kEks{"eks", "eks", "AWS_ENDPOINT_URL_EKS", "2017-11-01"};
constexpr Service kPricing{"pricing", "api.pricing", "AWS_ENDPOINT_URL_PRICING", "2017-10-15"};

void sign(Post& post, const AccessKey& key, const auth::sigv4::Scope& scope) {
  post.headers["host"] = post.endpoint.authority();
  post.headers["x-amz-date"] = auth::sigv4::timestamp(scope.time);
  put(post.headers, "x-amz-security-token", key.session_token);
  post.headers.emplace("authorization", auth::sigv4::authorization({key.id, key.secret}, scope,
                                                                   post.header_names(), post.digest()));
}

Outcome<HttpReply> post_to(const Service& service, const Site& site, const AccessKey& key, Post post,
                           Deadline deadline) {
  const std::string own_url = fmt::format("https://{}.{}.amazonaws.com{}", service.host_prefix, site.region,
                                          is_in_china(site) ? ".cn" : "");
  post.endpoint = WEIR_TRY(parse_endpoint(
      first_of({site.endpoint, variable(service.endpoint_variable), variable("AWS_ENDPOINT_URL"), own_url})));
  if (!key.id.empty())
    sign(post, key, {.time = os::now(), .region = site.region, .service = service.signing_name});
  return send({.method = post.method,
               .url = post.url(),
               .headers = post.headers,
               .body = post.body,
               .ca_file = variable("AWS_CA_BUNDLE")},
              deadline);
}

Outcome<Document> query(const Service& service, const Site& site, const AccessKey& key, const Action& action,
                        Deadline deadline) {
  Parameters form = action.parameters;
  lay_over(form, {{"Action", action.name}, {"Version", service.version}});
  const Post post{.headers = {{"content-type", std::string(kFormType)}}, .body = form_encoded(form)};
  const HttpReply reply = WEIR_TRY(post_to(service, site, key, post, deadline));
  Document document = Document::from_xml(reply.body);
  if (reply.is_ok() && document.key() == action.name + "Response") return document;
  const Document error = document["Errors"] ? document["Errors"]["Error"] : document["Error"];
  return Failed(without_secrets(fault_of(reply.status, error["Code"].text(), error["Message"].text()),
                                {key.secret, key.session_token, value_of(form, "WebIdentityToken")}));
}

}  // namespace

Fault fault_of(int status, std::string code, std::string_view message) {
  return vendor_fault(status, std::move(code), message, kMeanings);
}

Outcome<Document> call_ec2(const Site& site, const AccessKey& key, const Action& action, Deadline deadline) {
  return query(kEc2, site, key, action, deadline);
}

Outcome<Document> call_sts(const Site& site, const AccessKey& key, const Action& action, Deadline deadline) {
  return WEIR_TRY(query(kSts, site, key, action, deadline))[action.name + "Result"];
}

Outcome<Document> call_auto_scaling(const Site& site, const AccessKey& key, const Action& action,
                                    Deadline deadline) {
  return WEIR_TRY(query(kAutoScaling, site, key, action, deadline))[action.name + "Result"];
}

Outcome<Document> call_eks(const Site& site, const AccessKey& key, RestCall call, Deadline deadline) {
  Post post{.body = std::move(call.body), .method = std::move(call.method), .path = std::move(call.path)};
  if (!post.body.empty()) post.headers["content-type"] = "application/json";
  const HttpReply reply = WEIR_TRY(post_to(kEks, site, key, std::move(post), deadline));
  Document document = Document::from_json(reply.body);
  if (reply.is_ok() && document) return document;
  const std::string type = first_of({value_of(reply.headers, "x-amzn-errortype"), document["__type"].text()});
  const std::string message = first_of({document["message"].text(), document["Message"].text()});
  return Failed(without_secrets(fault_of(reply.status, type.substr(0, type.find(':')), message),
                                {key.secret, key.session_token}));
}

Outcome<Document> get_products(const Site& site, const AccessKey& key, std::string json, Deadline deadline) {
  // One region serves the prices of all.
  Site served_from = site;
  served_from.region = is_in_china(site) ? "cn-northwest-1" : "us-east-1";
  const Post post{.headers = {{"content-type", "application/x-amz-json-1.1"},
                              {"x-amz-target", "AWSPriceListService.GetProducts"}},
                  .body = std::move(json)};
  const HttpReply reply = WEIR_TRY(post_to(kPricing, served_from, key, post, deadline));
  Document document = Document::from_json(reply.body);
  if (reply.is_ok() && document) return document;
  const std::string message = first_of({document["message"].text(), document["Message"].text()});
  return Failed(without_secrets(fault_of(reply.status, document["__type"].text(), message),
                                {key.secret, key.session_token}));
}

}  // namespace weir::providers::aws
