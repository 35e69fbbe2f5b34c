#include "replay/replay.hpp"

#include <unordered_map>

#include "control/estimates.hpp"
#include "control/views.hpp"
#include "replay/fleet.hpp"
#include "replay/workload.hpp"

namespace weir::replay {
namespace {

JobSpec spec_of(const TracedJob& job, std::string workspace) {
  JobSpec spec{.command = {"true"},
               .workspace = std::move(workspace),
               .priority = job.priority,
               .cpus = job.cpus,
               .memory = job.memory};
  if (job.time_limit) spec.time_limit = Timeout{job.time_limit};
  if (job.nodes > 1) spec.nodes = job.nodes;
  if (job.nodes == 1 && job.gpus == whole_gpus(devices_of(job.gpus)) && job.gpus != GpuAmount()) {
    spec.total_gpus = devices_of(job.gpus);
  } else {
    spec.gpus.count = job.gpus.part(1, job.nodes);
  }
  return spec;
}

AttemptRecord record_of(const Attempt& attempt) {
  AttemptRecord record{.period = {.from = attempt.assigned_at, .to = attempt.ended_at.value()},
                       .cause = attempt.cause.value()};
  for (const Rank& rank : attempt.ranks)
    record.ranks.push_back({.node = rank.node_name, .gpus = rank.claim.gpus});
  return record;
}

/// How long the controller's own timers are followed once no job runs or is to come. It always has some, so
/// only a bound can end a replay. Nodes that stay idle for longer than this count as kept for good.
Duration patience_with(const Cluster& cluster, const Options& options) {
  constexpr Duration kLongestIdle = 30 * 24h;
  Duration idle{};
  for (const auto& [name, group] : cluster.groups())
    idle = std::max(idle, group.spec.scale_down_after.value_or(Timeout{}).length.value_or(0ms));
  return 24h + options.boot_time + std::min(idle, kLongestIdle);
}

Result<> check_boot_time(const Declared<NodeGroupSpec>& group, Duration boot_time) {
  const auto timeout = group.spec.boot_timeout.value_or(Timeout{}).length;
  if (!timeout || boot_time <= *timeout) return {};
  return fail(ErrorCode::Invalid,
              "no node of the group {} would boot: the boot time of {} is past its bootTimeout of {}",
              group.metadata.name, boot_time, *timeout);
}

class Replay {
 public:
  Replay(const Cluster& cluster, const Trace& trace, const Options& options)
      : cluster_(cluster),
        trace_(trace),
        options_(options),
        patience_(patience_with(cluster, options)),
        now_(trace.front().submit),
        active_at_(now_),
        controller_({.installation = "replay"}, now_),
        fleet_(now_, options.boot_time, options.spot_traces),
        workload_(trace, options.restart_penalty),
        jobs_(trace.size()) {}

  Result<History> run() && {
    WEIR_TRY(set_up());
    for (std::optional<Time> next = now_; next; next = next_round()) {
      now_ = std::max(now_, *next);
      WEIR_TRY(run_round());
      if (options_.on_progress) options_.on_progress(arrived_ - live_.size());
    }
    explain_stuck_jobs();
    const Time end = std::max(active_at_, fleet_.changed_at());
    return History{.period = {.from = trace_.front().submit, .to = end},
                   .jobs = std::move(jobs_),
                   .nodes = fleet_.records(end),
                   .restart_penalty = options_.restart_penalty};
  }

 private:
  Result<> set_up() {
    WEIR_TRY(cluster_.declare(controller_, trace_));
    for (const auto& [name, group] : cluster_.groups()) {
      WEIR_TRY(group.spec.is_rented() ? check_boot_time(group, options_.boot_time)
                                      : fleet_.join(controller_, group));
    }
    return settle();
  }

  std::optional<Time> next_round() const {
    if (!inbox_.empty()) return now_;
    Time next = workload_.next_end().value_or(Time::max());
    if (arrived_ < trace_.size()) next = std::min(next, trace_[arrived_].submit);
    // A job that waits for money or for spot capacity may have to wait for a new period.
    constexpr Duration kLongestPeriod = 92 * 24h;
    const bool may_rent_later = !controller_.state().admission.by_workspace.empty() ||
                                controller_.state().admission.bursts.next() ||
                                (!live_.empty() && !options_.spot_traces.empty());
    const Time horizon =
        next == Time::max() ? active_at_ + patience_ + (may_rent_later ? kLongestPeriod : 0ms) : next;
    next = std::min(
        {next, fleet_.next_event().value_or(Time::max()), controller_.next_deadline().value_or(Time::max())});
    return next <= horizon ? std::optional(next) : std::nullopt;
  }

  Result<> run_round() {
    controller_.advance(now_);
    workload_.collect_ends(now_, inbox_);
    fleet_.collect_events(now_, inbox_);
    for (const Observation& observation : inbox_) controller_.observe(observation);
    inbox_.clear();
    while (arrived_ < trace_.size() && trace_[arrived_].submit <= now_) submit(arrived_++);
    WEIR_TRY(settle());
    return forecast();
  }

