#include "schedule/scheduler.hpp"

#include <limits>

#include "schedule/order.hpp"

namespace weir::schedule {
namespace {

/// A job that is still there this long after its grace keeps no other waiting for it.
constexpr Duration kPatienceWithLeavers = 1min;
constexpr Duration kBacklogInterval = 100ms;

/// Calls `visit` with each cohort, and each age at which its jobs can become victims.
void for_each_threshold(const Board& board, const std::function<void(const Cohort&, Duration)>& visit) {
  for (const auto& [name, pool] : board.shares.pools()) {
    const SchedulerSpec& scheduler = pool.policy.scheduler;
    for (const Duration age : {scheduler.min_run_time, scheduler.time_slice.length.value_or(0ms)}) {
      if (age == 0ms || !scheduler.preemption) continue;
      for (const auto& [key, cohort] : board.cluster.cohorts_in(pool)) visit(cohort, age);
    }
  }
}

/// The first of the cohort that was younger than `age` at `time`.
auto younger_than(const Cohort& cohort, Duration age, Time time) {
  return cohort.tenants.lower_bound({time - age + 1ms, JobId{}});
}

/// How many jobs of `each` fit under the limit, once `held` is taken.
std::int64_t room_under(std::optional<GpuAmount> limit, GpuAmount held, GpuAmount each) {
  if (!limit || each == GpuAmount()) return std::numeric_limits<std::int64_t>::max();
  return (*limit - held).units() / each.units();
}

}  // namespace

Scheduler::Scheduler(const Situation& situation) : Scheduler(situation.now) {
  configure(situation.policies);
  for (auto& [name, pool] : board_.shares.pools()) pool.mix = situation.mixes.at(name);
  for (const Usage& usage : situation.usages) recall(usage);
  for (const NodeFacts& kind : situation.kinds)
    board_.cluster.kind_of(kind.group, kind.rented, kind.shape, kind.handicap);
  for (const Situation::Node& node : situation.nodes) {
    NodeFacts facts = situation.kinds[node.kind];
    facts.devices = node.devices;
    facts.accepting = node.accepting;
    put_node(node.id, facts);
  }
  for (const Tenancy& tenancy : situation.tenancies) restore(tenancy);
  board_.shares.recall(situation.turns);

  board_.queue.restraints() = situation.restraints;
  std::map<std::int64_t, JobId> seniors;
  for (const auto& [job, senior] : situation.seniors) seniors.emplace(senior.number, job);
  for (const auto& [number, job] : seniors)
    board_.queue.promote(job, board_.now).nodes = situation.seniors.at(job).nodes;
  for (const Ticket& ticket : situation.waiting) enqueue(ticket);
  for (auto& [key, lane] : board_.queue.lanes()) {
    const auto front = situation.fronts.find(lane.front);
    if (front != situation.fronts.end()) lane.front_since = front->second;
  }
  board_.queue.reconsider(board_.now);
}

void Scheduler::configure(Policies policies) {
  note_news();
  board_.queue.sweep();
  board_.shares.configure(std::move(policies));
  board_.queue.reconsider(board_.now);
  // A promise may be past a limit that was lowered, or on a group that its pool has lost.
  for (const JobId job : std::set(board_.cluster.promised())) board_.break_promise(job);
}

void Scheduler::put_node(NodeId node, const NodeFacts& facts) {
  const Host* host = board_.cluster.find_host(node);
  const bool has_changed =
      host != nullptr && (host->devices != facts.devices || board_.cluster.shape_of(*host) != facts.shape ||
                          board_.cluster.kinds()[host->kind].handicap != facts.handicap);
  if (has_changed || (host != nullptr && !facts.accepting)) break_promises_on(node);
  if (host == nullptr || (has_changed && host->devices != facts.devices) ||
      host->accepting != facts.accepting)
    note_news();
  board_.cluster.put(node, facts, board_.now);
}

void Scheduler::erase_node(NodeId node) {
  if (board_.cluster.find_host(node) == nullptr) return;
  break_promises_on(node);
  board_.cluster.erase(node);
}

void Scheduler::break_promises_on(NodeId node) {
  std::vector<JobId> promised;
  for (const Lodger& lodger : board_.cluster.host(node).lodgers) {
    if (lodger.tenant->stage == Stage::Promised) promised.push_back(lodger.tenant->job());
  }
  for (const JobId job : promised) board_.break_promise(job);
}

void Scheduler::note(const Terms& terms) {
  PoolShare& pool = board_.shares.pools().at(terms.pool);
  Demand demand = terms.request.each;
  if (terms.request.total_gpus > 0) {
    int largest = 1;
    for (const Kind& kind : board_.cluster.kinds()) {
      if (pool.policy.find_group(kind.group) != nullptr) largest = std::max(largest, kind.shape.gpus.count);
    }
    demand = with_gpus(std::move(demand), std::min(terms.request.total_gpus, largest));
  }
  pool.mix.note(demand);
  note_news();
}

void Scheduler::enqueue(Ticket ticket) {
  UserShare& share = board_.shares.of(*ticket.terms);
  board_.queue.push(std::move(ticket), share, board_.now);
}

void Scheduler::withdraw(JobId job) {
  if (board_.queue.find_line(job) != nullptr) board_.queue.pop(job, board_.now);
  if (board_.cluster.promised().contains(job)) board_.unseat(job);
  note_news();
  board_.queue.restraints().forget(job);
  board_.queue.demote(job);
  board_.cluster.forget_passers(job);
}

void Scheduler::amend(JobId job, const std::shared_ptr<const Terms>& terms) {
  note_news();
  if (board_.cluster.promised().contains(job)) board_.break_promise(job);
  if (board_.cluster.find_tenant(job) != nullptr) {
    board_.cluster.amend(job, terms, board_.now);
  } else if (const Line* line = board_.queue.find_line(job)) {
    Ticket ticket = line->jobs.at(job);
    // Those that passed it may be ahead of it now.
    const bool keeps_its_place =
        ticket.terms->pool == terms->pool && ticket.terms->priority <= terms->priority;
    keeps_its_place ? void(board_.queue.pop(job, board_.now)) : withdraw(job);
    ticket.terms = terms;
    enqueue(std::move(ticket));
  }
}

void Scheduler::expect_gone(JobId job, Time by) {
  if (board_.cluster.find_tenant(job)->stage == Stage::Running)
    board_.cluster.tell_to_leave(job, by, board_.now);
}

const Usage& Scheduler::release(JobId job, bool ran_its_course) {
  UserShare& share = *board_.cluster.find_tenant(job)->share;
  const Tenancy tenancy = board_.unseat(job);
  if (tenancy.stage == Stage::Running) note_news();
  if (ran_its_course) Shares::learn_run_time(share, board_.now - tenancy.since);
  return share.past;
}

void Scheduler::catch_up_with_time() {
  Cluster& cluster = board_.cluster;
  while (!cluster.leaving().empty() &&
         cluster.leaving().begin()->first + kPatienceWithLeavers <= board_.now) {
    const JobId job = cluster.leaving().begin()->second;
    for (const Seat& seat : cluster.find_tenant(job)->seats) break_promises_on(seat.node);
    cluster.give_up_on(job, board_.now);
    note_news();
  }
  const Time before = std::exchange(board_.last_pass_at, board_.now);
  if (board_.queue.empty()) return;
  for_each_threshold(board_, [&](const Cohort& cohort, Duration age) {
    const auto end = younger_than(cohort, age, board_.now);
    for (auto each = younger_than(cohort, age, before); each != end; ++each) {
      for (const Seat& seat : each->second->seats) cluster.touch(seat.node);
    }
  });
}

/// A job that is both started and preempted goes back to the queue as if neither had happened.
void Scheduler::call_off_wasted_starts(Decisions& decisions) {
  if (decisions.stops.empty()) return;
  std::set<JobId> started;
  for (const Start& start : decisions.starts) started.insert(start.job);
  std::set<JobId> wasted;
  std::erase_if(decisions.stops, [&](const Stop& stop) {
    return started.contains(stop.job) && wasted.insert(stop.job).second;
  });
  std::erase_if(decisions.starts, [&](const Start& start) { return wasted.contains(start.job); });
  for (const JobId job : wasted) enqueue(board_.unseat(job).ticket);
}

Decisions Scheduler::run(const Prospects& prospects) {
  constexpr int kMostPasses = 8;
  // A larger cluster works off its backlog in the passes to come, so that no one input takes long.
  constexpr std::size_t kFew = 256;
  catch_up_with_time();
  board_.queue.lift_restraints(board_.now);
  board_.queue.promote_overdue(board_.now);
  Decisions decisions;
  for (int passes = 1;; ++passes) {
    const bool has_more = run_pass(board_, prospects, decisions);
    const bool can_catch_up =
        board_.has_backlog && std::max(board_.queue.bids().size(), board_.cluster.hosts().size()) <= kFew;
    if (!(has_more || can_catch_up) || passes == kMostPasses) break;
    call_off_wasted_starts(decisions);
  }
  return decisions;
}

void Scheduler::hand_over(const std::string& pool, GpuAmount capacity, const Taker& takes) {
  PoolShare& share = board_.shares.pools().at(pool);
  share.capacity = capacity;
  const auto is_settled = [&](const Line& line) {
    return &line.lane->pool() != &share || limit_on(line, board_.cluster);
  };
  Turnstile turnstile(board_.queue, board_.now, {.is_settled = is_settled});
  while (const Line* line = turnstile.next()) {
    const JobId job = line->first().job;
    if (!takes(job, line->bid->may_own())) {
      turnstile.pass();
      continue;
    }
    turnstile.take(job);
    Ticket ticket = board_.queue.pop(job, board_.now);
    const GpuAmount gpus = ticket.terms->request.most_gpus();
    board_.seat({.ticket = std::move(ticket), .since = board_.now, .in_engine = gpus});
  }
}

std::optional<Time> Scheduler::next_deadline() const {
  std::optional<Time> next;
  const auto ring_at = [&](Time time) { next = std::min(next.value_or(time), time); };
  if (const auto& leaving = board_.cluster.leaving(); !leaving.empty())
    ring_at(leaving.begin()->first + kPatienceWithLeavers);
  if (board_.queue.empty()) return next;
  if (const Time due = board_.queue.next_deadline(); due != Time::max()) ring_at(due);
  if (board_.has_backlog) ring_at(board_.last_pass_at + kBacklogInterval);
  for_each_threshold(board_, [&](const Cohort& cohort, Duration age) {
    if (const auto first = younger_than(cohort, age, board_.now); first != cohort.tenants.end())
      ring_at(first->first.first + age);
  });
  return next;
}

std::vector<Unserved> Scheduler::unserved() {
  std::vector<Unserved> unserved;
  std::map<const void*, GpuAmount> planned;
  std::map<SubmissionId, int> elements;
  for (Line* line : lines_in_order(board_.queue, board_.now,
                                   [](const PoolShare& pool) { return pool.policy.can_rent(); })) {
    const std::optional<Reach>& reach = line->want().request->each.reach;
    if (limit_on(*line, board_.cluster) || (reach && reach->markets.empty())) continue;
    const TeamShare& team = line->lane->team();
    const GpuAmount each = line->want().gpus;
    Unserved next{.line = line, .jobs = static_cast<int>(line->jobs.size())};
    const auto cap = [&](std::int64_t most, WaitReason reason) {
      if (most >= next.jobs) return;
      next.jobs = static_cast<int>(std::max<std::int64_t>(most, 0));
      next.capped_by = reason;
    };
    cap(room_under(team.limit, team.held + planned[&team], each), WaitReason::Limit);
    cap(room_under(team.total->limit, team.total->held + planned[team.total], each), WaitReason::Limit);
    if (const auto& array = line->array) {
      cap(array->limit - board_.cluster.elements_of(array->array) - elements[array->array],
          WaitReason::ArrayLimit);
      elements[array->array] += next.jobs;
    }
    planned[&team] += each.part(next.jobs, 1);
    planned[team.total] += each.part(next.jobs, 1);
    unserved.push_back(next);
  }
  return unserved;
}

bool Scheduler::provide(std::vector<std::pair<Line*, Provision>> provisions) {
  for (auto& [key, lane] : board_.queue.lanes()) {
    for (const auto& [first, line] : lane.by_age) line->provision.reset();
  }
  const std::map<NodeId, bool> before = std::exchange(board_.provided_nodes, {});
  for (auto& [line, provision] : provisions) {
    if (provision.jobs > 0) provision.through = std::next(line->jobs.begin(), provision.jobs - 1)->first;
    for (const auto& [node, jobs] : provision.nodes) board_.provided_nodes[node] = provision.gathers;
    line->provision = std::make_unique<Provision>(std::move(provision));
  }
  return std::ranges::any_of(before, [&](const auto& was) {
    const auto is = board_.provided_nodes.find(was.first);
    return was.second && (is == board_.provided_nodes.end() || !is->second);
  });
}

Situation Scheduler::situation(std::size_t most_per_line, std::optional<JobId> job) const {
  Situation situation{.now = board_.now,
                      .policies = board_.shares.policies(),
                      .usages = board_.shares.usages(),
                      .turns = board_.shares.turns(),
                      .seniors = board_.queue.seniors(),
                      .restraints = board_.queue.restraints()};
  for (const auto& [name, pool] : board_.shares.pools()) situation.mixes.emplace(name, pool.mix);
  for (const Kind& kind : board_.cluster.kinds())
    situation.kinds.push_back(
        {.group = kind.group, .rented = kind.rented, .shape = kind.shape, .handicap = kind.handicap});
  for (const auto& [id, host] : board_.cluster.hosts())
    situation.nodes.push_back(
        {.id = host.id, .kind = host.kind, .devices = host.devices, .accepting = host.accepting});
  situation.tenancies.reserve(board_.cluster.tenants().size());
  for (const auto& [id, tenant] : board_.cluster.tenants())
    situation.tenancies.push_back(static_cast<const Tenancy&>(tenant));

  for (const auto& [key, lane] : board_.queue.lanes()) {
    if (lane.pool().policy.has_engine) continue;
    situation.fronts.emplace(lane.front, lane.front_since);
    for (const auto& [first, line] : lane.by_age) {
      const std::size_t most = job && line->jobs.contains(*job) ? line->jobs.size() : most_per_line;
      auto each = line->jobs.begin();
      for (std::size_t taken = 0; taken < most && each != line->jobs.end(); ++taken, ++each)
        line->is_provided_for(each->first) ? situation.provided.push_back(each->first)
                                           : situation.waiting.push_back(each->second);
    }
  }
  return situation;
}

}  // namespace weir::schedule
