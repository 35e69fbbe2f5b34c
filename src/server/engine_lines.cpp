#include "server/engine_lines.hpp"

#include <set>

#include "engines/engines.hpp"
#include "gateway/environment.hpp"

namespace weir::server {
namespace {

class BlobLogs final : public engines::Logs {
 public:
  explicit BlobLogs(store::Blobs& blobs) : blobs_(blobs) {}

  Result<std::int64_t> size(AttemptId rank) override { return blobs_.size(store::log_key(rank)); }

  Result<> append(AttemptId rank, std::int64_t offset, std::string_view data) override {
    grown_.insert(rank);
    return blobs_.append(store::log_key(rank), offset, data);
  }

  std::set<AttemptId> take_grown() { return std::exchange(grown_, {}); }

  /// Once an end is stored, the engine's own copy of the log is deleted.
  Result<> sync_ended(const engine::Round& round, std::span<const engine::Report> reports) {
    std::vector<std::string> keys;
    for (const engine::Report& report : reports) {
      if (report.stage != engine::Stage::Ended) continue;
      const auto entry = std::ranges::lower_bound(round.entries, report.attempt, {}, &engine::Entry::attempt);
      for (int rank = 0; rank < entry->ranks; ++rank) {
        const AttemptId id{report.attempt.value + rank};
        if (WEIR_TRY(size(id)) > 0) keys.push_back(store::log_key(id));
      }
    }
    return keys.empty() ? Result<>() : blobs_.sync(keys);
  }

 private:
  store::Blobs& blobs_;
  std::set<AttemptId> grown_;
};

}  // namespace

struct EngineLines::Line {
  explicit Line(store::Blobs& blobs) : logs(blobs) {}

  BlobLogs logs;
  std::optional<EngineSpec> settings;
  /// Changed only on its thread, and under the mutex.
  std::unique_ptr<engines::Engine> engine;
  /// Last, so that it has finished before the rest goes.
  os::Workers thread{1};
};

EngineLines::EngineLines(std::string installation, const auth::Sealer& sealer, store::Blobs& blobs,
                         Links links)
    : installation_(std::move(installation)), sealer_(sealer), blobs_(blobs), links_(std::move(links)) {}

EngineLines::~EngineLines() {
  is_closing_ = true;
}

void EngineLines::perform(effect::ToEngine effect) {
  const std::scoped_lock guard(mutex_);
  std::unique_ptr<Line>& line = lines_[effect.pool];
  if (!line) line = std::make_unique<Line>(blobs_);
  line->thread.post([this, &line = *line, effect = std::move(effect)]() mutable {
    if (!is_closing_) run(line, std::move(effect));
  });
}

Result<std::unique_ptr<net::Exchange>> EngineLines::forward(const std::string& pool, AttemptId replica,
                                                            const net::ClientRequest& request,
                                                            std::function<void()> wake) {
  const std::scoped_lock guard(mutex_);
  const auto line = lines_.find(pool);
  if (line == lines_.end() || !line->second->engine)
    return fail(ErrorCode::Unavailable, "the engine of pool {} is not connected", pool);
  return line->second->engine->forward(replica, request, std::move(wake));
}

void EngineLines::set_engine(Line& line, std::unique_ptr<engines::Engine> engine) {
  // The old one goes with the parameter, outside the lock.
  const std::scoped_lock guard(mutex_);
  line.engine.swap(engine);
}

void EngineLines::run(Line& line, effect::ToEngine effect) {
  if (std::exchange(line.settings, effect.settings) != effect.settings) set_engine(line, nullptr);
  if (!effect.settings) return;
  if (!line.engine) {
    set_engine(
        line,
        engines::connect(
            {.installation = installation_,
             .pool = effect.pool,
             .settings = *effect.settings,
             .logs = &line.logs,
             .stir = [this, pool = effect.pool] { links_.observe(observation::EngineStirred{.pool = pool}); },
             .check_lead = links_.check_lead}));
  }
  Result<> opened = links_.check_lead();
  if (opened) opened = open_orders(effect);
  engine::Reply reply =
      opened ? line.engine->run(effect.round) : engine::Reply{.error = opened.error().message};
  if (const Result<> synced = line.logs.sync_ended(effect.round, reply.reports); !synced) {
    std::erase_if(reply.reports,
                  [](const engine::Report& each) { return each.stage == engine::Stage::Ended; });
    reply.warning = "logs cannot be stored: " + synced.error().message;
  }
  const std::vector<engine::Entry>& entries = effect.round.entries;
  for (const AttemptId rank : line.logs.take_grown()) {
    const auto after = std::ranges::upper_bound(entries, rank, {}, &engine::Entry::attempt);
    links_.log_grew(effect.jobs.at(after - entries.begin() - 1).first);
  }
  links_.observe(observation::EngineReplied{
      .pool = effect.pool, .asked_at = effect.asked_at, .reply = std::move(reply)});
}

Result<> EngineLines::open_orders(effect::ToEngine& effect) const {
  for (std::size_t index = 0; index < effect.jobs.size(); ++index) {
    std::optional<engine::Order>& order = effect.round.entries[index].order;
    if (!order) continue;
    const effect::Sealed& sealed = effect.jobs[index].second;
    order->inherited = WEIR_TRY(gateway::open_environment(sealer_, sealed.environment));
    for (const auto& [variable, secret] : sealed.secrets)
      order->secrets[variable] = WEIR_TRY(sealer_.open(secret));
  }
  return {};
}

}  // namespace weir::server
