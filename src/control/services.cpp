#include "control/services.hpp"

#include "control/admission.hpp"
#include "control/choices.hpp"
#include "control/handovers.hpp"
#include "control/jobs.hpp"
#include "control/managed_groups.hpp"
#include "control/recalls.hpp"
#include "control/replica_requests.hpp"
#include "control/starts.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr Duration kFirstBackoff = 1s;
constexpr Duration kLongestBackoff = 5min;
/// Each try may rent a node, and pay for its boot and its idle time.
constexpr Duration kLongestBackoffAtCost = 6h;
/// A replica that has been ready for this long shows that earlier failures are over.
constexpr Duration kTimeToProve = 10min;
/// Until a replica is ready, so that it gets requests soon after.
constexpr Duration kStartupProbePeriod = 1s;
/// For what no event announces, such as a new replica that finds no room, or a pool that gains a node.
constexpr Duration kSecondLook = 2s;
/// For an engine to find room, or to begin adding a node.
constexpr Duration kPatienceWithEngine = 10s;

class Reviewer {
 public:
  Reviewer(State& state, Service& service, Alarm& alarm)
      : state_(state), service_(service), live_(state.services[service.metadata.name]), alarm_(alarm) {}

  void run() {
    for (auto& [id, replica] : live_.replicas) tend(state_.jobs.at(id), replica);
    sort_replicas();
    leave_empty_pools();
    retire_surplus();
    make_missing();
  }

 private:
  void probe(const Job& job, Duration timeout, bool awaits_quiet) {
    const Rank& rank = job.attempts.back().ranks.front();
    const auto connection = state_.nodes.at(rank.node).connection;
    if (!connection) return;
    state_.journal.effects.probes.push_back({.connection = *connection,
                                             .attempt = rank.id,
                                             .port = port_of(job),
                                             .path = job.submission->replica.value().health_path,
                                             .timeout = timeout,
                                             .awaits_quiet = awaits_quiet});
  }

  void tend(Job& job, LiveReplica& replica) {
    if (job.state != JobState::Running) return;
    const Attempt& attempt = job.attempts.back();
    const HealthCheck& check = service_.spec.health_check;
    if (alarm_.due(replica.drained_by)) return cancel(state_, kSystemActor, job.id);
    // An engine checks its replicas' health itself.
    if (replica.drained_by || attempt.handover) return;

    // A node that is away, or a server that was, says nothing about its replicas.
    const LiveNode& node = state_.nodes.at(attempt.ranks.front().node);
    const Time watched_from = std::max(attempt.started_at().value(), node.link_changed_at);
    if (!attempt.ready_at && node.connection && alarm_.due(watched_from + check.startup_timeout)) {
      return recall(state_, job, Cause::Unhealthy,
                    fmt::format("not healthy within its startupTimeout of {}: {}", check.startup_timeout,
                                replica.failure));
    }
    if (attempt.ready_at && replica.failed_probes >= check.failures) {
      return recall(state_, job, Cause::Unhealthy,
                    fmt::format("failed {} in a row: {}", counted(replica.failed_probes, "health check"),
                                replica.failure));
    }
    if (!alarm_.due(replica.next_probe_at)) return;
    probe(job, check.timeout, false);
    // The answer brings this forward. A node that is away has not been asked.
    replica.next_probe_at =
        state_.now + (node.connection ? check.timeout + check.period : kStartupProbePeriod);
    alarm_.ring_at(replica.next_probe_at);
  }

  /// Leaves out those that are on their way out. Each list has the ones most worth keeping first.
  void sort_replicas() {
    for (const auto& [id, replica] : live_.replicas) {
      Job& job = state_.jobs.at(id);
      if (job.state == JobState::Stopping || replica.drained_by) {
        ++leaving_;
        continue;
      }
      (job.submission->replica.value().revision == service_.revision ? current_ : outdated_).push_back(&job);
    }
    for (auto* jobs : {&current_, &outdated_}) {
      std::ranges::stable_sort(*jobs, std::greater(),
                               [&](const Job* job) { return std::pair(has_served(job), job->state); });
    }
  }

  static bool has_served(const Job* job) { return !job->attempts.empty() && job->attempts.back().ready_at; }

