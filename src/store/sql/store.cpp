#include "store/sql/records.hpp"
#include "store/sql/sql.hpp"

namespace weir::store::sql {
namespace {

using manifest::to_json;

constexpr std::string_view kCredentialKind = "Credential";
constexpr std::string_view kUsageKind = "Usage";
constexpr std::string_view kSpendingKind = "Spending";
constexpr std::string_view kRentingKind = "Renting";
constexpr std::string_view kRestorationKind = "Restoration";
constexpr std::string_view kBudgetAlertKind = "BudgetAlert";

/// Of each kind, so that one round of forgetting holds up commits only for a moment.
constexpr std::int64_t kMostForgotten = 500;

class SqlStore final : public Store {
 public:
  SqlStore(std::unique_ptr<Connection> connection, std::int64_t epoch)
      : connection_(std::move(connection)), epoch_(epoch) {}

  Result<Snapshot> load() override {
    Snapshot snapshot{.epoch = epoch_};
    // A commit whose answer was lost may still be under way.
    const std::string sql =
        fmt::format("SELECT id, counters FROM installation {}", connection_->locking_clause());
    WEIR_TRY(connection_->query(sql, {}, [&](const Row& row) -> Result<> {
      snapshot.installation = row.text(0);
      snapshot.counters = WEIR_TRY(manifest::from_json<Counters>(row.text(1), "the stored counters"));
      return {};
    }));
    snapshot.groups = WEIR_TRY(read_resources<NodeGroup>(NodeGroupSpec::kKind));
    snapshot.pools = WEIR_TRY(read_resources<Pool>(PoolSpec::kKind));
    snapshot.workspaces = WEIR_TRY(read_resources<Workspace>(WorkspaceSpec::kKind));
    snapshot.users = WEIR_TRY(read_resources<User>(UserSpec::kKind));
    snapshot.templates = WEIR_TRY(read_resources<Template>(TemplateSpec::kKind));
    snapshot.services = WEIR_TRY(read_resources<Service>(ServiceSpec::kKind));
    snapshot.node_classes = WEIR_TRY(read_resources<NodeClass>(NodeClassSpec::kKind));
    snapshot.webhooks = WEIR_TRY(read_resources<Webhook>(WebhookSpec::kKind));
    snapshot.secrets = WEIR_TRY(read_resources<Secret>(SecretSpec::kKind));
    snapshot.credentials = WEIR_TRY(read_resources<Credential>(kCredentialKind));
    snapshot.receipts = WEIR_TRY(read_resources<Receipt>(Receipt::kKind));
    snapshot.usages = WEIR_TRY(read_resources<Usage>(kUsageKind));
    snapshot.spendings = WEIR_TRY(read_resources<Spending>(kSpendingKind));
    for (Renting& only : WEIR_TRY(read_resources<Renting>(kRentingKind))) snapshot.renting = std::move(only);
    snapshot.budget_alerts = WEIR_TRY(read_resources<BudgetAlert>(kBudgetAlertKind));
    for (Restoration& only : WEIR_TRY(read_resources<Restoration>(kRestorationKind)))
      snapshot.restoration = std::move(only);
    snapshot.nodes =
        WEIR_TRY(read_bodies<Node>(*connection_, "SELECT body FROM nodes WHERE gone = 0 ORDER BY id"));
    snapshot.jobs = WEIR_TRY(
        read_jobs(*connection_, "SELECT body FROM jobs WHERE finished = 0 ORDER BY submission, element"));
    return snapshot;
  }

  Result<> commit(const Changes& changes) override {
    return connection_->transaction(Connection::Intent::Write, [&]() -> Result<> {
      WEIR_TRY(check_epoch(WEIR_TRY(connection_->integer(
          "UPDATE installation SET counters = ? RETURNING epoch", {to_json(changes.counters)}))));
      WEIR_TRY(write_resources(NodeGroupSpec::kKind, changes.groups));
      WEIR_TRY(write_resources(PoolSpec::kKind, changes.pools));
      WEIR_TRY(write_resources(WorkspaceSpec::kKind, changes.workspaces));
      WEIR_TRY(write_resources(UserSpec::kKind, changes.users));
      WEIR_TRY(write_resources(TemplateSpec::kKind, changes.templates));
      WEIR_TRY(write_resources(ServiceSpec::kKind, changes.services));
      WEIR_TRY(write_resources(NodeClassSpec::kKind, changes.node_classes));
      WEIR_TRY(write_resources(WebhookSpec::kKind, changes.webhooks));
      WEIR_TRY(write_resources(SecretSpec::kKind, changes.secrets));
      WEIR_TRY(write_resources(kCredentialKind, changes.credentials));
      WEIR_TRY(write_resources(Receipt::kKind, changes.receipts));
      WEIR_TRY(write_resources(kUsageKind, changes.usages));
      WEIR_TRY(write_resources(kSpendingKind, changes.spendings));
      if (changes.renting) WEIR_TRY(write_resources<Renting>(kRentingKind, {{"", changes.renting}}));
      WEIR_TRY(write_resources(kBudgetAlertKind, changes.budget_alerts));
      if (changes.restoration)
        WEIR_TRY(write_resources<Restoration>(kRestorationKind, {{"", changes.restoration}}));
      for (const Node& node : changes.nodes) WEIR_TRY(write(node));
      for (const auto& submission : changes.submissions) WEIR_TRY(write(*submission));
      for (const Job& job : changes.jobs) WEIR_TRY(write(job));
      for (const SubmissionId id : changes.finished_submissions) WEIR_TRY(finish(id, changes.counters.clock));
      for (const Event& event : changes.events) WEIR_TRY(write(event));
      for (const LedgerRow& row : changes.ledger) WEIR_TRY(write(row));
      return {};
    });
  }