  /// Estimates matter only to the jobs that wait to burst, and take too long to renew as often as a server
  /// does.
  Result<> forecast() {
    constexpr Duration kInterval = 1min;
    if (!controller_.state().admission.bursts.next() || now_ < forecast_at_ + kInterval) return {};
    const auto situation = controller_.take_situation();
    if (!situation) return {};
    forecast_at_ = now_;
    controller_.adopt(control::forecast(*situation));
    return settle();
  }

  void submit(std::size_t index) {
    const TracedJob& job = trace_[index];
    JobRecord& record = jobs_[index];
    record.workspace = cluster_.workspace_of(job);
    control::JobRequest request{.spec = spec_of(job, valid_name(record.workspace))};
    const Result<SubmissionId> id = [&]() -> Result<SubmissionId> {
      WEIR_TRY(complete(request.spec));
      return controller_.submit(valid_name(Cluster::user_of(job)), std::move(request));
    }();
    if (id) {
      live_.emplace(id->value, index);
    } else {
      record.fate = Fate::Refused;
      record.message = id.error().message;
    }
    active_at_ = now_;
    fruitless_attempts_ = 0;
  }

  Result<> settle() {
    const control::Output output = controller_.settle();
    for (const effect::ToAgent& effect : output.effects.agents) WEIR_TRY(perform(effect));
    for (const effect::ToProvider& call : output.effects.providers)
      inbox_.push_back(fleet_.answer(call, now_));
    for (const Job& job : output.changes.jobs) record(job);

    constexpr std::size_t kFarBeyondReason = 1000;
    if (fruitless_attempts_ <= kFarBeyondReason + 2 * live_.size()) return {};
    return fail(ErrorCode::Internal, "at {} s of the trace, jobs preempt each other without end",
                now_.time_since_epoch() / 1s);
  }

  Result<> perform(const effect::ToAgent& effect) {
    if (const auto* start = std::get_if<effect::Start>(&effect))
      inbox_.emplace_back(workload_.start(live_.at(start->job.submission.value), *start, now_));
    if (const auto* prepare = std::get_if<effect::Prepare>(&effect))
      inbox_.emplace_back(observation::StagePrepared{.connection = prepare->connection,
                                                     .report = {.stage = prepare->message.stage}});
    if (const auto* stop = std::get_if<effect::Stop>(&effect)) workload_.stop(stop->message.attempt, now_);
    // A node that is given back is told to retry.
    if (const auto* refuse = std::get_if<effect::Refuse>(&effect);
        refuse != nullptr && !refuse->message.retry)
      return fail(ErrorCode::Invalid, "{}: a node cannot join: {}", cluster_.source(),
                  refuse->message.reason);
    return {};
  }

  void record(const Job& job) {
    const auto live = live_.find(job.id.submission.value);
    JobRecord& record = jobs_[live->second];
    for (const Attempt& attempt : std::span(job.attempts).subspan(record.attempts.size())) {
      if (!attempt.ended_at) break;
      record.attempts.push_back(record_of(attempt));
      active_at_ = now_;
      fruitless_attempts_ += attempt.cause == Cause::Preempted ? 1 : 0;
    }
    if (!job.conclusion) return;
    record.fate = record.attempts.empty() ? Fate::Refused : Fate::Finished;
    if (record.attempts.empty()) record.message = job.conclusion->message;
    live_.erase(live);
    fruitless_attempts_ = 0;
  }

  void explain_stuck_jobs() {
    const control::State& state = controller_.state();
    for (const auto& [id, job] : state.jobs) {
      Wait wait = *control::snapshot(state, job).wait;
      // Nothing ever joins here.
      if (wait.reason == WaitReason::NoNodes) {
        wait.message = fmt::format(
            "pool {} has no nodes; give its static group minNodes and an instance type, or the workspace a "
            "defaultPool",
            job.spec().pool);
      }
      jobs_[live_.at(id.submission.value)].message = std::move(wait.message);
    }
  }

  const Cluster& cluster_;
  const Trace& trace_;
  const Options& options_;
  const Duration patience_;

  Time now_;
  /// When a job last arrived, or an attempt ended.
  Time active_at_;
  Time forecast_at_ = Time::min();
  control::Controller controller_;
  Fleet fleet_;
  Workload workload_;
  /// What the controller is told in the next round, which is at this same instant.
  std::vector<Observation> inbox_;

  std::size_t arrived_ = 0;
  /// The position in the trace of each submission that has not finished.
  std::unordered_map<std::int64_t, std::size_t> live_;
  std::vector<JobRecord> jobs_;
  /// Those that were preempted since a job last arrived or finished.
  std::size_t fruitless_attempts_ = 0;
};

}  // namespace

Result<History> replay(const Cluster& cluster, const Trace& trace, const Options& options) {
  return Replay(cluster, trace, options).run();
}

}  // namespace weir::replay
