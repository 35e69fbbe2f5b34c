#include "api/dialects/determined/conventions.hpp"

#include "control/defaults.hpp"
#include "model/text.hpp"

namespace weir::api::determined {
namespace {

/// Errors are gRPC's, as its gateway to HTTP writes them.
struct Status {
  int http;
  int grpc;
  std::string_view name;
};

Status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::Invalid: return {400, 3, "InvalidArgument"};
    case ErrorCode::Unauthenticated: return {401, 16, "Unauthenticated"};
    case ErrorCode::Forbidden: return {403, 7, "PermissionDenied"};
    case ErrorCode::NotFound: return {404, 5, "NotFound"};
    case ErrorCode::Conflict: return {400, 9, "FailedPrecondition"};
    case ErrorCode::TooLarge: return {429, 8, "ResourceExhausted"};
    case ErrorCode::Unavailable: return {503, 14, "Unavailable"};
    case ErrorCode::Internal: break;
  }
  return {500, 13, "Internal"};
}

net::Response failure(Status status, std::string_view message) {
  const Json error = Json::map({{"code", status.grpc}, {"reason", status.name}, {"error", message}});
  return net::json_response(status.http, Json::map({{"error", error}}).text());
}

constexpr Dialect kDetermined{
    .authenticate = [](const Call& call) { return kNative.authenticate(call); },
    .refuse = [](const Call&,
                 const Error& error) { return failure(status_of(error.code), sentence_of(error)); }};

Result<> absent(Call& call) {
  return call.respond(failure({501, 12, "Unimplemented"},
                              "this is Weir, which has Determined's resource pools, agents, slots, tasks and "
                              "job queues, and no more"));
}

}  // namespace

Result<> reply(Call& call, const Json& body) {
  return call.respond(net::json_response(200, body.text()));
}

Call::Reader then_reply(Json body) {
  return [body = std::move(body)](Call& call, const control::State&) { return reply(call, body); };
}

Result<Page> page_of(const Call& call, std::size_t total, std::int64_t usual) {
  const std::int64_t offset = WEIR_TRY(call.parameter<int>("offset")).value_or(0);
  const std::int64_t asked = WEIR_TRY(call.parameter<int>("limit")).value_or(0);
  const auto count = static_cast<std::int64_t>(total);
  const std::int64_t start = offset < 0 ? count + offset : offset;
  if (start < 0 || start > count)
    return fail_at("offset", "this is out of range for {}", counted(count, "item"));
  // A limit of -1 asks for all, and -2 for the count alone.
  if (asked < -2) return fail_at("limit", "must be at least -2");
  const std::int64_t limit = asked == 0 ? usual : asked;
  const std::int64_t end = limit == 0 || limit == -1 ? count : std::clamp(start + limit, start, count);
  return Page{.start = static_cast<std::size_t>(start),
              .end = static_cast<std::size_t>(end),
              .pagination = Json::map({{"offset", offset},
                                       {"limit", limit},
                                       {"startIndex", start},
                                       {"endIndex", end},
                                       {"total", count}})};
}

Result<bool> is_descending(const Call& call) {
  constexpr auto kOrders = words("ORDER_BY_UNSPECIFIED", "ORDER_BY_ASC", "ORDER_BY_DESC");
  return WEIR_TRY(choose(call.request.query.find("orderBy").value_or(kOrders.front()), kOrders)) == 2;
}

std::int64_t number_of(const Metadata& metadata) {
  return parse_integer(split(metadata.uid, '-').back()).value_or(0);
}

std::string default_pool(const control::State& state, JobClass kind) {
  const JobSpec job{.gpus = {.count = whole_gpus(kind == JobClass::Gpu ? 1 : 0)}};
  const auto pool = control::default_pool(state.configuration, Workspace{}, job);
  return pool ? pool->first : "";
}

std::string container_id(JobId job, std::string_view node) {
  return fmt::format("{}@{}", job, node);
}

Route route(std::string_view method, std::string_view path, Gate gate, Result<> (*handle)(Call&),
            std::vector<QueryParameter> parameters) {
  return {.method = method,
          .path = fmt::format("/api/v1{}", path),
          .gate = gate,
          .parameters = std::move(parameters),
          .handle = handle,
          .dialect = &kDetermined};
}

}  // namespace weir::api::determined

void weir::api::add_determined_routes(Routes& routes) {
  using namespace determined;
  for (const auto add : {add_login_routes, add_pool_routes, add_agent_routes, add_job_queue_routes})
    add(routes);
  routes.push_back(route(kAnyMethod, "/{path}", Gate::User, absent));
}