  Result<> confirm() override {
    return check_epoch(WEIR_TRY(connection_->integer("SELECT epoch FROM installation")));
  }

  Result<bool> forget(const Expiry& expiry) override {
    bool has_more = false;
    WEIR_TRY(connection_->transaction(Connection::Intent::Write, [&]() -> Result<> {
      WEIR_TRY(check_epoch(WEIR_TRY(connection_->integer(
          fmt::format("SELECT epoch FROM installation {}", connection_->locking_clause())))));
      for (const SubmissionId id : expiry.without_files)
        WEIR_TRY(connection_->run("UPDATE submissions SET has_files = 0 WHERE id = ?", {id.value}));
      if (expiry.history_before) has_more = WEIR_TRY(forget_history(milliseconds_of(*expiry.history_before)));
      return {};
    }));
    return has_more;
  }

  Result<> skip(Gap gap) override {
    return connection_->transaction(Connection::Intent::Write, [&]() -> Result<> {
      WEIR_TRY(connection_->run("UPDATE installation SET epoch = epoch + ?", {gap.epochs}));
      return connection_->run(
          "UPDATE events SET number = number + ? WHERE number = (SELECT max(number) FROM events)",
          {gap.events});
    });
  }

  Result<std::shared_ptr<const Submission>> find_submission(SubmissionId id) override {
    return read_submission(*connection_, id);
  }

  Result<std::shared_ptr<const Submission>> find_by_idempotency_key(std::string_view user,
                                                                    std::string_view key) override {
    const std::int64_t id = WEIR_TRY(connection_->integer(
        R"(SELECT id FROM submissions WHERE "user" = ? AND idempotency_key = ?)", {user, key}));
    return find_submission({id});
  }

  Result<Record> find_record(JobId id) override {
    constexpr std::string_view kUnder = "FROM jobs WHERE submission = ? AND element BETWEEN ? AND ?";
    const std::int64_t first = element_of(id);
    const std::int64_t last = element_of(last_under(id));
    const std::vector<Job> unsuccessful = WEIR_TRY(read_bodies<Job>(
        *connection_, fmt::format("SELECT body {} AND finished = 1 AND succeeded = 0 LIMIT 1", kUnder),
        {id.submission.value, first, last}));
    if (!unsuccessful.empty()) return Record{.exists = true, .unsuccessful = unsuccessful.front().id};
    const std::int64_t exists = WEIR_TRY(
        connection_->integer(fmt::format("SELECT 1 {} LIMIT 1", kUnder), {id.submission.value, first, last}));
    return Record{.exists = exists != 0};
  }

  Result<std::int64_t> ledger_mark() override {
    return connection_->integer("SELECT max(number) FROM ledger");
  }

 private:
  template <class T>
  Result<std::vector<T>> read_resources(std::string_view kind) {
    return read_bodies<T>(*connection_, "SELECT body FROM resources WHERE kind = ?", {kind});
  }

  Result<> check_epoch(std::int64_t stored) const {
    if (stored == epoch_) return {};
    return fail(ErrorCode::Conflict,
                "another server has taken over the store: its epoch is {}, and this server's {}", stored,
                epoch_);
  }

  template <class T>
  Result<> write_resources(std::string_view kind, const Updates<T>& updates) {
    for (const auto& [name, resource] : updates) {
      WEIR_TRY(resource
                   ? connection_->run("INSERT INTO resources (kind, name, body) VALUES (?, ?, ?) "
                                      "ON CONFLICT (kind, name) DO UPDATE SET body = excluded.body",
                                      {kind, name, to_json(*resource)})
                   : connection_->run("DELETE FROM resources WHERE kind = ? AND name = ?", {kind, name}));
    }
    return {};
  }

  Result<> write(const Node& node) {
    const Value gone_at = node.gone_at ? Value(milliseconds_of(*node.gone_at)) : Value(nullptr);
    return connection_->run(
        "INSERT INTO nodes (id, name, gone, gone_at, body) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET gone = excluded.gone, gone_at = excluded.gone_at, body = "
        "excluded.body",
        {node.id.value, node.name, node.gone_at ? 1 : 0, gone_at, to_json(node)});
  }