  void retire_last(std::vector<Job*>& jobs) {
    Job& job = *jobs.back();
    jobs.pop_back();
    leaving_ += job.has_current_attempt() ? 1 : 0;
    if (!has_served(&job) || job.is_handed_over()) return cancel(state_, kSystemActor, job.id);
    const Duration grace = job.attempts.back().grace;
    live_.replicas.at(job.id).drained_by = state_.now + grace;
    alarm_.ring_at(state_.now + std::max(grace, 1ms));
    probe(job, grace, true);
  }

  /// Whether a new replica waits for what an outdated one holds, with no node on its way.
  bool is_crowded_out(const Job* job) const {
    if (job->waits_in_engine()) {
      return alarm_.due(job->submission->submitted_at + kPatienceWithEngine) &&
             handover_of(state_, *job).report.lacks_room && !has_node_coming(state_, *job);
    }
    if (job->state != JobState::Queued || !current_terms(state_, job->id)) return false;
    constexpr std::array kForLackOfRoom{WaitReason::Resources, WaitReason::MaxNodes, WaitReason::Limit,
                                        WaitReason::Guarantee};
    const auto would_take_its_place = [&](const Job* old) {
      if (old->is_handed_over()) return job->spec().pool == old->spec().pool;
      const Shape shape = state_.shape_of(state_.nodes.at(old->attempts.back().ranks.front().node));
      return job->spec().pool == old->spec().pool && claim_on(shape, job->spec().request().each);
    };
    return alarm_.due(job->submission->submitted_at + kSecondLook) &&
           would_take_its_place(outdated_.back()) &&
           std::ranges::count(kForLackOfRoom, wait_of(state_, *job).reason) > 0;
  }

  /// A replica whose pool was only a guess must not wait there once another has a node for it.
  void leave_empty_pools() {
    if (!service_.spec.pool.empty() || current_.empty()) return;
    const Job& last = *current_.back();
    if (last.state != JobState::Queued || !current_terms(state_, last.id)) return;
    alarm_.ring_at(state_.now + kSecondLook);
    if (could_run_on_owned(state_, last.spec())) return;
    const WaitReason reason = wait_of(state_, last).reason;
    if (reason != WaitReason::NoNodes && reason != WaitReason::Infeasible) return;
    const Result<JobRequest> request = replica_request(state_, state_.configuration, service_);
    if (request && request->spec.pool != last.spec().pool) retire_last(current_);
  }

  void retire_surplus() {
    const std::int64_t wanted = service_.spec.replicas;
    while (std::ssize(current_) > wanted) retire_last(current_);
    while (!outdated_.empty() && !has_served(outdated_.back())) retire_last(outdated_);
    const auto serving = [&] { return std::ranges::count_if(current_, has_served) + std::ssize(outdated_); };
    while (!outdated_.empty() && serving() > wanted) retire_last(outdated_);
    if (outdated_.empty()) return;

    alarm_.ring_at(state_.now + kSecondLook);
    const bool must_make_room =
        is_exclusive() || std::ranges::any_of(current_, [&](const Job* job) { return is_crowded_out(job); });
    if (must_make_room && leaving_ == 0 && serving() == wanted) retire_last(outdated_);
  }

  /// Whether an old replica has the port, or the volume, that a new one needs.
  bool is_exclusive() const {
    return std::ranges::any_of(outdated_, [&](const Job* job) {
      const Replica& old = job->submission->replica.value();
      if (job->is_handed_over()) return old.volume && old.volume->access_mode == AccessMode::ReadWriteOnce;
      return old.port && old.port == service_.spec.port;
    });
  }

  void make_missing() {
    std::int64_t missing = service_.spec.replicas - std::ssize(current_);
    if (!outdated_.empty()) {
      const int spare = is_exclusive() ? 0 : 1;
      const bool is_trying_one = !std::ranges::all_of(current_, has_served);
      missing =
          is_trying_one ? 0 : std::min({missing, missing - std::ssize(outdated_) + spare, std::int64_t{1}});
    }
    live_.obstacle.clear();
    if (missing <= 0 || (service_.spec.port && leaving_ > 0)) return;
    if (const auto until = backs_off_until(state_, service_)) return alarm_.ring_at(until);
    const Result<JobRequest> request = replica_request(state_, state_.configuration, service_);
    if (!request || awaits_offers(state_, service_, *request)) {
      live_.obstacle = request ? "the offers are being fetched" : request.error().message;
      return alarm_.ring_at(state_.now + kSecondLook);
    }
    for (; missing > 0; --missing) accept(state_, service_.spec.user, *request);
    alarm_.ring_at(state_.now + kSecondLook);
  }

