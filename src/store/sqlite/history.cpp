#include <mutex>

#include "store/sqlite/records.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::store::sqlite {
namespace {

/// A scope as a parameter: the JSON list of its workspaces, or `null`.
std::string scope_json(const Scope& scope) {
  return manifest::to_json(scope);
}

constexpr std::string_view kInScope = "(?1 = 'null' OR workspace IN (SELECT value FROM json_each(?1)))";

Parameter or_null(const std::optional<std::string>& text) {
  return text ? Parameter(*text) : Parameter(nullptr);
}

std::string_view column_of(CostGrouping by) {
  switch (by) {
    case CostGrouping::Workspace: return "workspace";
    case CostGrouping::User: return "user";
    case CostGrouping::Job: return "job";
    case CostGrouping::NodeGroup: return "node_group";
  }
  std::unreachable();
}

class SqliteHistory final : public History {
 public:
  explicit SqliteHistory(std::string path) : path_(std::move(path)) {}

  Result<std::vector<Job>> finished_jobs(const JobQuery& query) override {
    static const std::string kSql = fmt::format(
        "SELECT jobs.body FROM jobs CROSS JOIN submissions ON id = submission WHERE {} AND finished = 1 AND "
        "(submission, element) >= (?2, ?3) AND (submission, element) <= (?4, ?5) ORDER BY submission, "
        "element LIMIT ?6",
        kInScope);
    return with_connection([&](Database& database) {
      return read_jobs(database, kSql,
                       {scope_json(query.scope), query.first.submission.value, element_of(query.first),
                        query.last.submission.value, element_of(query.last), query.limit});
    });
  }

  Result<std::vector<Job>> finished_leases(const std::string& workspace, std::int64_t limit) override {
    std::vector<Job> leases = WEIR_TRY(with_connection([&](Database& database) {
      return read_jobs(
          database,
          "SELECT jobs.body FROM submissions CROSS JOIN jobs ON submission = id WHERE workspace = ? "
          "AND submissions.body ->> '$.spec.type' = 'lease' AND finished = 1 ORDER BY id DESC LIMIT ?",
          {workspace, limit});
    }));
    std::ranges::reverse(leases);
    return leases;
  }

  Result<std::vector<Node>> gone_nodes(const std::optional<std::string>& name) override {
    return with_connection([&](Database& database) {
      return read_bodies<Node>(
          database, "SELECT body FROM nodes WHERE gone = 1 AND (?1 IS NULL OR name = ?1) ORDER BY id",
          {or_null(name)});
    });
  }

  Result<std::vector<NumberedEvent>> events(const EventQuery& query) override {
    const std::string sql = fmt::format(
        "SELECT number, body FROM events WHERE {} AND number > ?2 AND (?3 IS NULL OR name = ?3) ORDER BY "
        "number {} LIMIT ?4",
        kInScope, query.newest ? "DESC" : "ASC");
    std::vector<NumberedEvent> events;
    WEIR_TRY(with_connection([&](Database& database) {
      return database.run(sql, {scope_json(query.scope), query.after, or_null(query.name), query.limit},
                          [&](const Row& row) -> Result<> {
                            Event event = WEIR_TRY(manifest::from_json<Event>(row.text(1), "a stored event"));
                            events.push_back({.number = row.integer(0), .event = std::move(event)});
                            return {};
                          });
    }));
    if (query.newest) std::ranges::reverse(events);
    return events;
  }

  Result<std::vector<LedgerRow>> ledger_sums(const LedgerQuery& query) override {
    const std::string sql = fmt::format(
        "SELECT expense, basis, sum(amount), currency, node_group, job, user, workspace, sum(gpu_time), "
        "min(period_from), max(period_to) FROM ledger "
        "WHERE {} AND number <= ?2 AND period_from >= ?3 AND period_from < ?4 GROUP BY {}, expense, basis, "
        "currency",
        kInScope, column_of(query.by));
    std::vector<LedgerRow> sums;
    const auto add = [&](const Row& row) -> Result<> {
      const auto expense = WEIR_TRY(parse<Expense>(row.text(0)));
      const auto basis = WEIR_TRY(parse<Basis>(row.text(1)));
      sums.push_back(
          {.period = {.from = Time(Duration(row.integer(9))), .to = Time(Duration(row.integer(10)))},
           .expense = expense,
           .basis = basis,
           .cost = {.amount = Money(row.integer(2)), .currency = std::string(row.text(3))},
           .group = std::string(row.text(4)),
           .job = std::string(row.text(5)),
           .user = std::string(row.text(6)),
           .workspace = std::string(row.text(7)),
           .gpu_time = Duration(row.integer(8))});
      return {};
    };
    WEIR_TRY(with_connection([&](Database& database) {
      return database.run(sql,
                          {scope_json(query.scope), query.mark, milliseconds_of(query.period.from),
                           milliseconds_of(query.period.to)},
                          add);
    }));
    return sums;
  }

 private:
  /// Each caller gets a connection to itself, so a long query holds up no other.
  template <class Query>
  std::invoke_result_t<Query, Database&> with_connection(Query query) {
    Database database = WEIR_TRY(take_connection());
    auto result = query(database);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(database));
    return result;
  }

  Result<Database> take_connection() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return Database::open(path_, Database::Access::ReadOnly);
    Database database = std::move(idle_.back());
    idle_.pop_back();
    return database;
  }

  std::string path_;
  std::mutex mutex_;
  std::vector<Database> idle_;
};

}  // namespace

std::unique_ptr<History> open_history(std::string path) {
  return std::make_unique<SqliteHistory>(std::move(path));
}

}  // namespace weir::store::sqlite
