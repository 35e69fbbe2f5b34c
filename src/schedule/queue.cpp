#include "schedule/queue.hpp"

namespace weir::schedule {
namespace {

Queue::Bids::key_type key_of(const Bid& bid) {
  return {bid.want, bid.team, bid.priority, bid.preemptible, bid.has_run, bid.senior};
}

}  // namespace

void Queue::push(Ticket ticket, UserShare& share) {
  const JobId job = ticket.job;
  const Terms& terms = *ticket.terms;
  const auto senior = seniors_.find(job);
  const bool is_senior = senior != seniors_.end();
  const Standing unless_senior = ticket.was_preempted ? kReturning : kOrdinary;
  const Standing standing = is_senior ? senior->second.number : unless_senior;
  Lane& lane = lanes_.try_emplace({&share, terms.priority, standing}, Lane{.share = &share, .priority = terms.priority, .standing = standing}).first->second;

  auto& [key, want] = *wants_.try_emplace({share.team->pool, terms.request}).first;
  std::tie(want.pool, want.request) = std::pair(key.first, &key.second);

  const Bid fresh{.want = &want,
                  .team = share.team,
                  .priority = terms.priority,
                  .preemptible = terms.preemptible,
                  .has_run = ticket.has_run,
                  .senior = is_senior ? std::optional(job) : std::nullopt};
  const auto [bid, is_new] = bids_.try_emplace(key_of(fresh), fresh);
  want.bids += is_new ? 1 : 0;

  Line& line = lane.lines[{&bid->second, terms.array}];
  if (line.jobs.empty()) {
    line = {.lane = &lane, .bid = &bid->second, .array = terms.array};
    ++line.bid->lines;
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
  if (--line.bid->lines == 0) emptied_.push_back(key_of(*line.bid));
  lane.lines.erase({line.bid, line.array});
  if (lane.lines.empty()) lanes_.erase({lane.share, lane.priority, lane.standing});
  return ticket;
}

void Queue::sweep() {
  for (const Bids::key_type& key : std::exchange(emptied_, {})) {
    const auto bid = bids_.find(key);
    if (bid == bids_.end() || bid->second.lines > 0) continue;
    Want& want = *bid->second.want;
    bids_.erase(bid);
    if (--want.bids == 0) wants_.erase({want.pool, *want.request});
  }
}

const Line* Queue::find_line(JobId job) const {
  const auto found = lines_.find(job);
  return found == lines_.end() ? nullptr : found->second;
}

void Queue::forget_layouts() {
  for (auto& [key, want] : wants_) want.kinds_seen.reset();
  for (auto& [key, bid] : bids_) bid.findings.reset();
}

Seniority& Queue::promote(JobId job) {
  const auto [senior, is_new] = seniors_.try_emplace(job, Seniority{.number = last_seniority_ + 1});
  if (!is_new) return senior->second;
  ++last_seniority_;
  if (const Line* line = find_line(job)) {
    UserShare& share = *line->lane->share;
    push(pop(job), share);
  }
  return senior->second;
}

}  // namespace weir::schedule
