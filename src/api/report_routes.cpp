#include "api/openapi.hpp"
#include "api/route.hpp"
#include "control/views.hpp"
#include "model/version.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

constexpr std::int64_t kMostEvents = 10'000;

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
    overview.url = call.services.advertised_url;
    overview.user = call.actor();
    if (const auto& outage = call.services.owner.outage())
      overview.attention.insert(overview.attention.begin(), outage->message);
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

Result<> events(Call& call) {
  const auto after = WEIR_TRY(call.parameter<std::int64_t>("after"));
  const auto name = WEIR_TRY(call.parameter<std::string>("name"));
  const std::int64_t limit = WEIR_TRY(call.parameter<std::int64_t>("limit")).value_or(kMostEvents);
  if (limit < 1 || limit > kMostEvents)
    return fail(ErrorCode::Invalid, "the parameter limit must be from 1 to {}", kMostEvents);
  const store::EventQuery query{.after = after.value_or(0),
                                .name = name,
                                .scope = scope_of(call.caller),
                                .limit = limit,
                                .newest = !after};

  return call.offload([query](Call& call) -> Result<> {
    ListOf<EventResource> list;
    for (store::NumberedEvent& each : WEIR_TRY(call.services.history.events(query))) {
      const std::string number = std::to_string(each.number);
      list.items.push_back({.metadata = {.name = number, .uid = "event-" + number, .resource_version = "1"},
                            .spec = std::move(each.event)});
    }
    if (!query.newest && std::ssize(list.items) == query.limit) list.next = list.items.back().metadata.name;
    return call.reply(list);
  });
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
  routes.push_back(
      {.method = "GET",
       .path = native("/events"),
       .gate = Gate::User,
       .summary = "Lists the events of the caller's workspaces, or for an admin all, oldest first.",
       .parameters = {{"after", "Start after this number; 0 is the beginning. Default: give the newest."},
                      {"name", "Only events about the resource with this name."},
                      {"limit", "At most this many, up to 10000."}},
       .response = body_type<ListOf<EventResource>>("EventList"),
       .handle = events});
}

}  // namespace weir::api
