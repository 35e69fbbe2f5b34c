#include "agent/reconciler.hpp"

#include <algorithm>

#include "protocol/wire.hpp"

namespace weir::agent {
namespace {

constexpr auto kLargestChunk = static_cast<std::int64_t>(protocol::kLargestLogChunk);
constexpr auto kWindow = static_cast<std::int64_t>(protocol::kLogWindow);
/// What it takes, before a node is gone, to kill its attempts and to report their ends.
constexpr Duration kTimeToReport = 5s;

Duration since(Time then, Time now) {
  return std::max(now - then, 0ms);
}

Duration until(Time then, Time now) {
  return std::max(then - now, 0ms);
}

}  // namespace

std::int64_t Reconciler::Attempt::log_unsent() const {
  // After a power cut the server can have more of a log than the node has.
  return told.stray ? 0 : std::max<std::int64_t>(progress.log_size - told.log_sent, 0);
}

Reconciler::Reconciler(Setup setup, Time now)
    : hello_(std::move(setup.hello)),
      orphan_after_(setup.orphan_after),
      authority_(std::move(setup.authority)),
      last_needed_(now) {
  hello_.protocol = protocol::kVersion;
  hello_.attempts.clear();
  for (auto& [id, progress] : setup.attempts) {
    if (!progress.end) ++running_;
    attempts_.emplace(id, Attempt{.progress = std::move(progress)});
  }
}

Actions Reconciler::connected(Time now) {
  disconnected(now);
  link_ = Link::Greeting;
  has_new_inventory_ = false;
  message::Hello hello = hello_;
  for (const auto& [id, attempt] : attempts_) hello.attempts.push_back(id);
  return {action::Send{std::move(hello)}};
}

void Reconciler::disconnected(Time now) {
  if (is_welcomed()) last_needed_ = now;
  link_ = Link::Closed;
  last_start_.reset();
  log_in_flight_ = 0;
  log_turns_.clear();
}

Actions Reconciler::received(message::FromServer message, Time now) {
  const Link needed = std::holds_alternative<message::Welcome>(message) ? Link::Greeting : Link::Welcomed;
  if (link_ != needed && !std::holds_alternative<message::Refused>(message)) return {};
  return std::visit([&](auto& each) { return handle(std::move(each), now); }, message);
}

Actions Reconciler::observed(AttemptId id, const Progress& progress, Time now) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end() || !found->second.is_running()) return {};
  Attempt& attempt = found->second;
  const bool has_turn = attempt.log_unsent() > 0;

  if (!attempt.progress.started_at) attempt.progress.started_at = progress.started_at;
  attempt.progress.log_size = std::max(attempt.progress.log_size, progress.log_size);
  if (progress.end) {
    attempt.progress.end = progress.end;
    --running_;
    last_needed_ = now;
  }
  if (!is_welcomed()) return {};

  Actions actions;
  if (!has_turn && attempt.log_unsent() > 0) log_turns_.push_back(id);
  report(id, attempt, now, actions);
  send_logs(now, actions);
  return actions;
}

Actions Reconciler::noticed(Time gone_at, Time now) {
  if (gone_at_) return {};
  gone_at_ = gone_at;
  kill_at_ = gone_at - std::min(kTimeToReport, until(gone_at, now) / 2);
  Actions actions;
  report_notice(now, actions);
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.is_running()) actions.emplace_back(action::Stop{id});
  }
  return actions;
}

Actions Reconciler::delivered(AttemptId id, std::string files_error, Time now) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end() || found->second.is_running()) return {};
  End& end = *found->second.progress.end;
  end.awaits_files = false;
  end.outcome.files_error = std::move(files_error);
  Actions actions;
  if (is_welcomed()) report(id, found->second, now, actions);
  return actions;
}

Actions Reconciler::prepared(message::Prepared report) const {
  return is_welcomed() ? Actions{action::Send{std::move(report)}} : Actions{};
}

Actions Reconciler::sampled(message::Samples samples) {
  if (auto inventory = std::exchange(samples.inventory, std::nullopt);
      inventory && inventory != hello_.inventory) {
    hello_.inventory = *std::move(inventory);
    has_new_inventory_ = true;
  }
  if (!is_welcomed()) return {};
  if (std::exchange(has_new_inventory_, false)) samples.inventory = hello_.inventory;
  return samples.gpus.empty() && !samples.inventory ? Actions{} : Actions{action::Send{std::move(samples)}};
}

std::optional<Time> Reconciler::deadline() const {
  return running_ > 0 ? kill_at_ : orphaned_at();
}

std::optional<Time> Reconciler::orphaned_at() const {
  return is_welcomed() ? std::nullopt : orphan_after_.from(last_needed_);
}

Actions Reconciler::time_passed(Time now) {
  const auto due = deadline();
  if (!due || now < *due) return {};
  if (running_ == 0) {
    const Failure orphaned =
        fail(ErrorCode::Unavailable, "this node has had no server and no job for {}", orphan_after_);
    return {action::Exit{orphaned.error()}};
  }
  kill_at_.reset();
  Actions actions;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.is_running())
      actions.emplace_back(action::Kill{.attempt = id, .reason = "the node is about to be taken back"});
  }
  return actions;
}

