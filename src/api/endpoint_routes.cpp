#include "api/endpoints.hpp"
#include "api/route.hpp"
#include "control/lookup.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

constexpr std::string_view kEndpoint = "/services/{name}/endpoint";

/// What follows the endpoint's own path, as the client wrote it.
std::string inner_target(std::string_view target) {
  const std::size_t query = std::min(target.find('?'), target.size());
  std::string_view path = target.substr(0, query);
  for (auto segments = std::ranges::count(native(kEndpoint), '/'); segments > 0; --segments)
    path.remove_prefix(std::min(path.find('/', path.find_first_not_of('/')), path.size()));
  return fmt::format("{}{}", path.empty() ? "/" : path, target.substr(query));
}

/// The replica's owner must not learn the caller's key.
net::ClientRequest for_replica(const Call& call) {
  constexpr auto kDropped =
      words("authorization", "proxy-authorization", "cookie", "host", "connection", "keep-alive", "upgrade",
            "te", "expect", "content-length", "transfer-encoding", "weir-user", "weir-csrf-token");
  const net::Request& request = call.request;
  net::ClientRequest inner{
      .method = request.method, .target = inner_target(request.target), .body = request.body};
  for (const auto& [name, value] : request.headers.fields) {
    if (std::ranges::count(kDropped, lower(name)) == 0) inner.headers.add(name, value);
  }
  inner.headers.add("Connection", "close");
  inner.headers.add("Weir-User", call.actor());
  return inner;
}

Result<> pass_on(Call& call) {
  return call.read(
      [request = for_replica(call)](Call& call, const control::State& state) mutable -> Result<> {
        const Service& service = *WEIR_TRY(control::find_named(state.configuration.services, call.name));
        WEIR_TRY(authorize(call.caller, Right::view(service.spec.workspace)));
        std::vector<control::Backend> backends = control::backends_of(state, service);
        if (backends.empty())
          return fail(ErrorCode::Unavailable,
                      "service {0} has no ready replica; `weir get service {0}` says why", call.name);
        call.services.endpoints.forward(std::move(backends), std::move(request), call.take_responder());
        return {};
      });
}

}  // namespace

void add_endpoint_routes(Routes& routes) {
  for (const std::string_view method : {"GET", "POST", "PUT", "PATCH", "DELETE"}) {
    routes.push_back(
        {.method = method,
         .path = fmt::format("{}/{}", native(kEndpoint), kRestOfPath),
         .gate = Gate::User,
         .summary = "Passes the request to a ready replica, and streams its answer, for a member of the "
                    "service's workspace. The path may have slashes and a query.",
         .handle = pass_on});
  }
}

}  // namespace weir::api
