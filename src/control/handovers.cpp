#include "control/handovers.hpp"

#include "control/engine_funding.hpp"
#include "control/jobs.hpp"
#include "control/managed_groups.hpp"
#include "control/rentals.hpp"
#include "model/text.hpp"
#include "schedule/reasons.hpp"

namespace weir::control {
namespace {

constexpr std::int64_t kFewJobs = 4;
constexpr Duration kLately = 10s;

int priority_of(const Job& job) {
  return job.spec().priority.value_or(kDefaultPriority);
}

/// The jobs that wait in one engine, as one more sees them.
class Window {
 public:
  Window(const State& state, const Job& job)
      : job_(job),
        pool_(state.configuration.pools.at(job.spec().pool).spec),
        live_(state.engines.at(job.spec().pool)) {
    for (const AttemptId id : live_.waiting) {
      const Job& other = state.jobs.at(live_.handovers.at(id).job);
      // A service's replicas are few, and none is behind another. A job that has a node coming is in no one's
      // way.
      if (!other.submission->replica && !has_node_coming(state, other)) waiting_.push_back(&other);
    }
    placed_lately_ =
        std::ranges::count_if(live_.placements, [&](Time at) { return at > state.now - kLately; });
  }

  std::vector<JobId> displaced() const {
    const auto is_same_lane = [&](const Job* other) {
      return is_same_user(other) && priority_of(*other) == priority_of(job_);
    };
    std::vector<JobId> jobs;
    if (std::ranges::any_of(waiting_, is_same_lane)) return jobs;
    ByName<std::int64_t> by_user;
    for (const Job* other : waiting_) {
      const bool is_surplus = priority_of(*other) == priority_of(job_) &&
                              pool_.scheduler.type != QueueOrder::Priority &&
                              ++by_user[other->submission->user] > kFewJobs;
      if (priority_of(*other) < priority_of(job_) || is_surplus) jobs.push_back(other->id);
    }
    return jobs;
  }

  /// Once `displaced` jobs have left.
  std::optional<std::string> why_closed(std::size_t displaced, const Fit& fit) const {
    const EngineSpec& engine = pool_.engine.value();
    if (job_.submission->replica) return std::nullopt;
    if (std::cmp_greater_equal(waiting_.size() - displaced, engine.max_waiting))
      return fmt::format("{} wait in {} already, which is the pool's maxWaiting",
                         counted(std::ssize(waiting_), "job"), engine.name());
    const Request request = job_.spec().request();
    const std::int64_t alike = std::ranges::count_if(waiting_, [&](const Job* other) {
      return is_same_user(other) && priority_of(*other) >= priority_of(job_) &&
             (other->submission == job_.submission || other->spec().request() == request);
    });
    const bool is_autoscaled = engine.kubernetes && engine.kubernetes->autoscaled;
    if (alike >= kFewJobs * (1 + placed_lately_) && !is_autoscaled)
      return fmt::format("{} like it wait in {} already", counted(alike, "job"), engine.name());
    // Kubernetes places pods one by one, so two gangs could each hold what the other lacks.
    const auto is_gang = [&](const Job* other) {
      return other->attempts.back().ranks.size() > 1 &&
             (displaced == 0 || priority_of(*other) >= priority_of(job_));
    };
    if (engine.kubernetes && engine.kubernetes->kueue_queue.empty() && fit.request.nodes > 1 &&
        (std::ranges::any_of(waiting_, is_gang) || has_partial_gang()))
      return "another gang is being placed, and without Kueue two could block each other";
    return std::nullopt;
  }

  /// What the engine says of the first that it has a word for.
  std::string first_reason() const {
    for (const Job* other : waiting_) {
      const std::string& message = live_.handovers.at(other->attempts.back().ranks.front().id).report.message;
      if (!message.empty()) return fmt::format("; of job {} it says: {}", other->id, message);
    }
    return "";
  }

 private:
  bool is_same_user(const Job* other) const { return other->submission->user == job_.submission->user; }

  bool has_partial_gang() const {
    return std::ranges::any_of(live_.handovers, [](const auto& each) {
      const engine::Report& report = each.second.report;
      return report.stage == engine::Stage::Placed && std::ranges::count(report.nodes, "") > 0;
    });
  }