  State& state_;
  Service& service_;
  LiveService& live_;
  Alarm& alarm_;
  std::vector<Job*> current_;
  std::vector<Job*> outdated_;
  int leaving_ = 0;
};

bool is_failure(Cause cause) {
  constexpr std::array kNotItsOwn{Cause::Cancelled, Cause::Preempted, Cause::Interrupted, Cause::NodeLost,
                                  Cause::NodeFault, Cause::TimeLimit, Cause::Budget};
  return std::ranges::count(kNotItsOwn, cause) == 0;
}

}  // namespace

void review_soon(State& state, const std::string& service) {
  // A frozen controller shows the service without reviewing it.
  state.services.try_emplace(service);
  state.service_timers.set(service, state.now);
}

void review_service_of(State& state, const Job& job) {
  if (const auto& replica = job.submission->replica) review_soon(state, replica->service);
}

void review_services(State& state) {
  while (const auto name = state.service_timers.pop_due(state.now)) {
    const auto service = state.configuration.services.find(*name);
    if (service == state.configuration.services.end()) {
      if (state.services[*name].replicas.empty()) state.services.erase(*name);
      continue;
    }
    Alarm alarm(state.now);
    Reviewer(state, service->second, alarm).run();
    // If the review ended a replica, another is due at once.
    if (!state.service_timers.find(*name)) state.service_timers.set(*name, alarm.next());
  }
}

void note_replica_end(State& state, const Job& job) {
  const Replica& replica = job.submission->replica.value();
  state.services.at(replica.service).replicas.erase(job.id);
  review_soon(state, replica.service);
  const auto found = state.configuration.services.find(replica.service);
  if (found == state.configuration.services.end()) return;
  Service& service = found->second;
  const Conclusion& end = job.conclusion.value();
  for (const Attempt& attempt : job.attempts) service.cost.add(attempt.cost());
  if (is_failure(end.cause) && replica.revision == service.revision) {
    const bool was_proven =
        !job.attempts.empty() && job.attempts.back().ready_at.value_or(end.at) + kTimeToProve <= end.at;
    service.failures = was_proven ? 1 : service.failures + 1;
    service.last_failure = fmt::format("replica {0} {1}; see `weir logs {0}`", job.id, end.message);
    service.failed_at = state.now;
  }
  state.save(service);
}

void cancel_replicas(State& state, std::string_view actor, const std::string& service) {
  for (const auto& [id, replica] : std::map(state.services[service].replicas)) cancel(state, actor, id);
  review_soon(state, service);
}

void observe(State& state, const observation::Probed& probed) {
  const LiveNode* node = find_node(state, state.nodes_by_connection, probed.connection);
  if (node == nullptr || !node->attempts.contains(probed.attempt)) return;
  Job& job = state.jobs.at(node->attempts.at(probed.attempt));
  const std::string& name = job.submission->replica.value().service;
  const auto service = state.configuration.services.find(name);
  if (service == state.configuration.services.end()) return;
  LiveReplica& replica = state.services.at(name).replicas.at(job.id);
  Attempt& attempt = job.attempts.back();
  review_soon(state, name);
  if (probed.awaited_quiet) {
    replica.drained_by = state.now;
    return;
  }
  replica.failure = probed.failure;
  replica.failed_probes = probed.failure.empty() ? 0 : replica.failed_probes + 1;
  if (probed.failure.empty() && !attempt.ready_at) {
    attempt.ready_at = state.now;
    state.save(job);
    state.record(job, "ready", fmt::format("it passed the health check of service {}", name));
  }
  const Duration period = service->second.spec.health_check.period;
  replica.next_probe_at = state.now + (attempt.ready_at ? period : std::min(period, kStartupProbePeriod));
}

bool is_ready(const State& state, const Job& job, const LiveReplica& replica) {
  if (job.state != JobState::Running || !job.attempts.back().ready_at || replica.drained_by) return false;
  if (job.is_handed_over()) return handover_of(state, job).report.is_ready;
  return state.nodes.at(job.attempts.back().ranks.front().node).connection.has_value();
}

std::optional<Time> backs_off_until(const State& state, const Service& service) {
  if (!service.failed_at) return std::nullopt;
  const Duration longest = service.cost.amount > Money() ? kLongestBackoffAtCost : kLongestBackoff;
  const Time until = *service.failed_at + backoff(service.failures, kFirstBackoff, longest);
  return until > state.now ? std::optional(until) : std::nullopt;
}

}  // namespace weir::control
