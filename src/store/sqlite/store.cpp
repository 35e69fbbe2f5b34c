#include <fcntl.h>

#include "os/file.hpp"
#include "store/sqlite/records.hpp"
#include "store/sqlite/schema.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::store::sqlite {
namespace {

using manifest::to_json;

constexpr std::string_view kCredentialKind = "Credential";
constexpr std::string_view kUsageKind = "Usage";
constexpr std::string_view kSpendingKind = "Spending";
constexpr std::string_view kRentingKind = "Renting";

class SqliteStore final : public Store {
 public:
  SqliteStore(Database database, std::int64_t epoch) : database_(std::move(database)), epoch_(epoch) {}

  Result<Snapshot> load() override {
    Snapshot snapshot{.epoch = epoch_};
    WEIR_TRY(database_.run("SELECT id, counters FROM installation", {}, [&](const Row& row) -> Result<> {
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
    snapshot.secrets = WEIR_TRY(read_resources<Secret>(SecretSpec::kKind));
    snapshot.credentials = WEIR_TRY(read_resources<Credential>(kCredentialKind));
    snapshot.receipts = WEIR_TRY(read_resources<Receipt>(Receipt::kKind));
    snapshot.usages = WEIR_TRY(read_resources<Usage>(kUsageKind));
    snapshot.spendings = WEIR_TRY(read_resources<Spending>(kSpendingKind));
    for (Renting& only : WEIR_TRY(read_resources<Renting>(kRentingKind))) snapshot.renting = std::move(only);
    snapshot.nodes =
        WEIR_TRY(read_bodies<Node>(database_, "SELECT body FROM nodes WHERE gone = 0 ORDER BY id"));
    snapshot.jobs = WEIR_TRY(read_jobs(
        database_,
        "SELECT body FROM jobs INDEXED BY live_jobs WHERE finished = 0 ORDER BY submission, element"));
    return snapshot;
  }

  Result<> commit(const Changes& changes) override {
    return database_.transaction([&]() -> Result<> {
      WEIR_TRY(write_counters(changes.counters));
      WEIR_TRY(write_resources(NodeGroupSpec::kKind, changes.groups));
      WEIR_TRY(write_resources(PoolSpec::kKind, changes.pools));
      WEIR_TRY(write_resources(WorkspaceSpec::kKind, changes.workspaces));
      WEIR_TRY(write_resources(UserSpec::kKind, changes.users));
      WEIR_TRY(write_resources(TemplateSpec::kKind, changes.templates));
      WEIR_TRY(write_resources(ServiceSpec::kKind, changes.services));
      WEIR_TRY(write_resources(NodeClassSpec::kKind, changes.node_classes));
      WEIR_TRY(write_resources(SecretSpec::kKind, changes.secrets));
      WEIR_TRY(write_resources(kCredentialKind, changes.credentials));
      WEIR_TRY(write_resources(Receipt::kKind, changes.receipts));
      WEIR_TRY(write_resources(kUsageKind, changes.usages));
      WEIR_TRY(write_resources(kSpendingKind, changes.spendings));
      if (changes.renting) WEIR_TRY(write_resources<Renting>(kRentingKind, {{"", changes.renting}}));
      for (const Node& node : changes.nodes) WEIR_TRY(write(node));
      for (const auto& submission : changes.submissions) WEIR_TRY(write(*submission));
      for (const Job& job : changes.jobs) WEIR_TRY(write(job));
      for (const SubmissionId id : changes.finished_submissions) {
        WEIR_TRY(database_.run("DELETE FROM environments WHERE submission = ?", {id.value}));
      }
      for (const Event& event : changes.events) WEIR_TRY(write(event));
      for (const LedgerRow& row : changes.ledger) WEIR_TRY(write(row));
      return {};
    });
  }

  Result<std::shared_ptr<const Submission>> find_submission(SubmissionId id) override {
    return read_submission(database_, id);
  }

  Result<std::shared_ptr<const Submission>> find_by_idempotency_key(std::string_view user,
                                                                    std::string_view key) override {
    const std::int64_t id = WEIR_TRY(
        database_.integer("SELECT id FROM submissions WHERE user = ? AND idempotency_key = ?", {user, key}));
    return find_submission({id});
  }

  Result<Record> find_record(JobId id) override {
    constexpr std::string_view kUnder = "FROM jobs WHERE submission = ? AND element BETWEEN ? AND ?";
    const std::int64_t first = element_of(id);
    const std::int64_t last = element_of(last_under(id));
    const std::vector<Job> unsuccessful = WEIR_TRY(read_bodies<Job>(
        database_,
        fmt::format("SELECT body {} AND finished = 1 AND body ->> 'state' != 'succeeded' LIMIT 1", kUnder),
        {id.submission.value, first, last}));
    if (!unsuccessful.empty()) return Record{.exists = true, .unsuccessful = unsuccessful.front().id};
    const std::int64_t exists = WEIR_TRY(database_.integer(fmt::format("SELECT EXISTS (SELECT 1 {})", kUnder),
                                                           {id.submission.value, first, last}));
    return Record{.exists = exists != 0};
  }

  Result<std::int64_t> ledger_mark() override { return database_.integer("SELECT max(number) FROM ledger"); }

 private:
  template <class T>
  Result<std::vector<T>> read_resources(std::string_view kind) {
    return read_bodies<T>(database_, "SELECT body FROM resources WHERE kind = ?", {kind});
  }

  Result<> write_counters(const Counters& counters) {
    const std::int64_t epoch = WEIR_TRY(database_.integer("SELECT epoch FROM installation"));
    if (epoch != epoch_) {
      return fail(ErrorCode::Conflict,
                  "another server has taken over the store: its epoch is {}, and this server's {}", epoch,
                  epoch_);
    }
    return database_.run("UPDATE installation SET counters = ?", {to_json(counters)});
  }

  template <class T>
  Result<> write_resources(std::string_view kind, const Updates<T>& updates) {
    for (const auto& [name, resource] : updates) {
      WEIR_TRY(resource ? database_.run("INSERT OR REPLACE INTO resources VALUES (?, ?, ?)",
                                        {kind, name, to_json(*resource)})
                        : database_.run("DELETE FROM resources WHERE kind = ? AND name = ?", {kind, name}));
    }
    return {};
  }

  Result<> write(const Node& node) {
    return database_.run("INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, ?)",
                         {node.id.value, node.name, node.gone_at ? 1 : 0, to_json(node)});
  }

  Result<> write(const Submission& submission) {
    if (submission.version > 1)
      return database_.run("UPDATE submissions SET body = ? WHERE id = ?",
                           {to_json(submission), submission.id.value});
    const JobSpec& spec = submission.spec;
    const Parameter key = spec.idempotency_key.empty() ? Parameter(nullptr) : Parameter(spec.idempotency_key);
    WEIR_TRY(database_.run("INSERT INTO submissions VALUES (?, ?, ?, ?, ?)",
                           {submission.id.value, submission.user, spec.workspace, key, to_json(submission)}));
    if (submission.sealed_environment.empty()) return {};
    return database_.run("INSERT INTO environments VALUES (?, ?)",
                         {submission.id.value, submission.sealed_environment});
  }

  Result<> write(const Job& job) {
    return database_.run(
        "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?)",
        {job.id.submission.value, element_of(job.id), is_finished(job.state) ? 1 : 0, to_json(job)});
  }

  Result<> write(const Event& event) {
    return database_.run("INSERT INTO events VALUES (NULL, ?, ?, ?)",
                         {event.name, event.workspace, to_json(event)});
  }

  Result<> write(const LedgerRow& row) {
    return database_.run(
        "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {milliseconds_of(row.period.from), milliseconds_of(row.period.to), to_text(row.expense),
         to_text(row.basis), row.cost.amount.units(), row.cost.currency, row.node.value, row.group, row.job,
         row.user, row.workspace, row.gpu_time.count()});
  }

  Database database_;
  std::int64_t epoch_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_store(const Options& options) {
  // SQLite would create the file readable by all. Its side files take this one's mode. Closing a descriptor
  // drops the process's locks on a file, so one that exists is left alone.
  if (!os::exists(options.path)) WEIR_TRY(os::open_file(options.path, O_WRONLY | O_CREAT));
  Database database = WEIR_TRY(Database::open(options.path, Database::Access::ReadWrite));
  WEIR_TRY(check_schema(database, options.path));
  WEIR_TRY(database.run(options.fsync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF"));
  WEIR_TRY(database.run("PRAGMA journal_mode = WAL"));
  // Otherwise an erased environment would stay in the file's free pages.
  WEIR_TRY(database.run("PRAGMA secure_delete = ON"));

  std::int64_t epoch = 0;
  WEIR_TRY(database.transaction([&]() -> Result<> {
    WEIR_TRY(migrate(database));
    WEIR_TRY(database.run(
        "INSERT INTO installation SELECT ?, 0, '{}' WHERE NOT EXISTS (SELECT 1 FROM installation)",
        {options.installation}));
    epoch = WEIR_TRY(database.integer("UPDATE installation SET epoch = epoch + 1 RETURNING epoch"));
    return {};
  }));
  return std::make_unique<SqliteStore>(std::move(database), epoch);
}

}  // namespace weir::store::sqlite
