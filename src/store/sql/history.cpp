#include "model/text.hpp"
#include "store/sql/records.hpp"
#include "store/sql/sql.hpp"

namespace weir::store::sql {
namespace {

/// A WHERE clause that is put together from what a query has set. The values must outlive it.
struct Filter {
  std::string sql = "1 = 1";
  Values values;

  void add(std::string_view condition, const Values& its_values) {
    sql.append(" AND ").append(condition);
    values.insert(values.end(), its_values.begin(), its_values.end());
  }
  void add_if_set(std::string_view condition, const std::optional<std::string>& text) {
    if (text) add(condition, {*text});
  }
  void add_if_set(std::string_view condition, std::optional<Time> time) {
    if (time) add(condition, {milliseconds_of(*time)});
  }
};

Filter within_scope(const Scope& scope) {
  Filter filter;
  if (!scope) return filter;
  filter.add(scope->empty() ? "1 = 0" : fmt::format("workspace IN ({})", placeholders(scope->size())),
             Values(scope->begin(), scope->end()));
  return filter;
}

std::string pattern_for(std::string_view text) {
  return '%' + replaced(replaced(replaced(text, "!", "!!"), "%", "!%"), "_", "!_") + '%';
}

std::string_view column_of(CostGrouping by) {
  switch (by) {
    case CostGrouping::Workspace: return "workspace";
    case CostGrouping::User: return R"("user")";
    case CostGrouping::Job: return "job";
    case CostGrouping::NodeGroup: return "node_group";
  }
  std::unreachable();
}

NumberedEvent event_in(const Row& row) {
  return {.number = row.integer(0),
          .event = {.time = Time(Duration(row.integer(1))),
                    .actor = std::string(row.text(2)),
                    .action = std::string(row.text(3)),
                    .kind = std::string(row.text(4)),
                    .name = std::string(row.text(5)),
                    .workspace = std::string(row.text(6)),
                    .message = std::string(row.text(7))}};
}

Result<LedgerRow> sum_in(const Row& row) {
  const auto expense = WEIR_TRY(parse<Expense>(row.text(0)));
  const auto basis = WEIR_TRY(parse<Basis>(row.text(1)));
  return LedgerRow{.period = {.from = Time(Duration(row.integer(9))), .to = Time(Duration(row.integer(10)))},
                   .expense = expense,
                   .basis = basis,
                   .cost = {.amount = Money(row.integer(2)), .currency = std::string(row.text(3))},
                   .group = std::string(row.text(4)),
                   .job = std::string(row.text(5)),
                   .user = std::string(row.text(6)),
                   .workspace = std::string(row.text(7)),
                   .gpu_time = Duration(row.integer(8))};
}

class SqlHistory final : public History {
 public:
  explicit SqlHistory(ConnectionPool::Connect connect) : pool_(std::move(connect)) {}

  Result<std::vector<Job>> finished_jobs(const JobQuery& query) override {
    Filter filter = within_scope(query.scope);
    filter.add("(submission, element) >= (?, ?)", {query.first.submission.value, element_of(query.first)});
    filter.add("(submission, element) <= (?, ?)", {query.last.submission.value, element_of(query.last)});
    filter.values.emplace_back(query.limit);
    return jobs(
        fmt::format(
            "SELECT jobs.body FROM jobs CROSS JOIN submissions WHERE id = submission AND finished = 1 "
            "AND {} ORDER BY submission, element LIMIT ?",
            filter.sql),
        filter.values);
  }

  Result<std::vector<Job>> finished_leases(const std::string& workspace, std::int64_t limit) override {
    std::vector<Job> leases = WEIR_TRY(
        jobs("SELECT jobs.body FROM submissions CROSS JOIN jobs WHERE submission = id AND workspace = ? "
             "AND is_lease = 1 AND finished = 1 ORDER BY id DESC LIMIT ?",
             {workspace, limit}));
    std::ranges::reverse(leases);
    return leases;
  }

