#include "api/dialects/egs/envelope.hpp"

#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api::egs {
namespace {

net::Response failure(int code, std::string_view status, std::string_view message) {
  const Json error = Json::map({{"errorKey", status}, {"message", message}, {"data", ""}});
  return net::json_response(
      code,
      Json::map({{"statusCode", code}, {"status", status}, {"message", message}, {"error", error}}).text());
}

/// In the client's words, where it is about a field that EGS calls otherwise.
Error translated(Error error) {
  const ByName<std::string_view> fields{
      {"spec.gpus.count", "numberOfGPUs"},  {"spec.gpus.model", "gpuShape"},
      {"spec.gpus.memory", "memoryPerGpu"}, {"spec.nodes", "numberOfGPUNodes"},
      {"spec.pool", "clusterName"},         {"spec.priority", "priority"},
      {"spec.timeLimit", "exitDuration"}};
  if (const auto found = fields.find(error.field); found != fields.end()) {
    error.message = replaced(error.message, error.field, found->second);
    error.field = found->second;
  }
  return error;
}

net::Response refuse(const Call& /*call*/, const Error& error) {
  const int code = error.code == ErrorCode::Invalid ? 422 : net::error_response(error).status;
  return failure(code, error.code == ErrorCode::Unauthenticated ? "UNAUTHENTICATED" : "UNKNOWN",
                 sentence_of(translated(error)));
}

constexpr Dialect kEgs{.authenticate = [](const Call& call) { return kNative.authenticate(call); },
                       .refuse = refuse};

struct KeyExchange {
  std::string key;

  static void describe(auto& field) { field("apiKey", &KeyExchange::key, "", Use::Required); }
};

/// The SDK does this before every call. The token is the key itself, so nothing piles up, and revoking the
/// key ends both at once.
Result<> exchange_key(Call& call) {
  const Result<KeyExchange> request = body_of<KeyExchange>(call);
  if (!request || request->key.empty())
    return call.respond(failure(400, "UNHANDLED_REQUEST_ERROR", "send a key of Weir's as apiKey"));
  const auto directory = call.services.owner.directory();
  const auto prove = [&]() -> Result<Caller> {
    const Credential& key = *WEIR_TRY(find_key(*directory, request->key));
    // The SDK goes by these very words.
    if (key.is_expired(os::now())) return fail(ErrorCode::Unauthenticated, "Api Key has expired");
    return caller_with(directory->users, key, os::now());
  };
  WEIR_TRY(call.log_in(request->key, prove()));
  return reply(call, Json::map({{"token", trim(request->key)}}));
}

Result<> absent(Call& call) {
  return call.respond(failure(
      501, "UNKNOWN", "Weir has no kubeconfigs or inference endpoints; use `weir shell` and services"));
}

}  // namespace

Result<> reply(Call& call, const Json& data) {
  return call.respond(net::json_response(
      200,
      Json::map({{"statusCode", 200}, {"status", "OK"}, {"message", "Success"}, {"data", data}}).text()));
}

Call::Reader then_reply(Json data) {
  return [data = std::move(data)](Call& call, const control::State&) { return reply(call, data); };
}

std::string timestamp(std::optional<Time> time) {
  const std::string text = time ? to_text(*time) : "";
  return time ? text.substr(0, text.find('.')) + 'Z' : "";
}

std::string go_duration(Duration length) {
  const std::int64_t seconds = std::chrono::ceil<std::chrono::seconds>(length).count();
  if (seconds < 60) return fmt::format("{}s", seconds);
  const std::string hours = seconds < 3600 ? "" : fmt::format("{}h", seconds / 3600);
  return fmt::format("{}{}m{}s", hours, seconds / 60 % 60, seconds % 60);
}

Route route(std::string_view method, std::string_view path, Gate gate, Result<> (*handle)(Call&),
            std::vector<QueryParameter> parameters) {
  return {.method = method,
          .path = fmt::format("/api/v1{}", path),
          .gate = gate,
          .parameters = std::move(parameters),
          .handle = handle,
          .dialect = &kEgs};
}

}  // namespace weir::api::egs

void weir::api::add_egs_routes(Routes& routes) {
  using namespace egs;
  routes.push_back(route("POST", "/auth", Gate::Public, exchange_key));
  routes.push_back(route("POST", "/slice-workspace/kube-config", Gate::User, absent));
  routes.push_back(route(kAnyMethod, "/inference-endpoint/{path}", Gate::User, absent));
  for (const auto add : {add_template_routes, add_binding_routes, add_request_routes, add_inventory_routes,
                         add_workspace_routes, add_key_routes})
    add(routes);
}
