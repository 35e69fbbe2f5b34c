#include "schedule/queue.hpp"

namespace weir::schedule {
namespace {

/// The lines of ordinary teams share bids; a special team has bids of its own.
const TeamShare* if_special(const TeamShare& team) {
  return team.is_special() ? &team : nullptr;
}

Queue::Bids::key_type key_of(const Bid& bid) {
  return {bid.want,        if_special(*bid.team), bid.priority,      bid.preemptible,
          bid.may_preempt, bid.has_run,           bid.is_restrained, bid.senior};
}

Time overdue_at(const Lane& lane) {
  if (lane.standing < kReturning) return Time::max();
  return lane.pool().policy.scheduler.overdue_after.from(lane.front_since).value_or(Time::max());
}

}  // namespace

void Queue::push(Ticket ticket, UserShare& share, Time now) {
  const JobId job = ticket.job;
  const Terms& terms = *ticket.terms;
  const auto senior = seniors_.find(job);
  const bool is_senior = senior != seniors_.end();
  const Standing unless_senior = ticket.preempted_at ? kReturning : kOrdinary;
  const Standing standing = is_senior ? senior->second.number : unless_senior;
  Lane& lane = lanes_
                   .try_emplace({&share, terms.priority, standing},
                                Lane{.share = &share, .priority = terms.priority, .standing = standing})
                   .first->second;

  auto& [key, want] = *wants_.try_emplace({share.team->pool, terms.request}).first;
  std::tie(want.pool, want.request) = std::pair(key.first, &key.second);

  const Bid fresh{.want = &want,
                  .team = share.team,
                  .number = ++last_bid_,
                  .priority = terms.priority,
                  .preemptible = terms.preemptible,
                  .may_preempt = terms.may_preempt,
                  .has_run = ticket.has_run,
                  .is_restrained = restraints_.free_at(job) > now,
                  .senior = is_senior ? std::optional(job) : std::nullopt};
  const auto [bid, is_new] = bids_.try_emplace(key_of(fresh), fresh);
  if (fresh.is_restrained) restrained_.insert(job);
  want.bids += is_new ? 1 : 0;

  Line& line = lane.lines[{&bid->second, terms.array}];
  if (line.jobs.empty()) {
    line = {.lane = &lane, .bid = &bid->second, .array = terms.array};
    line.bid->lines.push_back(&line);
  } else {
    lane.by_age.erase(line.first().job);
  }
  if (terms.time_limit) line.by_limit.emplace(*terms.time_limit, job);
  line.jobs.emplace_hint(line.jobs.end(), job, std::move(ticket));
  lane.by_age.emplace(line.first().job, &line);
  lines_.emplace_hint(lines_.end(), job, &line);
  if (lane.by_age.begin()->first != lane.front) renew_front(lane, now);
}

void Queue::renew_front(Lane& lane, Time now) {
  lane.front = lane.by_age.begin()->first;
  lane.front_since = now;
  next_overdue_at_ = std::min(next_overdue_at_, overdue_at(lane));
}

Ticket Queue::pop(JobId job, Time now) {
  restrained_.erase(job);
  Line& line = *lines_.extract(job).mapped();
  Lane& lane = *line.lane;
  lane.by_age.erase(line.first().job);
  Ticket ticket = std::move(line.jobs.extract(job).mapped());
  if (const auto& limit = ticket.terms->time_limit) line.by_limit.erase({*limit, job});
  if (line.jobs.empty()) {
    std::erase(line.bid->lines, &line);
    if (line.bid->lines.empty()) emptied_.push_back(key_of(*line.bid));
    lane.lines.erase({line.bid, line.array});
  } else {
    lane.by_age.emplace(line.first().job, &line);
  }
  // While a user has a senior job, the clocks of the others stand still.
  for (const Standing standing : {kReturning, kOrdinary}) {
    const auto sibling =
        lane.standing < kReturning ? lanes_.find({lane.share, lane.priority, standing}) : lanes_.end();
    if (sibling != lanes_.end()) renew_front(sibling->second, now);
  }
  if (lane.lines.empty()) {
    lanes_.erase({lane.share, lane.priority, lane.standing});
  } else if (lane.front == job) {
    renew_front(lane, now);
  }
  return ticket;
}

void Queue::sweep() {
  for (const Bids::key_type& key : std::exchange(emptied_, {})) {
    const auto bid = bids_.find(key);
    if (bid == bids_.end() || !bid->second.lines.empty()) continue;
    Want& want = *bid->second.want;
    bids_.erase(bid);
    if (--want.bids == 0) wants_.erase({want.pool, *want.request});
  }
}

const Line* Queue::find_line(JobId job) const {
  const auto found = lines_.find(job);
  return found == lines_.end() ? nullptr : found->second;
}

void Queue::reconsider(Time now) {
  std::vector<std::pair<Ticket, UserShare*>> misfiled;
  for (auto& [key, bid] : bids_) {
    const auto is_at_home = [&](const Line* line) {
      return if_special(line->lane->team()) == std::get<1>(key);
    };
    if (key_of(bid) == key && std::ranges::all_of(bid.lines, is_at_home)) continue;
    emptied_.push_back(key);
    while (!bid.lines.empty()) {
      const Line& line = *bid.lines.back();
      UserShare* share = line.lane->share;
      misfiled.emplace_back(pop(line.first().job, now), share);
    }
  }
  sweep();
  std::ranges::sort(misfiled, {}, [](const auto& each) { return each.first.job; });
  for (auto& [ticket, share] : misfiled) push(std::move(ticket), *share, now);
  next_overdue_at_ = now;
  for (auto& [key, want] : wants_) want.kinds_seen.reset();
  for (auto& [key, bid] : bids_) bid.findings.reset();
}

void Queue::promote_overdue(Time now) {
  if (now < next_overdue_at_) return;
  next_overdue_at_ = Time::max();
  std::vector<JobId> overdue;
  // The lanes of one user and priority are neighbours, and the senior ones come first.
  std::pair<const UserShare*, int> has_senior;
  for (const auto& [key, lane] : lanes_) {
    if (has_senior == std::pair<const UserShare*, int>(lane.share, lane.priority)) continue;
    if (overdue_at(lane) <= now) overdue.push_back(lane.front);
    if (overdue_at(lane) <= now || lane.standing < kReturning) {
      has_senior = {lane.share, lane.priority};
    } else {
      next_overdue_at_ = std::min(next_overdue_at_, overdue_at(lane));
    }
  }
  std::ranges::sort(overdue);
  for (const JobId job : overdue) promote(job, now);
}

Seniority& Queue::promote(JobId job, Time now) {
  const auto [senior, is_new] = seniors_.try_emplace(job, Seniority{.number = last_seniority_ + 1});
  if (!is_new) return senior->second;
  ++last_seniority_;
  if (lines_.contains(job)) refile(job, now);
  return senior->second;
}

void Queue::refile(JobId job, Time now) {
  UserShare& share = *lines_.at(job)->lane->share;
  push(pop(job, now), share, now);
}

void Queue::lift_restraints(Time now) {
  for (const JobId job : std::set(restrained_)) {
    if (restraints_.free_at(job) <= now) refile(job, now);
  }
}

Time Queue::next_deadline() const {
  Time next = next_overdue_at_;
  for (const JobId job : restrained_) next = std::min(next, restraints_.free_at(job));
  return next;
}

}  // namespace weir::schedule
