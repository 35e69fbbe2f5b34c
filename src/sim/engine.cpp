#include "sim/engine.hpp"

namespace weir::sim {
namespace {

using engine::Report;
using engine::Wish;

std::string node_name(std::size_t index) {
  return fmt::format("campus-{}", index);
}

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
  } else if (round.wants_survey) {
    reply.survey = survey();
  }
  return reply;
}

std::optional<Report> Engine::obey(const engine::Entry& wanted) {
  const auto found = entries_.find(wanted.attempt);
  if (found == entries_.end()) {
    // Only a restore asks about one that has been removed.
    if (!wanted.engine_id.empty()) return Report{.attempt = wanted.attempt, .stage = engine::Stage::Ended};
    if (wanted.wish != Wish::Run) return Report{.attempt = wanted.attempt, .stage = engine::Stage::Withdrawn};
    return wanted.order ? std::optional(submit(wanted)) : std::nullopt;
  }
  Entry& entry = found->second;
  if (entry.report.stage == engine::Stage::Waiting && wanted.wish != Wish::Run)
    entry.report.stage = engine::Stage::Withdrawn;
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
    if (entry.report.stage != engine::Stage::Waiting) continue;
    entry.nodes.clear();
    for (std::size_t node = 0; node < used_.size() && std::ssize(entry.nodes) < entry.ranks; ++node) {
      if (used_.at(node).gpus + entry.order.claim.gpus <= whole_gpus(kGpusPerNode))
        entry.nodes.push_back(node);
    }
    entry.report.lacks_room = std::ssize(entry.nodes) < entry.ranks;
    if (!entry.report.lacks_room) start(entry);
  }
}

void Engine::start(Entry& entry) {
  Report& report = entry.report;
  report.stage = engine::Stage::Running;
  report.started_at = stage_.now();
  AttemptId rank = report.attempt;
  for (const std::size_t node : entry.nodes) {
    used_.at(node) += entry.order.claim;
    report.nodes.push_back(node_name(node));
    if (rank <= stage_.repeatable_up_to && !stage_.running.contains(rank)) stage_.processes.erase(rank);
    stage_.begin({rank.value++}, {.job = to_text(entry.order.job),
                                  .attempt = to_text(report.attempt),
                                  .node = node_name(node),
                                  .can_be_ended = true});
  }
  const Script script = Script::of(entry.order.command);
  end_after(script.runs_for, entry, script.exit_code == 0 ? Cause::Completed : Cause::NonZeroExit,
            script.exit_code);
  if (const auto limit = entry.order.time_limit) end_after(*limit + 1min, entry, Cause::TimeLimit, kKilled);
}

void Engine::end_after(Duration delay, Entry& entry, Cause cause, int exit_code) {
  stage_.timeline.after(delay, entry.life, [this, &entry, cause, exit_code] {
    end(entry, cause, exit_code);
    start_what_fits();
  });
}

void Engine::end(Entry& entry, Cause cause, int exit_code) {
  Report& report = entry.report;
  if (report.stage != engine::Stage::Running) return;
  AttemptId rank = report.attempt;
  for (const std::size_t node : entry.nodes) {
    used_.at(node) -= entry.order.claim;
    stage_.processes.at(rank).outcome = {.ending = Ending::Exited, .exit_code = exit_code};
    stage_.running.erase({rank.value++});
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

engine::Survey Engine::survey() const {
  engine::Survey survey{.account = std::string(kAccount)};
  for (std::size_t node = 0; node < used_.size(); ++node) {
    engine::Node& shown =
        survey.nodes.emplace_back(engine::Node{.name = node_name(node), .used = used_.at(node)});
    shown.shape.gpus = {.model = "h100", .count = kGpusPerNode};
    shown.shape.cpus = whole_cpus(64);
    shown.shape.memory = gibibytes(256);
  }
  return survey;
}

}  // namespace weir::sim