Actions Reconciler::handle(const message::Welcome& welcome, Time now) {
  if (authority_ && authority_->installation == welcome.installation && welcome.epoch < authority_->epoch) {
    return hang_up(fmt::format("the server is at epoch {}, but one at epoch {} has taken over from it",
                               welcome.epoch, authority_->epoch),
                   now);
  }
  link_ = Link::Welcomed;

  Actions actions;
  const Authority authority{.installation = welcome.installation, .epoch = welcome.epoch};
  if (authority_ != authority) {
    authority_ = authority;
    actions.emplace_back(action::StoreAuthority{authority});
  }
  report_notice(now, actions);
  std::ranges::move(sampled({}), std::back_inserter(actions));

  for (auto& [id, attempt] : attempts_) attempt.told = {.stray = true};
  for (const message::Resumed& resumed : welcome.attempts) {
    const auto found = attempts_.find(resumed.attempt);
    if (found == attempts_.end()) continue;
    const std::int64_t offset = std::max<std::int64_t>(resumed.log_offset, 0);
    found->second.told = {.log_sent = offset, .log_stored = offset};
  }
  for (auto& [id, attempt] : attempts_) {
    if (attempt.told.stray && attempt.is_running())
      actions.emplace_back(action::Kill{.attempt = id, .reason = "the server has given it up"});
    if (attempt.log_unsent() > 0) log_turns_.push_back(id);
    report(id, attempt, now, actions);
  }
  send_logs(now, actions);
  return actions;
}

Actions Reconciler::handle(const message::Refused& refused, Time now) {
  // Running attempts need an agent to report them, should the server be put right.
  if (refused.retry || running_ > 0) return hang_up(refused.reason, now);
  disconnected(now);
  return {action::Exit{{.code = ErrorCode::Forbidden, .message = refused.reason}}};
}

Actions Reconciler::handle(message::Start start, Time now) {
  if (last_start_ && start.attempt <= *last_start_) return {};
  last_start_ = start.attempt;
  const auto [entry, is_new] = attempts_.try_emplace(start.attempt);
  if (!is_new) return {};
  Actions actions;
  if (gone_at_) {
    entry->second.progress.end = End{.outcome = {.ending = Ending::Stopped}, .at = now};
    report(start.attempt, entry->second, now, actions);
    return actions;
  }
  ++running_;
  actions.emplace_back(action::Launch{std::move(start)});
  return actions;
}

Actions Reconciler::handle(const message::Stop& stop, Time /*now*/) {
  const auto found = attempts_.find(stop.attempt);
  if (found == attempts_.end() || !found->second.is_running()) return {};
  return {action::Stop{stop.attempt}};
}

Actions Reconciler::handle(const message::LogStored& stored, Time now) {
  const auto found = attempts_.find(stored.attempt);
  if (found == attempts_.end()) return {};
  Told& told = found->second.told;
  const std::int64_t offset = std::clamp(stored.offset, told.log_stored, told.log_sent);
  log_in_flight_ -= offset - told.log_stored;
  told.log_stored = offset;

  Actions actions;
  send_logs(now, actions);
  return actions;
}

Actions Reconciler::handle(const message::Forget& forget, Time now) {
  const auto found = attempts_.find(forget.attempt);
  if (found == attempts_.end() || found->second.is_running()) return {};
  const Told& told = found->second.told;
  log_in_flight_ -= told.log_sent - told.log_stored;
  std::erase(log_turns_, forget.attempt);
  attempts_.erase(found);

  Actions actions{action::Forget{forget.attempt}};
  send_logs(now, actions);
  return actions;
}

Actions Reconciler::handle(message::Prepare prepare, Time /*now*/) {
  return {action::Prepare{std::move(prepare)}};
}

Actions Reconciler::handle(message::Extend extend, Time /*now*/) const {
  if (!attempts_.contains(extend.attempt)) return {};
  return {action::Extend{extend}};
}

Actions Reconciler::handle(message::Announce announce, Time /*now*/) {
  return {action::Announce{std::move(announce)}};
}

Actions Reconciler::hang_up(std::string reason, Time now) {
  disconnected(now);
  return {action::HangUp{std::move(reason)}};
}

void Reconciler::report_notice(Time now, Actions& actions) const {
  if (gone_at_ && is_welcomed()) actions.emplace_back(action::Send{message::Notice{until(*gone_at_, now)}});
}

void Reconciler::report(AttemptId id, Attempt& attempt, Time now, Actions& actions) {
  const Progress& progress = attempt.progress;
  Told& told = attempt.told;
  std::optional<Duration> started_ago;
  if (progress.started_at) started_ago = since(*progress.started_at, now);

  if (!progress.end) {
    if (!started_ago || told.stray || std::exchange(told.started, true)) return;
    actions.emplace_back(action::Send{message::Started{.attempt = id, .ago = *started_ago}});
  } else if (attempt.log_unsent() == 0 && !progress.end->awaits_files && !std::exchange(told.ended, true)) {
    actions.emplace_back(action::Send{message::Ended{.attempt = id,
                                                     .outcome = progress.end->outcome,
                                                     .started_ago = started_ago,
                                                     .ended_ago = since(progress.end->at, now)}});
  }
}

void Reconciler::send_logs(Time now, Actions& actions) {
  while (!log_turns_.empty() && log_in_flight_ < kWindow) {
    const AttemptId id = log_turns_.front();
    log_turns_.pop_front();
    Attempt& attempt = attempts_.at(id);

    const std::int64_t length = std::min({attempt.log_unsent(), kLargestChunk, kWindow - log_in_flight_});
    actions.emplace_back(action::SendLog{.attempt = id, .offset = attempt.told.log_sent, .length = length});
    attempt.told.log_sent += length;
    log_in_flight_ += length;

    if (attempt.log_unsent() > 0) log_turns_.push_back(id);
    report(id, attempt, now, actions);
  }
}

}  // namespace weir::agent
