#include "control/queue_views.hpp"

#include "control/choices.hpp"
#include "control/views.hpp"
#include "control/waiting.hpp"
#include "model/job_brief.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

std::string title_of(const Submission& submission) {
  constexpr std::size_t kLongest = 120;
  if (!submission.spec.display_name.empty()) return submission.spec.display_name;
  return submission.replica ? submission.replica->service : command_start(submission.spec, kLongest);
}

std::vector<std::string> nodes_kept_for(const State& state, JobId job) {
  const schedule::Board& board = state.scheduler.board();
  std::vector<NodeId> ids;
  if (const schedule::Tenant* promised = board.cluster.find_tenant(job)) {
    for (const schedule::Seat& seat : promised->seats) ids.push_back(seat.node);
  } else if (const auto senior = board.queue.seniors().find(job); senior != board.queue.seniors().end()) {
    ids = senior->second.nodes;
  }
  std::vector<std::string> names;
  for (const NodeId id : ids) {
    if (const auto node = state.nodes.find(id); node != state.nodes.end())
      names.push_back(node->second.stored.name);
  }
  return names;
}

bool could_rent(const State& state, const Job& job) {
  const std::string& pool = job.spec().pool;
  return job.state == JobState::Queued && !state.engines.contains(pool) && !why_kept_back(state, job) &&
         state.scheduler.board().shares.pools().at(pool).policy.can_rent();
}

QueueEntry entry_of(const State& state, const Job& job, std::optional<int> position) {
  const JobSpec& spec = job.spec();
  const JobStatus status = present(snapshot(state, job)).status;
  QueueEntry entry{.job = job.id,
                   .title = title_of(*job.submission),
                   .type = spec.type,
                   .state = status.state,
                   .user = status.user,
                   .workspace = spec.workspace,
                   .pool = spec.pool,
                   .priority = spec.priority.value_or(kDefaultPriority),
                   .request = summary(spec.request()),
                   .gpus = spec.request().most_gpus(),
                   .time_limit = spec.limit(),
                   .submitted_at = status.submitted_at,
                   .reason = status.reason,
                   .message = status.message,
                   .estimated_start = status.estimated_start,
                   .estimate_note = status.estimate_note};
  if (!job.is_waiting()) {
    const Attempt& attempt = job.attempts.back();
    entry.gpus = attempt.gpus();
    entry.nodes = attempt.node_names();
    entry.unreachable = std::ranges::any_of(attempt.ranks, [&](const Rank& rank) {
      const auto node = state.nodes.find(rank.node);
      return !rank.ended_at && node != state.nodes.end() && !node->second.is_in_touch();
    });
    entry.assigned_at = attempt.assigned_at;
    if (const schedule::Tenant* tenant = state.scheduler.board().cluster.find_tenant(job.id))
      entry.expected_end = tenant->expected_end(state.now);
    return entry;
  }
  entry.position = position;
  entry.nodes = nodes_kept_for(state, job.id);
  if (!could_rent(state, job)) return entry;
  RentOutlook outlook = rent_outlook(state, job);
  entry.rent = std::move(outlook.rent);
  entry.rents_at = outlook.rents_at;
  entry.rent_note = std::move(outlook.note);
  return entry;
}

}  // namespace

Roll take_roll(const State& state, const JobFilter& is_wanted) {
  const schedule::Board& board = state.scheduler.board();
  Roll roll;
  for (const auto& [id, job] : state.jobs) {
    if (job.is_waiting() && is_wanted(job)) roll.wanted.push_back(id);
  }
  if (roll.wanted.empty()) return roll;
  for (const auto& [name, pool] : board.shares.pools()) {
    std::vector<JobId> first;
    if (const auto engine = state.engines.find(name); engine != state.engines.end()) {
      for (const auto& [id, handover] : engine->second.handovers) {
        if (state.jobs.at(handover.job).waits_in_engine()) first.push_back(handover.job);
      }
    }
    for (const JobId id : board.cluster.promised()) {
      if (state.jobs.at(id).spec().pool == name) first.push_back(id);
    }
    roll.pools.push_back({std::move(first), schedule::lineup_of(board.queue, pool, state.now)});
  }
  return roll;
}

std::vector<Place> waiting_in_order(const Roll& roll) {
  std::vector<Place> places;
  std::vector<bool> is_placed(roll.wanted.size());
  for (const Roll::OfPool& pool : roll.pools) {
    std::vector<JobId> jobs = pool.first;
    std::ranges::copy(schedule::jobs_in_order(pool.rest), std::back_inserter(jobs));
    int position = 0;
    for (const JobId job : jobs) {
      ++position;
      const auto wanted = std::ranges::lower_bound(roll.wanted, job);
      if (wanted == roll.wanted.end() || *wanted != job) continue;
      is_placed[wanted - roll.wanted.begin()] = true;
      places.push_back({.job = job, .position = position});
    }
  }
  for (std::size_t index = 0; index < roll.wanted.size(); ++index) {
    if (!is_placed[index]) places.push_back({.job = roll.wanted[index]});
  }
  return places;
}

std::vector<Place> running_in_order(const State& state, const JobFilter& is_wanted) {
  std::vector<std::pair<Time, JobId>> ends;
  for (const auto& [id, tenant] : state.scheduler.board().cluster.tenants()) {
    if (const Job& job = state.jobs.at(id); !job.is_waiting() && is_wanted(job))
      ends.emplace_back(tenant.expected_end(state.now).value_or(Time::max()), id);
  }
  std::ranges::sort(ends);
  std::vector<Place> places;
  for (const auto& [end, id] : ends) places.push_back({.job = id});
  return places;
}

std::vector<Place> reserving(const State& state, const JobFilter& is_wanted) {
  const schedule::Board& board = state.scheduler.board();
  std::set<JobId> ids = board.cluster.promised();
  for (const auto& [id, senior] : board.queue.seniors()) {
    if (!senior.nodes.empty()) ids.insert(id);
  }
  std::vector<Place> places;
  for (const JobId id : ids) {
    const auto job = state.jobs.find(id);
    if (job != state.jobs.end() && job->second.is_waiting() && is_wanted(job->second))
      places.push_back({.job = id});
  }
  return places;
}

std::vector<QueueEntry> entries_at(const State& state, std::span<const Place> places) {
  std::vector<QueueEntry> entries;
  for (const Place& place : places) {
    if (const auto job = state.jobs.find(place.job); job != state.jobs.end())
      entries.push_back(entry_of(state, job->second, place.position));
  }
  return entries;
}

}  // namespace weir::control
