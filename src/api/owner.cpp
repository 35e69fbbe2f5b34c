#include "api/owner.hpp"

#include "control/estimates.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"

namespace weir::api {
namespace {

constexpr Duration kRetryInterval = 1s;
constexpr Duration kGiveBackInterval = 5s;
/// Deadlines are on the wall clock, which can jump while the thread sleeps.
constexpr Duration kLongestSleep = 1min;

}  // namespace

Time RisingClock::now() {
  advance_to(os::now());
  return origin_ + os::uptime();
}

void RisingClock::advance_to(Time time) {
  origin_ = std::max(origin_, time - os::uptime());
}

Result<> Owner::start(const std::function<Result<>(control::Controller&)>& prepare) {
  WEIR_TRY(reload());
  WEIR_TRY(prepare(controller_.value()));
  WEIR_TRY(commit());
  thread_ = std::thread([this] {
    while (auto batch = wait_for_work()) run_round(*batch);
  });
  return {};
}

void Owner::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  arrived_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Owner::write(Command command, Finish finish) {
  post({.command = std::move(command), .finish = std::move(finish)});
}

void Owner::read(Finish finish) {
  post({.finish = std::move(finish)});
}

void Owner::observe(Observation observation) {
  post({.command = [observation = std::move(observation)](control::Controller& controller, store::Store&) {
    controller.observe(observation);
  }});
}

void Owner::record(Event event) {
  post({.command = [event = std::move(event)](control::Controller& controller, store::Store&) {
    controller.record(event);
  }});
}

void Owner::set_shortage(std::optional<std::string> reason) {
  // As a read, since commands are dropped in an outage.
  read([this, reason = std::move(reason)](const Result<const control::State*>&, store::Store&) {
    shortage_.reset();
    if (reason) shortage_ = {.depth = control::Pause::Depth::WindingDown, .reason = *reason};
    post({.command = [this](control::Controller& controller, store::Store&) {
      controller.set_pause(shortage_);
    }});
  });
}

std::shared_ptr<const Directory> Owner::directory() const {
  const std::scoped_lock lock(mutex_);
  return directory_;
}

void Owner::post(Work work) {
  {
    const std::scoped_lock lock(mutex_);
    inbox_.push_back(std::move(work));
  }
  arrived_.notify_one();
}

std::optional<std::vector<Owner::Work>> Owner::wait_for_work() {
  const Time now = clock_.now();
  Time deadline = outage_ ? retry_at_ : now + kLongestSleep;
  if (!outage_) {
    for (const auto due :
         {controller_.value().next_deadline(), control::next_forecast_at(controller_.value().state())})
      deadline = std::min(deadline, due.value_or(deadline));
  }
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, deadline - now, [this] { return stopping_ || !inbox_.empty(); });
  if (stopping_) return std::nullopt;
  return std::exchange(inbox_, {});
}

void Owner::run_round(std::vector<Work>& batch) {
  if (outage_ && clock_.now() >= retry_at_) try_to_recover();
  if (!outage_) {
    control::Controller& controller = controller_.value();
    controller.advance(clock_.now());
    for (Work& work : batch) {
      if (work.command) work.command(controller, *store_);
    }
    if (Result<> committed = commit(); !committed) start_outage(std::move(committed).error());
  }
  for (Work& work : batch) {
    if (!work.finish) continue;
    if (outage_ && (work.command || !controller_)) {
      work.finish(Failure(*outage_), *store_);
    } else {
      work.finish(&controller_.value().state(), *store_);
    }
  }
  if (!outage_) start_forecast_if_due();
}

void Owner::start_forecast_if_due() {
  auto situation = controller_.value().take_situation();
  if (!situation) return;
  forecaster_.post([this, situation = *std::move(situation)] {
    post({.command = [estimates = control::forecast(situation)](control::Controller& controller,
                                                                store::Store&) mutable {
      controller.adopt(std::move(estimates));
    }});
  });
}

Result<> Owner::reload() {
  controller_.reset();
  Snapshot snapshot = WEIR_TRY(store_->load());
  clock_.advance_to(snapshot.counters.clock);
  controller_.emplace(std::move(snapshot), clock_.now()).set_pause(shortage_);
  publish_directory();
  links_.reloaded();
  return {};
}

Result<> Owner::commit() {
  auto [changes, effects] = controller_.value().settle();
  if (!changes.empty()) {
    const auto began = std::chrono::steady_clock::now();
    WEIR_TRY(store_->commit(changes));
    meters_.add(changes, std::chrono::steady_clock::now() - began);
  }
  if (!changes.users.empty() || !changes.credentials.empty() || !changes.webhooks.empty() ||
      changes.restoration)
    publish_directory();
  // Accepting a restore ends any pause.
  if (changes.restoration) controller_.value().set_pause(shortage_);
  if (!changes.empty() || !effects.empty()) links_.committed(changes, std::move(effects));
  return {};
}

void Owner::start_outage(Error cause) {
  if (cause.code == ErrorCode::Conflict) links_.deposed(cause);
  if (!outage_) os::log_warning("refusing writes, since a commit failed: {}", cause.message);
  outage_ = fail(ErrorCode::Unavailable,
                 "the server cannot write to its store, and refuses changes until it can ({})", cause.message)
                .error();
  retry_at_ = clock_.now() + kRetryInterval;
  ++meters_.failures;
  if (clock_.now() >= give_back_at_) give_back_without_commit();
  if (!reload()) return;
  controller_.value().set_pause({{.depth = control::Pause::Depth::Frozen, .reason = outage_->message}});
  // Reads go on, unless even a fresh controller decides something that is not in the store.
  if (!controller_.value().settle().changes.empty()) controller_.reset();
}

void Owner::give_back_without_commit() {
  give_back_at_ = clock_.now() + kGiveBackInterval;
  Result<Snapshot> stored = store_->load();
  if (!stored || !store_->confirm()) return;
  std::set<std::string> unused;
  for (const Node& node : stored->nodes) {
    if (node.instance && (node.released_because || node.idle_since)) unused.insert(node.instance->id);
  }

  control::Controller trial(*std::move(stored), clock_.now());
  trial.set_pause({{.depth = control::Pause::Depth::WindingDown}});
  Effects effects{.providers = trial.settle().effects.providers};
  std::erase_if(effects.providers, [&](const effect::ToProvider& each) {
    const auto* termination = std::get_if<effect::TerminateInstance>(&each.call);
    return termination == nullptr || !unused.contains(termination->instance_id);
  });
  if (!effects.empty()) links_.committed({}, std::move(effects));
}

void Owner::try_to_recover() {
  const auto recover = [this]() -> Result<> {
    WEIR_TRY(reload());
    const control::State& state = controller_.value().state();
    Changes probe{.counters = state.counters};
    probe.events.push_back({.time = state.now,
                            .actor = std::string(kSystemActor),
                            .action = "recovered",
                            .kind = "Store",
                            .message = "it takes writes again"});
    return store_->commit(probe);
  };
  if (Result<> recovered = recover(); !recovered) {
    start_outage(std::move(recovered).error());
    return;
  }
  outage_.reset();
  os::log_info("the store takes writes again");
}

void Owner::publish_directory() {
  const control::State& state = controller_.value().state();
  auto directory = std::make_shared<const Directory>(state.configuration.users, state.credentials,
                                                     state.configuration.webhooks, state.is_held());
  const std::scoped_lock lock(mutex_);
  directory_ = std::move(directory);
}

}  // namespace weir::api