  Result<> write(const Submission& submission) {
    if (submission.version > 1)
      return connection_->run("UPDATE submissions SET body = ? WHERE id = ?",
                              {to_json(submission), submission.id.value});
    const JobSpec& spec = submission.spec;
    const Value key = spec.idempotency_key.empty() ? Value(nullptr) : Value(spec.idempotency_key);
    WEIR_TRY(connection_->run(
        R"(INSERT INTO submissions (id, "user", workspace, idempotency_key, is_lease, body) VALUES (?, ?, ?, ?, ?, ?))",
        {submission.id.value, submission.user, spec.workspace, key, spec.type == JobType::Lease ? 1 : 0,
         to_json(submission)}));
    if (!submission.sealed_environment) return {};
    return connection_->run("INSERT INTO environments (submission, sealed) VALUES (?, ?)",
                            {submission.id.value, *submission.sealed_environment});
  }

  Result<> finish(SubmissionId id, Time at) {
    WEIR_TRY(connection_->run("DELETE FROM environments WHERE submission = ?", {id.value}));
    return connection_->run("UPDATE submissions SET finished_at = ? WHERE id = ?",
                            {milliseconds_of(at), id.value});
  }

  Result<> write(const Job& job) {
    return connection_->run(
        "INSERT INTO jobs (submission, element, finished, succeeded, body) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (submission, element) DO UPDATE "
        "SET finished = excluded.finished, succeeded = excluded.succeeded, body = excluded.body",
        {job.id.submission.value, element_of(job.id), is_finished(job.state) ? 1 : 0,
         job.state == JobState::Succeeded ? 1 : 0, to_json(job)});
  }

  Result<> write(const Event& event) {
    return connection_->run(
        "INSERT INTO events (number, time, actor, action, kind, name, workspace, message) "
        "VALUES ((SELECT coalesce(max(number), 0) + 1 FROM events), ?, ?, ?, ?, ?, ?, ?)",
        {milliseconds_of(event.time), event.actor, event.action, event.kind, event.name, event.workspace,
         event.message});
  }

  Result<> write(const LedgerRow& row) {
    return connection_->run(
        "INSERT INTO ledger (number, period_from, period_to, expense, basis, amount, currency, node, "
        "node_group, "
        R"(job, "user", workspace, gpu_time) )"
        "VALUES ((SELECT coalesce(max(number), 0) + 1 FROM ledger), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {milliseconds_of(row.period.from), milliseconds_of(row.period.to), to_text(row.expense),
         to_text(row.basis), row.cost.amount.units(), row.cost.currency, row.node.value, row.group, row.job,
         row.user, row.workspace, row.gpu_time.count()});
  }

  /// Says whether more may be left. The newest event stays, since the next one's number follows from it.
  Result<bool> forget_history(std::int64_t before) {
    const std::vector<std::int64_t> submissions = WEIR_TRY(read_integers(
        *connection_, "SELECT id FROM submissions WHERE has_files = 0 AND finished_at < ? LIMIT ?",
        {before, kMostForgotten}));
    for (const std::int64_t id : submissions) {
      WEIR_TRY(connection_->run("DELETE FROM jobs WHERE submission = ?", {id}));
      WEIR_TRY(connection_->run("DELETE FROM submissions WHERE id = ?", {id}));
    }
    const auto nodes = WEIR_TRY(read_integers(
        *connection_,
        "DELETE FROM nodes WHERE id IN (SELECT id FROM nodes WHERE gone_at < ? LIMIT ?) RETURNING id",
        {before, kMostForgotten}));
    const auto events = WEIR_TRY(read_integers(
        *connection_,
        "DELETE FROM events WHERE number IN (SELECT number FROM events ORDER BY number LIMIT ?) AND time < ? "
        "AND number < (SELECT max(number) FROM events) RETURNING number",
        {kMostForgotten, before}));
    return std::max({std::ssize(submissions), std::ssize(nodes), std::ssize(events)}) == kMostForgotten;
  }

  std::unique_ptr<Connection> connection_;
  std::int64_t epoch_;
};

}  // namespace

Result<std::int64_t> take_epoch(Connection& connection, const std::string& installation) {
  WEIR_TRY(
      connection.run("INSERT INTO installation (id, epoch, counters) SELECT ?, 0, '{}' WHERE NOT EXISTS "
                     "(SELECT 1 FROM installation)",
                     {installation}));
  return connection.integer("UPDATE installation SET epoch = epoch + 1 RETURNING epoch");
}

std::unique_ptr<Store> open_store(std::unique_ptr<Connection> connection, std::int64_t epoch) {
  return std::make_unique<SqlStore>(std::move(connection), epoch);
}

}  // namespace weir::store::sql
