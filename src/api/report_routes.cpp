#include "api/openapi.hpp"
#include "api/route.hpp"
#include "control/overview.hpp"
#include "control/views.hpp"
#include "model/version.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

Result<> health(Call& call) {
  return call.respond(net::json_response(200, R"({"status":"ok"})"));
}

Result<> info(Call& call) {
  return call.reply(ServerInfo{.version = std::string(version())});
}

Result<> openapi(Call& call) {
  static const std::string kDocument = openapi_document(all_routes());
  return call.respond(net::json_response(200, kDocument));
}

Result<> status(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    Overview overview = control::overview(state);
    overview.version = version();
    overview.url = call.services.all_urls;
    overview.user = call.actor();
    if (const Duration ahead = state.now - os::now(); ahead > 1min) {
      overview.attention.push_back(fmt::format(
          "the server's clock has been set back, and Weir's time never is, so it is {} ahead", ahead));
    }
    return call.reply(overview);
  });
}

Result<std::vector<LedgerRow>> rows_for(const Call& call, const store::LedgerQuery& query,
                                        std::span<const LedgerRow> open_rows) {
  std::vector<LedgerRow> rows = WEIR_TRY(call.services.history.ledger_sums(query));
  for (const LedgerRow& row : open_rows) {
    if (query.period.contains(row.period.from) && may(call.caller, Right::view(row.workspace)))
      rows.push_back(row);
  }
  return rows;
}

Result<std::vector<CostTotal>> forecast_month(const Call& call, store::LedgerQuery query,
                                              std::span<const LedgerRow> open_rows, Time now) {
  const Period month = period_around(now, BudgetPeriod::Month);
  query.by = CostGrouping::NodeGroup;
  query.period = month;
  const std::vector<LedgerRow> so_far = WEIR_TRY(rows_for(call, query, open_rows));
  // A row counts where it starts, and none spans a midnight.
  query.period = {.from = period_around(now - kForecastBasis, BudgetPeriod::Day).to};
  return forecast(so_far, WEIR_TRY(rows_for(call, query, open_rows)), {.from = now, .to = month.to});
}

Result<> reply_with_cost(Call& call, const store::LedgerQuery& query, std::span<const LedgerRow> open_rows,
                         Time now) {
  CostReport report = summarise(WEIR_TRY(rows_for(call, query, open_rows)), query.by);
  report.month = call.request.query.find("month");
  if (query.period.contains(now)) report.forecast = WEIR_TRY(forecast_month(call, query, open_rows, now));
  return call.reply(report);
}

/// The open rows and the ledger's mark are of one moment, so nothing is counted twice or not at all.
Result<> take_open_rows(Call& call, store::LedgerQuery query, const control::State& state,
                        store::Store& store) {
  query.mark = WEIR_TRY(store.ledger_mark());
  return call.offload([query, open_rows = control::open_ledger_rows(state), now = state.now](Call& call) {
    return reply_with_cost(call, query, open_rows, now);
  });
}

Result<> cost(Call& call) {
  const auto month = call.request.query.find("month");
  store::LedgerQuery query{.scope = scope_of(call.caller)};
  if (month) query.period = WEIR_TRY(parse_month(*month));
  query.by = WEIR_TRY(call.parameter<CostGrouping>("by")).value_or(CostGrouping::Workspace);

  call.services.owner.read([query, asking = call.shared_from_this()](
                               const Result<const control::State*>& state, store::Store& store) {
    asking->conclude(state ? take_open_rows(*asking, query, **state, store) : Failure(state.error()));
  });
  return {};
}

}  // namespace

void add_report_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = "/healthz",
                    .gate = Gate::Public,
                    .summary = "Answers 200 once the server serves.",
                    .handle = health});
  routes.push_back({.method = "GET",
                    .path = "/info",
                    .gate = Gate::Public,
                    .summary = "Gives the server's version.",
                    .response = body_type<ServerInfo>("Info"),
                    .handle = info});
  routes.push_back({.method = "GET",
                    .path = native("/openapi.json"),
                    .gate = Gate::User,
                    .summary = "Gives this document.",
                    .handle = openapi});
  routes.push_back({.method = "GET",
                    .path = native("/status"),
                    .gate = Gate::User,
                    .summary = "Sums up nodes, jobs and what needs attention.",
                    .response = body_type<Overview>("Status"),
                    .handle = status});
  routes.push_back({.method = "GET",
                    .path = native("/cost"),
                    .gate = Gate::User,
                    .summary = "Adds up the cost of the caller's workspaces to this moment. Admins also see "
                               "the overhead that no workspace bears.",
                    .parameters = {{"by", "workspace (the default), user, job or nodegroup."},
                                   {"month", "A UTC month, such as 2026-11. Default: all time."}},
                    .response = body_type<CostReport>("CostReport"),
                    .handle = cost});
}

}  // namespace weir::api
