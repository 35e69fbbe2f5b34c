#include "api/router.hpp"

#include "api/route.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

/// What stood for `{name}`, or nothing if the path is not this route's.
std::optional<std::string_view> match(std::string_view pattern, std::span<const std::string> path) {
  std::string_view name;
  for (const std::string& segment : path) {
    if (pattern.empty()) return std::nullopt;
    const std::string_view wanted = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(wanted.size() + 1);
    if (wanted == kRestOfPath) return name;
    if (wanted == "{name}") name = segment;
    if (wanted != segment && !wanted.starts_with('{')) return std::nullopt;
  }
  return pattern.size() <= 1 || pattern.substr(1) == kRestOfPath ? std::optional(name) : std::nullopt;
}

Result<> check_parameters(const Route& route, const net::Query& query) {
  if (route.path.ends_with(kRestOfPath)) return {};
  if (!route.parameters.empty() && route.parameters.front().name == kAnyParameter) return {};
  std::vector<std::string_view> known;
  for (const QueryParameter& parameter : route.parameters) known.push_back(parameter.name);
  for (const auto& [name, value] : query.parameters) {
    const auto parameter = std::ranges::find(route.parameters, name, &QueryParameter::name);
    if (parameter == route.parameters.end()) {
      return fail(ErrorCode::Invalid, "unknown parameter {}; this route takes {}", in_quotes(name),
                  known.empty() ? "none" : join(known, ", "));
    }
    if (query.find(name) != value && !parameter->may_repeat)
      return fail(ErrorCode::Invalid, "the parameter {} is given twice", name);
  }
  return {};
}

Result<> no_route(Call& call) {
  std::vector<std::string_view> methods;
  for (const Route& route : all_routes()) {
    if (match(route.path, call.request.path)) methods.push_back(route.method);
  }
  if (methods.empty())
    return fail(ErrorCode::NotFound, "there is no such route; {}/openapi.json lists them", kPrefix);
  net::Response response =
      net::error_response(fail(ErrorCode::Invalid, "this route takes {}", join(methods, ", ")).error());
  response.status = 405;
  response.headers.add("Allow", join(methods, ", "));
  return call.respond(std::move(response));
}

Result<> route_call(Call& call) {
  const std::string_view method =
      call.request.method == "HEAD" ? std::string_view("GET") : call.request.method;
  const Routes& routes = all_routes();
  const auto route = std::ranges::find_if(routes, [&](const Route& each) {
    return (each.method == method || each.method == kAnyMethod) && match(each.path, call.request.path);
  });

  if (route == routes.end() && seeks_page(call.request)) return show_missing_page(call);

  // Even whether a route exists is told only to a user.
  const Gate gate = route == routes.end() ? Gate::User : route->gate;
  if (route != routes.end()) {
    call.dialect = route->dialect;
    call.passes_hold = route->passes_hold;
  }
  if (gate == Gate::User || gate == Gate::Admin)
    WEIR_TRY(call.log_in(call.request.headers.find("Authorization").value_or(""),
                         call.dialect->authenticate(call)));
  if (gate == Gate::Admin) WEIR_TRY(authorize(call.caller, Right::admin()));
  if (route == routes.end()) return no_route(call);

  WEIR_TRY(check_parameters(*route, call.request.query));
  call.name = match(route->path, call.request.path).value_or("");
  call.is_relief = route->is_relief || method == "DELETE";
  return route->handle(call);
}

}  // namespace

const Routes& all_routes() {
  static const Routes kRoutes = [] {
    Routes routes;
    for (const auto add : {add_job_routes,           add_money_routes,        add_queue_routes,
                           add_log_routes,           add_session_routes,      add_file_routes,
                           add_secret_routes,        add_endpoint_routes,     add_node_routes,
                           add_configuration_routes, add_apply_routes,        add_credential_routes,
                           add_report_routes,        add_event_routes,        add_metrics_routes,
                           add_backup_routes,        add_certificate_routes,  add_bootstrap_routes,
                           add_checkup_routes,       add_foreign_kind_routes, add_browser_login_routes,
                           add_gpu_routes,           add_queue_window_routes, add_wait_routes,
                           add_spending_routes,      add_dashboard_routes,    add_pcs_routes,
                           add_egs_routes,           add_smarter_routes,      add_determined_routes}) {
      add(routes);
    }
    return routes;
  }();
  return kRoutes;
}

void dispatch(const Services& services, net::Request request, net::Responder responder) {
  const auto call = std::make_shared<Call>(services, std::move(request), std::move(responder));
  ++services.meters.requests;
  call->conclude(route_call(*call));
}

}  // namespace weir::api
