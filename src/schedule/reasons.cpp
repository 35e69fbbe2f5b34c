#include "schedule/reasons.hpp"

#include "model/text.hpp"
#include "schedule/feasibility.hpp"

namespace weir::schedule {
namespace {

std::string why_promised(const Cluster& cluster, const Tenant& tenant) {
  std::set<JobId> leaving;
  for (const Seat& seat : tenant.seats) {
    for (const Lodger& lodger : cluster.host(seat.node).lodgers) {
      if (lodger.tenant->stage == Stage::Leaving) leaving.insert(lodger.tenant->job());
    }
  }
  std::vector<std::string> names;
  for (const JobId job : leaving) names.push_back(to_text(job));
  return fmt::format("its place is held for it, and it starts when {} {} {} stopped",
                     names.size() == 1 ? "job" : "jobs", join_some(names),
                     names.size() == 1 ? "has" : "have");
}

std::string why_limited(const Line& line) {
  const TeamShare& team = line.lane->team();
  const Terms& terms = *line.first().terms;
  const GpuAmount gpus = line.want().gpus;
  if (const auto& limit = team.total->limit; limit && team.total->held + gpus > *limit) {
    return fmt::format(
        "it needs {} more, and workspace {} holds {} of its maxGpus of {} in all pools together; another "
        "pool will not help",
        gpus, terms.workspace, team.total->held, *limit);
  }
  return fmt::format("it needs {} more, and workspace {} holds {} of its maxGpus of {} in pool {}", gpus,
                     terms.workspace, team.held, team.limit.value_or(GpuAmount()), terms.pool);
}

std::string why_not_borrowing(const Line& line) {
  const TeamShare& team = line.lane->team();
  return fmt::format(
      "it would go past the {} GPUs that workspace {} is guaranteed in pool {}, the rest are guaranteed to "
      "others or "
      "taken, and {}",
      team.guarantee, line.first().terms->workspace, team.pool->policy.name,
      team.pool->policy.scheduler.preemption ? "only preemptible jobs borrow"
                                             : "without preemption no job borrows");
}

}  // namespace

Verdict verdict_on(const Board& board, JobId job) {
  const Line* line = board.queue.find_line(job);
  if (line == nullptr) return {.reason = WaitReason::Preempting};
  if (const auto limit = limit_on(*line, board.cluster)) return {.reason = *limit};
  if (!line->bid->may_own()) return {.reason = WaitReason::Guarantee};
  if (line->lane->pool().policy.has_engine) return {.reason = WaitReason::Engine};
  if (line->want().full_in == board.passes) return {.reason = WaitReason::Resources};
  return {.reason = WaitReason::Priority, .behind = line->want().reserved_for};
}

Wait wait_of(const Board& board, JobId job) {
  if (const Tenant* promised = board.cluster.find_tenant(job))
    return {.reason = WaitReason::Preempting, .message = why_promised(board.cluster, *promised)};
  const Line& line = *board.queue.find_line(job);
  if (line.is_provided_for(job)) return *line.provision->wait;
  if (line.provision && line.provision->obstacle) return *line.provision->obstacle;
  const auto [reason, behind] = verdict_on(board, job);
  switch (reason) {
    case WaitReason::ArrayLimit:
      return {.reason = reason, .message = "as many elements of its array run as it allows"};
    case WaitReason::Engine: return {.reason = reason};
    case WaitReason::Limit: return {.reason = reason, .message = why_limited(line)};
    case WaitReason::Priority:
      return {
          .reason = reason,
          .message = fmt::format("the room for it is held for job {}, which is ahead in the queue", behind)};
    default: break;
  }
  if (line.lane->pool().policy.has_engine)
    return {.reason = WaitReason::Guarantee, .message = why_not_borrowing(line)};
  Wait wait = why_no_room(*line.want().request, line.lane->pool().policy, board.cluster.kinds());
  if (reason == WaitReason::Guarantee && wait.reason == WaitReason::Resources)
    return {.reason = reason, .message = why_not_borrowing(line)};
  return wait;
}

}  // namespace weir::schedule
