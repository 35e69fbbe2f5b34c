#include "engines/kubernetes/client.hpp"

#include "manifest/json.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::engines::kubernetes {
namespace {

constexpr Bytes kLargestReply = mebibytes(128);
constexpr std::string_view kPageSize = "250";
constexpr Duration kRenewalInterval = 1s;

ErrorCode code_of(int status) {
  switch (status) {
    case 400:
    case 413:
    case 422: return ErrorCode::Invalid;
    case 401: return ErrorCode::Unauthenticated;
    case 403: return ErrorCode::Forbidden;
    case 404: return ErrorCode::NotFound;
    case 409: return ErrorCode::Conflict;
    default: return ErrorCode::Internal;
  }
}

Request with_body(std::string method, std::string target, const Json& body,
                  std::string type = "application/json") {
  Request request{.method = std::move(method), .target = std::move(target), .body = body.text()};
  request.headers.add("Content-Type", std::move(type));
  return request;
}

}  // namespace

Failure failure_of(int status, std::string_view body) {
  if (status == 401)
    return fail(ErrorCode::Unauthenticated,
                "the API server rejects Weir's credentials; renew those of the pool's kubeconfig");
  const manifest::Value reply = manifest::read_json("reply", body).value_or(manifest::Value());
  const std::string message = Part(reply)["message"].text();
  if (message.empty())
    return fail(code_of(status), "the API server answered with the HTTP status {}", status);
  return fail(code_of(status), "{}", message);
}

Result<manifest::Value> read_reply(Transfer& transfer) {
  std::string body;
  Transfer::Progress progress;
  while (!progress.end) {
    progress = transfer.wait();
    body += progress.body;
    if (std::cmp_greater(body.size(), kLargestReply.units()))
      return fail(ErrorCode::Internal, "the API server's reply is larger than {}", kLargestReply);
  }
  WEIR_TRY(*progress.end);
  const int status = progress.head.value_or(net::Response{.status = 502}).status;
  if (status >= 300) return failure_of(status, body);
  Result<manifest::Value> reply = manifest::read_json("reply", body);
  if (!reply)
    return fail(ErrorCode::Internal, "the reply is not JSON; is the kubeconfig's server an API server?");
  return reply;
}

Result<> Client::renew() {
  Result<Access> access = credentials_.read(os::now());
  if (!access) return fail(ErrorCode::Unauthenticated, "{}", access.error().message);
  renewed_at_ = os::uptime();
  const std::scoped_lock guard(mutex_);
  access_ = std::make_shared<const Access>(*std::move(access));
  return {};
}

std::shared_ptr<const Access> Client::access() const {
  const std::scoped_lock guard(mutex_);
  return access_;
}

Result<manifest::Value> Client::call(const Request& request) {
  Result<manifest::Value> reply = read_reply(*open(request));
  if (reply || reply.error().code != ErrorCode::Unauthenticated) return reply;
  credentials_.forget();
  WEIR_TRY(renew());
  return read_reply(*open(request));
}

Result<> Client::check() {
  if (!renewed_at_ || os::uptime() >= *renewed_at_ + kRenewalInterval) WEIR_TRY(renew());
  return allowing(ErrorCode::Forbidden, call({.target = "/version"}));
}

Result<manifest::Value> Client::create(Kind kind, const Json& object) {
  return call(with_body("POST", path(kind), object));
}

Result<> Client::replace(Kind kind, std::string_view name, const Json& object) {
  const Result<manifest::Value> made = create(kind, object);
  if (made) return {};
  WEIR_TRY(allowing(ErrorCode::Conflict, made));
  WEIR_TRY(remove(kind, name));
  WEIR_TRY(create(kind, object));
  return {};
}

Result<manifest::Value> Client::get(Kind kind, std::string_view name) {
  return call({.target = path(kind, name)});
}

Result<manifest::Value> Client::patch(Kind kind, std::string_view name, const Json& changes) {
  return call(with_body("PATCH", path(kind, name), changes, "application/strategic-merge-patch+json"));
}

Result<> Client::remove(Kind kind, std::string_view name, const Deletion& deletion) {
  const Json preconditions =
      object({{"uid", unless_empty(deletion.uid)}, {"resourceVersion", unless_empty(deletion.version)}});
  const Json options = object({{"propagationPolicy", "Background"},
                               {"gracePeriodSeconds", deletion.grace_seconds},
                               {"preconditions", preconditions}});
  return allowing(ErrorCode::NotFound, call(with_body("DELETE", path(kind, name), options)));
}

Result<> Client::list(const Selection& selection, const std::function<void(Part)>& each) {
  WEIR_TRY(list_with([&](const std::string& page) { return call({.target = page}); }, selection, each));
  return {};
}

Result<std::string> Client::list_with(const Fetch& fetch, const Selection& selection,
                                      const std::function<void(Part)>& each) const {
  for (std::string next;;) {
    net::Query query;
    query.add("limit", std::string(kPageSize));
    if (!next.empty()) query.add("continue", next);
    const manifest::Value reply = WEIR_TRY(fetch(target(selection, std::move(query))));
    const Part page(reply);
    for (const Part item : page["items"].items()) each(item);
    next = page["metadata"]["continue"].text();
    if (next.empty()) return page["metadata"]["resourceVersion"].text();
  }
}

std::string Client::path(Kind kind, std::string_view name) const {
  return fmt::format("{}{}/{}{}{}", kind.api,
                     kind.is_namespaced ? "/namespaces/" + net::percent_encode(access()->namespace_name) : "",
                     kind.plural, name.empty() ? "" : "/", net::percent_encode(name));
}

std::string Client::target(const Selection& selection, net::Query query) const {
  if (!selection.labels.empty()) query.add("labelSelector", selection.labels);
  if (!selection.fields.empty()) query.add("fieldSelector", selection.fields);
  return path(selection.kind) + query.print();
}

std::unique_ptr<Transfer> Client::open(Request request) {
  if (request.timeout == 0ms) request.timeout = timeout_;
  return carrier_.open(access(), std::move(request));
}

}  // namespace weir::engines::kubernetes
