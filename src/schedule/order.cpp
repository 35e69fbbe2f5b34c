#include "schedule/order.hpp"

namespace weir::schedule {
namespace {

constexpr double kLookAhead = Duration(1h).count();
/// How many lines a walk looks at before it asks which remain.
constexpr std::size_t kPatience = 200;

double weighed(const Meter& meter, int weight, const PoolShare& pool, Time now) {
  return (meter.read(now, pool.policy.scheduler.half_life) + (meter.rate() * kLookAhead)) / weight;
}

/// Of the lane's workspace, and of its user. The lower goes first.
std::pair<double, double> use_of(const Lane& lane, Time now) {
  const PoolShare& pool = lane.pool();
  switch (pool.policy.scheduler.type) {
    case QueueOrder::Priority: return {0, 0};
    case QueueOrder::RoundRobin: return {0, static_cast<double>(*lane.share->turn)};
    case QueueOrder::FairShare:
      return {weighed(lane.team().use, lane.team().total->weight, pool, now),
              weighed(lane.share->use, lane.share->weight, pool, now)};
  }
  std::unreachable();
}

/// A job, and how its workspace and user will stand when its turn comes.
struct Projected {
  const Lineup::Lane* lane;
  JobId job;
  double gpus;
  double team = 0;
  double user = 0;

