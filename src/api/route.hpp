#pragma once

#include "api/call.hpp"
#include "manifest/schema.hpp"

namespace weir::api {

inline constexpr std::string_view kPrefix = "/weir/v1";

/// As the last segment of a route, it stands for any further path and query.
inline constexpr std::string_view kRestOfPath = "{path}";

inline constexpr std::string_view kAnyMethod = "*";
/// As a route's first parameter, it lets any query through.
inline constexpr std::string_view kAnyParameter = "*";

/// Who gets as far as the handler. What depends on the resource, the handler asks `authorize`.
enum class Gate : std::uint8_t {
  Public,
  User,
  Admin,
  /// The gateway checks a node's credential instead of a user's key.
  Agent,
  /// The handler checks the join token of a launch or, for a job's files, its node's credential.
  Launch,
};

/// A body's type, under its name in the OpenAPI document.
struct BodyType {
  std::string name;
  manifest::Schema (*schema)();
};

template <class T>
BodyType body_type(std::string name) {
  return {.name = std::move(name), .schema = &manifest::schema_of<T>};
}

struct QueryParameter {
  std::string_view name;
  std::string_view doc;
  bool may_repeat = false;
};

/// All there is to know of a route. Dispatch and the OpenAPI document both come from this.
struct Route {
  std::string_view method;
  /// A segment in braces stands for any. The call is told what stood for `{name}`.
  std::string path;
  Gate gate = Gate::Admin;
  std::string summary;
  /// Any other is refused.
  std::vector<QueryParameter> parameters;
  std::optional<BodyType> request;
  /// Nothing if the reply is not JSON.
  std::optional<BodyType> response;
  /// Whether it may answer 201 as well as 200.
  bool creates = false;
  /// Whether it stops work or spending, and so is served while the disk is nearly full. Every DELETE is.
  bool is_relief = false;
  /// Whether all users are served while a restore is held, and not only admins.
  bool passes_hold = false;
  Result<> (*handle)(Call&) = nullptr;
  /// The document has only the native routes.
  const Dialect* dialect = &kNative;
};

using Routes = std::vector<Route>;

inline std::string native(std::string_view path) {
  return fmt::format("{}{}", kPrefix, path);
}

/// The URL that leads to a service's replicas.
inline std::string endpoint_of(const Call& call, std::string_view service) {
  return call.services.advertised_url + native(fmt::format("/services/{}/endpoint", service));
}

void add_job_routes(Routes& routes);
void add_queue_routes(Routes& routes);
void add_log_routes(Routes& routes);
void add_session_routes(Routes& routes);
void add_file_routes(Routes& routes);
void add_secret_routes(Routes& routes);
void add_endpoint_routes(Routes& routes);
void add_node_routes(Routes& routes);
void add_configuration_routes(Routes& routes);
void add_money_routes(Routes& routes);
void add_apply_routes(Routes& routes);
void add_credential_routes(Routes& routes);
void add_report_routes(Routes& routes);
void add_event_routes(Routes& routes);
void add_metrics_routes(Routes& routes);
void add_backup_routes(Routes& routes);
void add_certificate_routes(Routes& routes);
void add_bootstrap_routes(Routes& routes);
void add_checkup_routes(Routes& routes);
void add_foreign_kind_routes(Routes& routes);
void add_browser_login_routes(Routes& routes);
void add_gpu_routes(Routes& routes);
void add_queue_window_routes(Routes& routes);
void add_wait_routes(Routes& routes);
void add_spending_routes(Routes& routes);
void add_dashboard_routes(Routes& routes);

void add_pcs_routes(Routes& routes);
void add_egs_routes(Routes& routes);
void add_smarter_routes(Routes& routes);
/// These end with one for whatever else lies under /api/v1.
void add_determined_routes(Routes& routes);

const Routes& all_routes();

/// Whether a request that has no route is a browser's, for an address that someone has mistyped.
bool seeks_page(const net::Request& request);
/// The dashboard, which says that it has no such page.
Result<> show_missing_page(Call& call);

}  // namespace weir::api
