#include "model/job_status.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

void keep_earliest(std::optional<Time>& earliest, std::optional<Time> time) {
  if (time && (!earliest || time < earliest)) earliest = time;
}

AttemptStatus status_of(const Attempt& attempt, int number) {
  AttemptStatus status{.number = number,
                       .nodes = attempt.node_names(),
                       .assigned_at = attempt.assigned_at,
                       .started_at = attempt.started_at(),
                       .ended_at = attempt.ended_at,
                       .cause = attempt.cause,
                       .preemption = attempt.preemption,
                       .exit_code = attempt.exit_code,
                       .message = attempt.message,
                       .cost = attempt.cost()};
  if (attempt.handover) status.engine_id = attempt.handover->engine_id;
  for (const Rank& rank : attempt.ranks) {
    status.ranks.push_back({.node = rank.node_name,
                            .gpus = rank.claim.gpus,
                            .gpu_indexes = rank.gpus,
                            .exit_code = rank.exit_code,
                            .not_enforced = rank.unenforced});
  }
  return status;
}

std::string why_stopping(const Job& job) {
  const Attempt& attempt = job.attempts.back();
  std::string why = attempt.preemption ? summary(*attempt.preemption) : attempt.message;
  if (why.empty() && attempt.recall) why = attempt.recall->message;
  if (!job.cancelled_by.empty()) why = "cancelled by " + job.cancelled_by;
  if (attempt.handover && !attempt.handover->is_placed) return why + "; waiting for its engine to drop it";
  std::vector<std::string> nodes;
  for (const Rank& rank : attempt.ranks) {
    if (!rank.ended_at) nodes.push_back(rank.node_name);
  }
  return fmt::format("{}; waiting for its processes on {} to end", why, join_some(nodes));
}

JobResource resource_of(const Submission& submission, const JobId& id, JobStatus status) {
  const std::string name = to_text(id);
  return {.metadata = {.name = name,
                       .description = submission.description,
                       .labels = submission.labels,
                       .annotations = submission.annotations,
                       .uid = "job-" + name,
                       .resource_version = std::to_string(submission.version)},
          .spec = submission.spec,
          .status = std::move(status)};
}

/// An array is in the state of its most telling element.
int weight(JobState state) {
  constexpr std::array kLeastFirst{JobState::Succeeded, JobState::Cancelled, JobState::Failed,
                                   JobState::Queued,    JobState::Stopping,  JobState::Starting,
                                   JobState::Running};
  return static_cast<int>(std::ranges::find(kLeastFirst, state) - kLeastFirst.begin());
}

int& counter_for(ArrayStatus& counts, JobState state) {
  switch (state) {
    case JobState::Queued: return counts.queued;
    case JobState::Succeeded: return counts.succeeded;
    case JobState::Failed: return counts.failed;
    case JobState::Cancelled: return counts.cancelled;
    default: return counts.running;
  }
}

}  // namespace

JobStatus status_of(const JobSnapshot& snapshot) {
  const Job& job = snapshot.job;
  JobStatus status{.state = job.state,
                   .user = job.submission->user,
                   .submitted_at = job.submission->submitted_at,
                   .estimated_start = snapshot.estimate.start,
                   .estimate_note = snapshot.estimate.full_note(),
                   .position = snapshot.position,
                   .origins = job.submission->origins};
  for (const Attempt& attempt : job.attempts) {
    status.attempts.push_back(status_of(attempt, static_cast<int>(status.attempts.size()) + 1));
    keep_earliest(status.started_at, attempt.started_at());
    status.cost.add(attempt.cost());
  }
  if (snapshot.wait) {
    status.reason = to_text(snapshot.wait->reason);
    status.message = snapshot.wait->message;
  } else if (job.conclusion) {
    status.reason = to_text(job.conclusion->cause);
    status.message = job.conclusion->message;
    status.ended_at = job.conclusion->at;
    const bool ended_by_attempt = !job.attempts.empty() && job.attempts.back().cause == job.conclusion->cause;
    if (ended_by_attempt) status.exit_code = job.attempts.back().exit_code;
  } else if (job.state == JobState::Stopping) {
    status.message = why_stopping(job);
    if (const Attempt& attempt = job.attempts.back(); attempt.handover && !attempt.warning.empty())
      status.message += "; " + attempt.warning;
  } else if (job.has_current_attempt()) {
    const Attempt& attempt = job.attempts.back();
    status.message = attempt.warning;
    if (const auto began = attempt.started_at()) status.expires_at = Timeout{job.spec().limit()}.from(*began);
  }
  if (job.submission->replica) status.service = job.submission->replica->service;
  return status;
}

JobResource present(const JobSnapshot& snapshot) {
  return resource_of(*snapshot.job.submission, snapshot.job.id, status_of(snapshot));
}

JobResource present_array(std::span<const JobSnapshot> elements) {
  const JobSnapshot& telling =
      *std::ranges::max_element(elements, {}, [](const JobSnapshot& each) { return weight(each.job.state); });
  JobStatus status = status_of(telling);
  status.attempts.clear();
  status.cost = {};
  ArrayStatus& counts = status.array.emplace();
  for (const JobSnapshot& element : elements) {
    ++counter_for(counts, element.job.state);
    for (const Attempt& attempt : element.job.attempts) {
      keep_earliest(status.started_at, attempt.started_at());
      status.cost.add(attempt.cost());
    }
    if (status.ended_at && element.job.conclusion)
      status.ended_at = std::max(*status.ended_at, element.job.conclusion->at);
  }
  const auto is_held = [](const JobSnapshot& each) {
    return each.job.state == JobState::Queued && each.job.hold;
  };
  if (const auto held = std::ranges::count_if(elements, is_held); held > 0 && status.message.empty())
    status.message = fmt::format("{} held", counted(held, "element"));
  if (status.state == JobState::Failed) {
    status.message = fmt::format("{} of {} elements failed; the first is {}: {}", counts.failed,
                                 elements.size(), telling.job.id, status.message);
  }
  return resource_of(*telling.job.submission, {.submission = telling.job.id.submission}, std::move(status));
}

}  // namespace weir