  const Job& job_;
  const PoolSpec& pool_;
  const LiveEngine& live_;
  std::vector<const Job*> waiting_;
  std::int64_t placed_lately_ = 0;
};

struct Plan {
  Request request;
  Handover handover;
  std::vector<JobId> displaced;
};

std::expected<Plan, Wait> plan_for(const State& state, const Job& job, bool may_own) {
  const Pool& pool = state.configuration.pools.at(job.spec().pool);
  const LiveEngine& live = state.engines.at(job.spec().pool);
  const auto wait = [](WaitReason reason, std::string message) {
    return std::unexpected(Wait{.reason = reason, .message = std::move(message)});
  };
  const std::string_view engine = pool.spec.engine.value().name();
  if (live.calls.failures > 0)
    return wait(WaitReason::EngineUnavailable,
                fmt::format("{} cannot be used: {}", engine, live.calls.error));
  if (!live.survey) return wait(WaitReason::Engine, fmt::format("{} is being asked for its nodes", engine));

  Result<Fit> fit = fit_of(state.configuration, live, job.spec(), pool);
  if (!fit) return wait(WaitReason::Infeasible, std::move(fit.error().message));
  fit->may_own &= may_own;
  if (!may_own && pool.spec.node_groups.empty()) return wait(WaitReason::Guarantee, "");
  const Window window(state, job);
  std::vector<JobId> displaced = window.displaced();
  if (const auto closed = window.why_closed(displaced.size(), *fit))
    return wait(WaitReason::Engine, *closed + window.first_reason());
  Handover handover = WEIR_TRY(fund(state, job, *fit));
  return Plan{
      .request = std::move(fit->request), .handover = std::move(handover), .displaced = std::move(displaced)};
}

void begin_attempt(State& state, Job& job, Plan plan) {
  for (const JobId id : plan.displaced) withdraw_from_engine(state, state.jobs.at(id));
  const Demand& each = plan.request.each;
  const Claim claim{.gpus = each.gpus.count,
                    .cpus = each.cpus.value_or(Cpus()),
                    .memory = each.memory.value_or(Bytes()),
                    .auxiliary_places = each.is_auxiliary() ? 1 : 0};
  const Cost nothing{.currency = plan.handover.price_per_hour.value_or(Cost{}).currency};
  Attempt& attempt = job.attempts.emplace_back(
      Attempt{.account = account_of(state, job),
              .log_limit = state.configuration.pools.at(job.spec().pool).spec.max_log_size,
              .grace = grace_of(state, job.spec()),
              .assigned_at = state.now,
              .handover = std::move(plan.handover)});
  for (int rank = 0; rank < plan.request.nodes; ++rank)
    attempt.ranks.push_back(
        {.id = {++state.counters.attempt}, .claim = claim, .cost = nothing, .charged_until = state.now});
  job.state = JobState::Starting;
  state.save(job);
  track_handover(state, job);
}

/// For a job that was accepted before the engine had told of itself.
Result<> check_again(const State& state, const Job& job) {
  const Pool& pool = state.configuration.pools.at(job.spec().pool);
  WEIR_TRY(check_user_for_engine(state, state.configuration.users.at(job.submission->user), pool));
  return check_engine_limits(state.engines.at(job.spec().pool).survey.value(), job.spec(), pool);
}

/// Whether a job that finds no room, and gets no new node, would be given a group if it were handed over now.
/// It may have had no money, or its own group may since have filled up or failed.
bool could_rent_elsewhere(const State& state, const Job& job) {
  const Pool& pool = state.configuration.pools.at(job.spec().pool);
  if (pool.spec.node_groups.empty() || !handover_of(state, job).report.lacks_room ||
      !state.engines.at(job.spec().pool).warning.empty())
    return false;
  const std::optional<Wait> obstacle = why_no_new_node(state, job);
  if (obstacle && obstacle->reason != WaitReason::CannotRent && obstacle->reason != WaitReason::MaxNodes)
    return false;
  const Result<Fit> fit = fit_of(state.configuration, state.engines.at(job.spec().pool), job.spec(), pool);
  if (!fit) return false;
  const std::expected<Handover, Wait> terms = fund(state, job, *fit);
  return terms && !terms->group.empty() && terms->group != job.attempts.back().handover->group;
}

}  // namespace

void hand_over(State& state, const std::string& pool) {
  LiveEngine& live = state.engines.at(pool);
  std::erase_if(live.placements, [&](Time at) { return at <= state.now - kLately; });
  if (!live.is_ready()) return;
  for (const AttemptId id : std::set(live.waiting)) {
    Job& job = state.jobs.at(live.handovers.at(id).job);
    if (could_rent_elsewhere(state, job)) withdraw_from_engine(state, job);
  }
  std::vector<std::pair<JobId, std::string>> refused;
  state.scheduler.hand_over(pool, live.capacity, [&](JobId id, bool may_own) {
    Job& job = state.jobs.at(id);
    if (Result<> allowed = check_again(state, job); !allowed) {
      refused.emplace_back(id, std::move(allowed.error().message));
      return false;
    }
    std::expected<Plan, Wait> plan = plan_for(state, job, may_own);
    if (!plan) return false;
    begin_attempt(state, job, *std::move(plan));
    return true;
  });
  for (auto& [id, message] : refused)
    conclude(state, state.jobs.at(id),
             {.at = state.now, .cause = Cause::StartFailed, .message = std::move(message)});
}

Wait why_not_handed_over(const State& state, const Job& job) {
  Wait own = schedule::wait_of(state.scheduler.board(), job.id);
  if (own.reason != WaitReason::Engine && own.reason != WaitReason::Guarantee) return own;
  std::expected<Plan, Wait> plan = plan_for(state, job, own.reason == WaitReason::Engine);
  if (!plan && plan.error().reason == WaitReason::Guarantee) return own;
  if (!plan) return std::move(plan).error();
  return {.reason = WaitReason::Priority,
          .message = "it is behind a job like it, which is not handed over yet"};
}

void withdraw_from_engine(State& state, Job& job) {
  if (!job.waits_in_engine()) return;
  job.attempts.back().handover->is_withdrawn = true;
  state.save(job);
  revise_handover(state, job);
}

void track_handover(State& state, const Job& job) {
  state.engines.at(job.spec().pool).handovers[job.attempts.back().ranks.front().id].job = job.id;
  revise_handover(state, job);
}

void revise_handover(State& state, const Job& job) {
  LiveEngine& live = state.engines.at(job.spec().pool);
  const Attempt& attempt = job.attempts.back();
  if (job.waits_in_engine() && !attempt.handover->is_withdrawn) {
    live.waiting.insert(attempt.ranks.front().id);
  } else {
    live.waiting.erase(attempt.ranks.front().id);
  }
  live.has_news = state.wants_pass = true;
  live.stirred_at = state.now;
  live.next_survey_at = std::min(live.next_survey_at, state.now + live.settings.poll_interval);
}

void drop_handover(State& state, const Job& job) {
  revise_handover(state, job);
  LiveEngine& live = state.engines.at(job.spec().pool);
  live.waiting.erase(job.attempts.back().ranks.front().id);
  live.handovers.erase(job.attempts.back().ranks.front().id);
}

}  // namespace weir::control
