#include "providers/gcp/api.hpp"

#include "providers/cloud/credential_sources.hpp"
#include "providers/cloud/http.hpp"

namespace weir::providers::gcp {
namespace {

using enum Refusal;

/// The status tells little: a quota and throttling are both 403, and a lack of capacity is 503.
constexpr auto kMeanings = std::to_array<Meaning>({
    {"RESOURCE_POOL_EXHAUSTED", NoCapacity},
    {"resourcePoolExhausted", NoCapacity},
    {"STOCKOUT", NoCapacity},
    {"IP_SPACE_EXHAUSTED", NoCapacity},
    {"ateLimitExceeded", Throttled},
    {"RATE_LIMIT_EXCEEDED", Throttled},
    {"RATE_EXCEEDED", Throttled},
    {"quotaExceeded", Quota},
    {"QUOTA_EXCEEDED", Quota},
    {"SERVICE_ACCOUNT_ACCESS_DENIED", Denied},
    {"resourceNotReady", Throttled},
    {"CONDITION_NOT_MET", BadConfiguration},
    {"conditionNotMet", BadConfiguration},
});

}  // namespace

Fault fault_of(int status, std::string code, std::string_view message) {
  return vendor_fault(status, std::move(code), message, kMeanings);
}

std::string Api::in_project(std::string_view path) const {
  return fmt::format("compute/v1/projects/{}/{}", project(), path);
}

Outcome<AccessToken> Api::token(Deadline deadline) {
  return token_.get(deadline, [this](Deadline by) { return fetch_token(site_, by); });
}

Outcome<Document> Api::call(const Call& call, Deadline deadline) {
  const AccessToken access = WEIR_TRY(token(deadline));
  const net::Url root = WEIR_TRY(
      parse_endpoint(first_of({site_.endpoint, fmt::format("https://{}.googleapis.com", call.service)})));
  HttpRequest request{
      .method = call.method,
      .url = fmt::format("{}/{}{}{}", root.print(), call.path, call.query.empty() ? "" : "?",
                         form_encoded(call.query)),
      .headers = {{"authorization", "Bearer " + access.secret}, {"content-type", "application/json"}},
      .body = call.json};
  put(request.headers, "x-goog-user-project", access.quota_project);

  const HttpReply reply = WEIR_TRY(send(request, deadline));
  Document document = Document::from_json(reply.body);
  if (reply.is_ok() && document) return document;
  if (reply.status == 401) token_.forget();
  const Document error = document["error"];
  const std::string code = first_of({error["errors"].first()["reason"].text(), error["status"].text()});
  return Failed(without_secrets(fault_of(reply.status, code, error["message"].text()), {access.secret}));
}

Outcome<std::vector<Document>> Api::pages(Call call, Deadline deadline) {
  std::vector<Document> pages;
  do {
    pages.push_back(WEIR_TRY(this->call(call, deadline)));
    // A list with nothing in it has no member for its items, but it still says what it is.
    if (!pages.back()["kind"].text().ends_with("List")) return unknown("the reply is not a list");
    call.query["pageToken"] = pages.back()["nextPageToken"].text();
  } while (!call.query["pageToken"].empty());
  return pages;
}

Outcome<std::vector<Document>> Api::items(Call call, Deadline deadline) {
  std::vector<Document> items;
  for (const Document& page : WEIR_TRY(pages(std::move(call), deadline)))
    std::ranges::move(page["items"].children(), std::back_inserter(items));
  return items;
}

}  // namespace weir::providers::gcp