  auto rank() const { return std::tuple(-lane->priority, lane->standing, team, user, job); }
};

/// `jobs` are in order but for their users' turns.
void take_turns(std::span<Projected> jobs) {
  std::map<const void*, double> turns;
  double last_turn = 0;
  for (const Projected& job : jobs)
    last_turn = std::max(last_turn, turns[job.lane->turn.owner] = job.lane->turn.use);
  while (!jobs.empty()) {
    const Lineup::Lane& first = *jobs.front().lane;
    const auto is_level = [&](const Projected& job) {
      return job.lane->priority == first.priority && job.lane->standing == first.standing;
    };
    const std::span level(jobs.begin(), std::ranges::find_if_not(jobs, is_level));
    for (Projected& job : level) {
      double& turn = turns[job.lane->turn.owner];
      job.user = std::exchange(turn, turn + last_turn + 1);
    }
    // Users who have never had a turn go in the order of their first jobs, in every round.
    std::map<const void*, JobId> firsts;
    for (const Projected& job : level) firsts.try_emplace(job.lane->turn.owner, job.job);
    std::ranges::sort(
        level, {}, [&](const Projected& job) { return std::pair(job.user, firsts[job.lane->turn.owner]); });
    for (const Projected& job : level) turns[job.lane->turn.owner] = ++last_turn;
    jobs = jobs.subspan(level.size());
  }
}

}  // namespace

Turnstile::Turnstile(Queue& queue, Time now, Interest interest)
    : now_(now), interest_(std::move(interest)), patience_(kPatience + (queue.bids().size() / 4)) {
  for (auto& [key, lane] : queue.lanes()) add(lane, nullptr);
}

void Turnstile::add(Lane& lane, Line* line) {
  pools_[&lane.pool()].places.push_back({.priority = lane.priority,
                                         .standing = lane.standing,
                                         .first = line == nullptr ? lane.front : line->first().job,
                                         .lane = &lane,
                                         .line = line});
}

void Turnstile::narrow() {
  pools_.clear();
  const std::vector<Line*> lines = interest_.remaining();
  for (Line* line : lines) {
    if (!passed_.contains(line)) add(*line->lane, line);
  }
  patience_ = kPatience + lines.size();
}

bool Turnstile::is_settled(const Line& line) {
  patience_ -= patience_ > 0 ? 1 : 0;
  return interest_.is_settled(line);
}

bool Turnstile::goes_after(const Place& one, const Place& other) {
  return std::tie(other.priority, one.standing, one.team, one.user, one.first) >
         std::tie(one.priority, other.standing, other.team, other.user, other.first);
}

void Turnstile::refresh(Heap& heap) const {
  if (!std::exchange(heap.is_stale, false)) return;
  for (Place& place : heap.places) std::tie(place.team, place.user) = use_of(*place.lane, now_);
  std::ranges::make_heap(heap.places, goes_after);
}

void Turnstile::advance(JobId job) {
  std::vector<Place>& places = current_->places;
  std::ranges::pop_heap(places, goes_after);
  Place& place = places.back();
  const auto& lines = place.lane->by_age;
  const auto next = std::find_if_not(place.line == nullptr ? lines.lower_bound(job) : lines.end(),
                                     lines.end(), [&](const auto& line) { return is_settled(*line.second); });
  if (next == lines.end()) {
    places.pop_back();
    return;
  }
  place.first = next->first;
  std::ranges::push_heap(places, goes_after);
}

Line* Turnstile::next() {
  const auto urgency = [](const Heap& heap) {
    return std::pair(-heap.places.front().priority, heap.places.front().first);
  };
  while (true) {
    if (patience_ == 0 && interest_.remaining) narrow();
    current_ = nullptr;
    for (auto& [pool, heap] : pools_) {
      refresh(heap);
      if (!heap.places.empty() && (current_ == nullptr || urgency(heap) < urgency(*current_)))
        current_ = &heap;
    }
    if (current_ == nullptr) return nullptr;
    const Place& place = current_->places.front();
    const auto line = place.lane->by_age.find(place.first);
    if (line != place.lane->by_age.end() && !is_settled(*line->second)) return line_ = line->second;
    advance(place.first);
  }
}

void Turnstile::pass() {
  passed_.insert(line_);
  const JobId first = line_->first().job;
  advance({.submission = first.submission, .index = first.index.value_or(-1) + 1});
}

void Turnstile::take(JobId job) {
  std::vector<Place>& places = current_->places;
  std::ranges::pop_heap(places, goes_after);
  Place& place = places.back();
  current_->is_stale = place.lane->pool().policy.scheduler.type != QueueOrder::Priority;
  if (line_->jobs.size() == 1 && (place.line != nullptr || place.lane->lines.size() == 1)) {
    places.pop_back();
    return;
  }
  if (place.line != nullptr && job == place.first) place.first = std::next(line_->jobs.begin())->first;
  std::ranges::push_heap(places, goes_after);
}

std::vector<Line*> lines_in_order(Queue& queue, Time now,
                                  const std::function<bool(const PoolShare&)>& wanted) {
  std::vector<Line*> lines;
  Turnstile turnstile(queue, now,
                      {.is_settled = [&](const Line& line) { return !wanted(line.lane->pool()); }});
  while (Line* line = turnstile.next()) {
    lines.push_back(line);
    turnstile.pass();
  }
  return lines;
}

Lineup lineup_of(const Queue& queue, const PoolShare& pool, Time now) {
  Lineup lineup{.order = pool.policy.scheduler.type};
  for (const auto& [key, lane] : queue.lanes()) {
    if (&lane.pool() != &pool) continue;
    const auto [team_use, user_use] = use_of(lane, now);
    Lineup::Lane taken{.priority = lane.priority,
                       .standing = lane.standing,
                       .team = {.owner = &lane.team(), .use = team_use, .weight = lane.team().total->weight},
                       .user = {.owner = lane.share, .use = user_use, .weight = lane.share->weight},
                       .turn = {.owner = lane.share->turn, .use = user_use}};
    for (const auto& [first, line] : lane.by_age) {
      const double gpus = as_number(line->want().request->most_gpus());
      for (const auto& [job, ticket] : line->jobs) taken.jobs.emplace_back(job, gpus);
    }
    lineup.lanes.push_back(std::move(taken));
  }
  return lineup;
}

std::vector<JobId> jobs_in_order(const Lineup& lineup) {
  std::vector<Projected> jobs;
  for (const Lineup::Lane& lane : lineup.lanes) {
    for (const auto& [job, gpus] : lane.jobs) jobs.push_back({.lane = &lane, .job = job, .gpus = gpus});
  }
  // Each start moves its user back, and then its workspace, so each is settled in the order so far.
  const auto project = [&](double Projected::* use, auto step) {
    for (Projected& job : jobs) job.*use = step(job);
    std::ranges::sort(jobs, {}, &Projected::rank);
  };
  std::ranges::sort(jobs, {}, &Projected::rank);
  if (lineup.order == QueueOrder::RoundRobin) {
    take_turns(jobs);
  } else if (lineup.order == QueueOrder::FairShare) {
    std::map<const void*, double> uses;
    const auto charge = [&](const Lineup::Account& account, const Projected& job) {
      double& use = uses.try_emplace(account.owner, account.use).first->second;
      return std::exchange(use, use + (job.gpus * kLookAhead / account.weight));
    };
    project(&Projected::user, [&](const Projected& job) { return charge(job.lane->user, job); });
    project(&Projected::team, [&](const Projected& job) { return charge(job.lane->team, job); });
  }
  std::vector<JobId> ids(jobs.size());
  std::ranges::transform(jobs, ids.begin(), &Projected::job);
  return ids;
}

}  // namespace weir::schedule
