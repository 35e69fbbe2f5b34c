#include "schedule/queue.hpp"

namespace weir::schedule {

void Queue::push(Ticket ticket, UserShare& share) {
  const JobId job = ticket.job;
  const Terms& terms = *ticket.terms;
  const auto senior = seniors_.find(job);
  const auto seniority = senior == seniors_.end() ? std::nullopt : std::optional(senior->second.number);
  Lane& lane = lanes_[{&share, terms.priority, seniority}];
  lane.share = &share;
  lane.priority = terms.priority;
  lane.seniority = seniority;

  auto& [key, want] = *wants_.try_emplace({share.team->pool, terms.request}).first;
  want.request = &key.second;

  Line& line = lane.lines[{&want, terms.preemptible, ticket.has_run, terms.array}];
  if (line.jobs.empty()) {
    line = {.lane = &lane, .want = &want, .preemptible = terms.preemptible, .has_run = ticket.has_run, .array = terms.array};
    ++want.lines;
  } else {
    lane.by_age.erase(line.first().job);
  }
  if (terms.time_limit) line.by_limit.emplace(*terms.time_limit, job);
  line.jobs.emplace_hint(line.jobs.end(), job, std::move(ticket));
  lane.by_age.emplace(line.first().job, &line);
  lines_.emplace_hint(lines_.end(), job, &line);
}

Ticket Queue::pop(JobId job) {
  Line& line = *lines_.extract(job).mapped();
  Lane& lane = *line.lane;
  lane.by_age.erase(line.first().job);
  Ticket ticket = std::move(line.jobs.extract(job).mapped());
  if (const auto& limit = ticket.terms->time_limit) line.by_limit.erase({*limit, job});
  if (!line.jobs.empty()) {
    lane.by_age.emplace(line.first().job, &line);
    return ticket;
  }
  Want* want = line.want;
  lane.lines.erase({want, line.preemptible, line.has_run, line.array});
  if (--want->lines == 0) wants_.erase({&lane.pool(), ticket.terms->request});
  if (lane.lines.empty()) lanes_.erase({lane.share, lane.priority, lane.seniority});
  return ticket;
}

const Line* Queue::find_line(JobId job) const {
  const auto found = lines_.find(job);
  return found == lines_.end() ? nullptr : found->second;
}

void Queue::forget_layouts() {
  for (auto& [key, want] : wants_) want.kinds_seen.reset();
}

Seniority& Queue::promote(JobId job) {
  const auto [senior, is_new] = seniors_.try_emplace(job, Seniority{.number = last_seniority_ + 1});
  if (!is_new) return senior->second;
  ++last_seniority_;
  if (const Line* line = find_line(job)) {
    UserShare& share = *line->lane->share;
    const Verdict verdict = line->verdict;
    push(pop(job), share);
    lines_.at(job)->verdict = verdict;
  }
  return senior->second;
}

}  // namespace weir::schedule
