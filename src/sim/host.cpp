#include "sim/host.hpp"

#include <filesystem>

#include "control/restoration.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::sim {
namespace {

constexpr Duration kTerm = 10s;

}  // namespace

Host::Host(Stage& stage, std::string database, providers::Provider& provider, Engine& engine,
           Watchers watchers)
    : stage_(stage),
      database_(std::move(database)),
      premises_{.stage = stage,
                .engine = engine,
                .call =
                    [&provider](const effect::ToProvider& effect) {
                      return providers::perform(
                          provider, effect, [](const LaunchRequest&) { return providers::JoinDetails{}; });
                    },
                .watchers = std::move(watchers),
                .dies = [this](const Leader& leader) { bury(leader); },
                .stalls = [this] { fail_over(stage_.dice.between(1s, 15min)); }} {}

std::unique_ptr<store::Store> Host::take_over() const {
  return store::sqlite::open({.path = database_, .fsync = false})->take_over("sim").value();
}

void Host::start() {
  if (leader_) return;
  std::unique_ptr<store::Store> store = take_over();
  Snapshot snapshot = store->load().value();
  premises_.watchers.loaded(snapshot);
  stage_.note("serverStarted", std::to_string(snapshot.epoch));
  leader_ = std::make_unique<Leader>(premises_, std::move(store), std::move(snapshot));
  run_round();
}

void Host::crash() {
  if (leader_) stage_.note("serverDied");
  leader_.reset();
}

void Host::bury(const Leader& leader) {
  const std::int64_t epoch = leader.state().epoch;
  if (former_.erase(epoch) > 0) return;
  crash();
  stage_.timeline.after(stage_.dice.between(100ms, 30s), [this] { start(); });
}

void Host::fail_over(Duration later) {
  if (!leader_) return;
  stage_.note("failover");
  const std::int64_t epoch = leader_->state().epoch;
  Timeline& timeline = stage_.timeline;
  timeline.after(kTerm, [this] { start(); });
  leader_->stall(kTerm + later);
  former_[epoch] = std::move(leader_);
  // Otherwise hardly an agent would ever dial the former leader.
  timeline.after(kTerm + later, [this] {
    if (leader_) leader_->drop_some_agents();
  });
  timeline.after(kTerm + later + 1min, [this, epoch] { former_.erase(epoch); });
}

Host::Backup Host::back_up() {
  const std::string path = fmt::format("{}.backup-{}", database_, ++backups_);
  store::sqlite::open({.path = database_})->export_to(path).value();
  return {.path = path, .taken_at = stage_.now() + stage_.clock_error, .log_sizes = premises_.log_sizes};
}

void Host::restore(const Backup& backup) {
  crash();
  former_.clear();
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(database_ + suffix);
  std::filesystem::copy_file(backup.path, database_);
  premises_.log_sizes = backup.log_sizes;

  const std::unique_ptr<store::Store> store = take_over();
  const Snapshot snapshot = store->load().value();
  control::Restore plan = control::plan_restore(snapshot, backup.taken_at, stage_.now() + stage_.clock_error);
  if (stage_.sabotage == Sabotage::RestoreKeepsIds) plan.changes.counters = snapshot.counters;
  if (stage_.sabotage == Sabotage::RestoreIsNotHeld) plan.changes.restoration.reset();
  store->commit(plan.changes).value();
  store->skip(plan.gap).value();
  premises_.watchers.stored(plan.changes);
}

void Host::post(Leader::Command command) {
  if (leader_) leader_->post(std::move(command));
}

void Host::run_round() {
  if (leader_) leader_->run_round();
}

Result<std::shared_ptr<Link>> Host::accept(const AgentProof& proof) {
  for (const auto& [epoch, former] : former_) {
    if (!former->is_stalled() && stage_.dice.percent(50)) return former->accept(proof);
  }
  if (!leader_) return fail(ErrorCode::Unavailable, "the server is down");
  return leader_->accept(proof);
}

}  // namespace weir::sim
