#include "sim/engine.hpp"

namespace weir::sim {
namespace {

using engine::Report;
using engine::Wish;

}  // namespace

engine::Reply Engine::run(const engine::Round& round, std::int64_t epoch) {
  Dice& dice = stage_.dice;
  if (!is_reachable_ || epoch < epoch_ || dice.percent(stage_.faults.failed_call))
    return {.error = "timed out"};
  epoch_ = epoch;
  for (auto each = entries_.begin(); each != entries_.end();) {
    const bool is_listed =
        std::ranges::binary_search(round.entries, each->first, {}, &engine::Entry::attempt);
    if (!is_listed) end(each->second, Cause::Cancelled, kKilled);
    each = is_listed ? std::next(each) : entries_.erase(each);
  }

  engine::Reply reply;
  for (const engine::Entry& wanted : round.entries) {
    if (std::optional<Report> report = obey(wanted)) reply.reports.push_back(*std::move(report));
  }
  start_what_fits();
  if (dice.percent(stage_.faults.lost_answer)) {
    reply.reports.resize(dice.between(0, static_cast<int>(reply.reports.size())));
    reply.error = "the connection was reset";
    return reply;
  }
  if (round.wants_survey || cluster.has_changed())
    reply.survey = {.nodes = cluster.survey(), .account = std::string(kAccount)};
  for (const std::string& instance : round.leaving_instances) {
    if (cluster.clear(instance)) reply.cleared_instances.push_back(instance);
  }
  return reply;
}

std::optional<Report> Engine::obey(const engine::Entry& wanted) {
  const auto found = entries_.find(wanted.attempt);
  if (found == entries_.end()) {
    // Only a restore asks about one that has been removed. A replica is then made anew.
    if (!wanted.engine_id.empty() && !wanted.order)
      return Report{.attempt = wanted.attempt, .stage = engine::Stage::Ended};
    if (wanted.wish != Wish::Run) return Report{.attempt = wanted.attempt, .stage = engine::Stage::Withdrawn};
    return wanted.order ? std::optional(submit(wanted)) : std::nullopt;
  }
  Entry& entry = found->second;
  if (entry.report.stage == engine::Stage::Waiting && wanted.wish != Wish::Run)
    entry.report.stage = engine::Stage::Withdrawn;
  if (entry.report.stage == engine::Stage::Running && entry.nodes.empty() && wanted.wish != Wish::Run)
    end(entry, Cause::Cancelled, kKilled);
  entry.report.is_ready = is_ready(entry);
  if (entry.report.stage != engine::Stage::Running) return entry.report;
  if (wanted.wish == Wish::Kill) end_after(1s, entry, Cause::Cancelled, kKilled);
  if (wanted.wish == Wish::Warn && !Script::of(entry.order.command).ignores_signal)
    end_after(10ms, entry, Cause::Cancelled, kTerminated);
  return entry.report;
}

Report Engine::submit(const engine::Entry& wanted) {
  Report unsent{
      .attempt = wanted.attempt, .stage = engine::Stage::Unsent, .message = "the controller is busy"};
  const bool seems_to_fail = stage_.dice.percent(stage_.faults.refused_call);
  if (seems_to_fail && stage_.dice.percent(50)) return unsent;
  Entry& entry = entries_[wanted.attempt] = {.report = {.attempt = wanted.attempt,
                                                        .stage = engine::Stage::Waiting,
                                                        .engine_id = std::to_string(++submissions_)},
                                             .order = wanted.order.value(),
                                             .ranks = wanted.ranks};
  if (seems_to_fail && stage_.dice.percent(20)) {
    entry.report = {.attempt = wanted.attempt, .stage = engine::Stage::Refused, .message = "invalid account"};
    return entry.report;
  }
  return seems_to_fail ? unsent : entry.report;
}

void Engine::start_what_fits() {
  for (auto& [id, entry] : entries_) {
    const engine::Stage stage = entry.report.stage;
    if (!entry.nodes.empty() || (stage != engine::Stage::Waiting && stage != engine::Stage::Running))
      continue;
    entry.nodes = cluster.take(entry.order, entry.ranks);
    entry.report.lacks_room = entry.nodes.empty();
    if (!entry.nodes.empty()) start(entry);
  }
}

void Engine::start(Entry& entry) {
  Report& report = entry.report;
  if (report.stage == engine::Stage::Running) stage_.note("podReplaced", to_text(entry.order.job));
  report.stage = engine::Stage::Running;
  report.started_at = entry.placed_at = stage_.now();
  report.nodes = entry.nodes;
  AttemptId rank = report.attempt;
  for (const std::string& node : entry.nodes) {
    const bool may_repeat = entry.order.serving || rank <= stage_.repeatable_up_to;
    if (may_repeat && !stage_.running.contains(rank)) stage_.processes.erase(rank);
    stage_.begin({rank.value++}, {.job = to_text(entry.order.job),
                                  .attempt = to_text(report.attempt),
                                  .node = node,
                                  .can_be_ended = true});
  }
  if (entry.order.serving) return;
  const Script script = Script::of(entry.order.command);
  end_after(script.runs_for, entry, script.exit_code == 0 ? Cause::Completed : Cause::NonZeroExit,
            script.exit_code);
  if (const auto limit = entry.order.time_limit) end_after(*limit + 1min, entry, Cause::TimeLimit, kKilled);
}

/// A replica's command that ends is started again in its pod.
bool Engine::is_ready(const Entry& entry) const {
  if (!entry.order.serving || entry.nodes.empty()) return false;
  const Script script = Script::of(entry.order.command);
  const Duration age = (stage_.now() - entry.placed_at) % script.runs_for;
  return age >= script.healthy_from && age < script.healthy_until.value_or(kForEver);
}

void Engine::end_after(Duration delay, Entry& entry, Cause cause, int exit_code) {
  stage_.timeline.after(delay, entry.life, [this, &entry, cause, exit_code] {
    end(entry, cause, exit_code);
    start_what_fits();
  });
}

void Engine::vacate(Entry& entry, int exit_code) {
  AttemptId rank = entry.report.attempt;
  for (const std::string& node : std::exchange(entry.nodes, {})) {
    cluster.give_back(node, entry.order.claim);
    stage_.processes.at(rank).outcome = {.ending = Ending::Exited, .exit_code = exit_code};
    stage_.running.erase({rank.value++});
  }
}

void Engine::end(Entry& entry, Cause cause, int exit_code) {
  Report& report = entry.report;
  if (report.stage != engine::Stage::Running) return;
  vacate(entry, exit_code);
  if (entry.order.serving) {
    report.nodes = {""};
    if (cause == Cause::Interrupted) return;
    report.stage = engine::Stage::Ended;
    report.cause = cause;
    return;
  }
  report.stage = engine::Stage::Ended;
  if (stage_.dice.percent(stage_.faults.forgotten_job))
    return stage_.note("forgottenJob", to_text(entry.order.job));
  report.cause = cause;
  report.exit_code = exit_code;
  report.ended_at = stage_.now();
}

void Engine::evict() {
  const auto is_running = [](const auto& each) { return each.second.report.stage == engine::Stage::Running; };
  const auto victim = std::ranges::find_if(entries_, is_running);
  if (victim != entries_.end()) end_after(0ms, victim->second, Cause::Interrupted, kKilled);
}

void Engine::add_node(const std::string& instance_id, Shape shape) {
  cluster.join(instance_id, std::move(shape));
  start_what_fits();
}

void Engine::lose_node(const std::string& instance_id) {
  cluster.mark_down(instance_id);
  const std::string name = Cluster::name_of(instance_id);
  for (auto& [id, entry] : entries_) {
    if (std::ranges::count(entry.nodes, name) > 0) end(entry, Cause::Interrupted, kKilled);
  }
  start_what_fits();
  stage_.timeline.after(stage_.dice.between(0ms, 30s), [this, instance_id] { cluster.remove(instance_id); });
}

}  // namespace weir::sim