  Result<std::vector<SubmissionId>> submissions_with_files(Time finished_before,
                                                           std::int64_t limit) override {
    std::vector<SubmissionId> ids;
    WEIR_TRY(for_each_row("SELECT id FROM submissions WHERE has_files = 1 AND finished_at < ? LIMIT ?",
                          {milliseconds_of(finished_before), limit}, [&](const Row& row) -> Result<> {
                            ids.push_back({row.integer(0)});
                            return {};
                          }));
    return ids;
  }

  Result<std::vector<Node>> gone_nodes(const std::optional<std::string>& name) override {
    Filter filter;
    filter.add_if_set("name = ?", name);
    return pool_.use([&](Connection& connection) {
      return read_bodies<Node>(
          connection, fmt::format("SELECT body FROM nodes WHERE gone = 1 AND {} ORDER BY id", filter.sql),
          filter.values);
    });
  }

  Result<std::vector<NumberedEvent>> events(const EventQuery& query) override {
    const std::optional<std::string> pattern =
        query.text ? std::optional(pattern_for(*query.text)) : std::nullopt;
    Filter filter = within_scope(query.scope);
    filter.add("number > ?", {query.after});
    filter.add_if_set("name = ?", query.name);
    filter.add_if_set("actor = ?", query.actor);
    filter.add_if_set("action = ?", query.action);
    filter.add_if_set("lower(kind) = lower(?)", query.kind);
    filter.add_if_set("time >= ?", query.since);
    filter.add_if_set("time < ?", query.until);
    filter.add_if_set("lower(name || ' ' || message) LIKE lower(?) ESCAPE '!'", pattern);
    filter.values.emplace_back(query.limit);
    std::vector<NumberedEvent> events;
    WEIR_TRY(for_each_row(
        fmt::format("SELECT number, time, actor, action, kind, name, workspace, message FROM events "
                    "WHERE {} ORDER BY number {} LIMIT ?",
                    filter.sql, query.newest ? "DESC" : "ASC"),
        filter.values, [&](const Row& row) -> Result<> {
          events.push_back(event_in(row));
          return {};
        }));
    if (query.newest) std::ranges::reverse(events);
    return events;
  }

  Result<std::vector<LedgerRow>> ledger_sums(const LedgerQuery& query) override {
    Filter filter = within_scope(query.scope);
    filter.add("number <= ? AND period_from >= ? AND period_from < ?",
               {query.mark, milliseconds_of(query.period.from), milliseconds_of(query.period.to)});
    std::vector<LedgerRow> sums;
    WEIR_TRY(for_each_row(
        fmt::format(
            R"(SELECT expense, basis, CAST(sum(amount) AS BIGINT), currency, min(node_group), min(job), min("user"), )"
            "min(workspace), CAST(sum(gpu_time) AS BIGINT), min(period_from), max(period_to) FROM ledger "
            "WHERE {} GROUP BY {}, expense, basis, currency",
            filter.sql, column_of(query.by)),
        filter.values, [&](const Row& row) -> Result<> {
          sums.push_back(WEIR_TRY(sum_in(row)));
          return {};
        }));
    return sums;
  }

 private:
  Result<> for_each_row(std::string_view sql, const Values& parameters, const Connection::OnRow& on_row) {
    return pool_.use([&](Connection& connection) { return connection.query(sql, parameters, on_row); });
  }

  /// As of one moment, or a job's submission could be forgotten between the two.
  Result<std::vector<Job>> jobs(std::string_view sql, const Values& parameters) {
    std::vector<Job> found;
    WEIR_TRY(pool_.use([&](Connection& connection) {
      return connection.transaction(Connection::Intent::Read, [&]() -> Result<> {
        found = WEIR_TRY(read_jobs(connection, sql, parameters));
        return {};
      });
    }));
    return found;
  }

  ConnectionPool pool_;
};

}  // namespace

std::unique_ptr<History> open_history(ConnectionPool::Connect connect) {
  return std::make_unique<SqlHistory>(std::move(connect));
}

}  // namespace weir::store::sql
