#include "schedule/forecast.hpp"

#include "schedule/feasibility.hpp"

namespace weir::schedule {
namespace {

/// Which pools must be run together.
class Circles {
 public:
  explicit Circles(const Situation& situation) {
    for (const auto& [name, pool] : situation.policies.pools) {
      for (const GroupPolicy& group : pool.groups) join({Part::Pool, name}, {Part::Group, group.name});
    }
    std::map<NodeId, KindId> kinds;
    for (const Situation::Node& node : situation.nodes) kinds.emplace(node.id, node.kind);
    const auto join_limit = [&](const Terms& terms) {
      const auto workspace = situation.policies.workspaces.find(terms.workspace);
      if (workspace != situation.policies.workspaces.end() && workspace->second.max_gpus)
        join({Part::Pool, terms.pool}, {Part::Workspace, terms.workspace});
    };
    for (const Ticket& ticket : situation.waiting) join_limit(*ticket.terms);
    for (const Tenancy& tenancy : situation.tenancies) {
      join_limit(*tenancy.ticket.terms);
      if (tenancy.seats.empty()) continue;
      // Its pool may no longer list the group.
      join({Part::Pool, tenancy.ticket.terms->pool},
           {Part::Group, situation.kinds[kinds.at(tenancy.seats.front().node)].group});
    }
  }

  int of(const Ticket& ticket) { return root({Part::Pool, ticket.terms->pool}); }
  int of_group(std::string_view group) { return root({Part::Group, group}); }

 private:
  enum class Part : std::uint8_t { Pool, Group, Workspace };
  using Name = std::pair<Part, std::string_view>;

  int root(const Name& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<int>(parents_.size()));
    if (is_new) parents_.push_back(entry->second);
    int number = entry->second;
    while (parents_[number] != number) number = parents_[number];
    return number;
  }

  void join(const Name& one, const Name& other) {
    const int parent = root(one);
    const int child = root(other);
    parents_[child] = parent;
  }

  std::map<Name, int> numbers_;
  std::vector<int> parents_;
};

Situation only(const Situation& whole, Circles& circles, int circle) {
  Situation part{.now = whole.now,
                 .policies = whole.policies,
                 .mixes = whole.mixes,
                 .usages = whole.usages,
                 .turns = whole.turns,
                 .kinds = whole.kinds,
                 .seniors = whole.seniors,
                 .restraints = whole.restraints,
                 .fronts = whole.fronts};
  std::ranges::copy_if(whole.nodes, std::back_inserter(part.nodes), [&](const Situation::Node& node) {
    return circles.of_group(whole.kinds[node.kind].group) == circle;
  });
  std::ranges::copy_if(whole.tenancies, std::back_inserter(part.tenancies),
                       [&](const Tenancy& tenancy) { return circles.of(tenancy.ticket) == circle; });
  std::ranges::copy_if(whole.waiting, std::back_inserter(part.waiting),
                       [&](const Ticket& ticket) { return circles.of(ticket) == circle; });
  return part;
}

class Run {
 public:
  explicit Run(const Situation& situation) : scheduler_(situation), start_(situation.now) {
    for (const Ticket& ticket : situation.waiting) pending_.insert(ticket.job);
    for (const auto& [job, tenant] : cluster().tenants())
      tenant.stage == Stage::Promised ? void(pending_.insert(job)) : expect_end(job);
  }

  /// Stops early once `wanted` has started.
  void run(Estimates& estimates, std::optional<JobId> wanted) && {
    bool is_cut_short = false;
    for (step(estimates); wanted ? pending_.contains(*wanted) : !pending_.empty(); step(estimates)) {
      const Time next = std::min(ends_.empty() ? Time::max() : ends_.begin()->first,
                                 scheduler_.next_deadline().value_or(Time::max()));
      if (next == Time::max()) break;
      is_cut_short = ++steps_ > kMostForecastSteps || next > start_ + kHorizon;
      if (is_cut_short) break;
      scheduler_.advance(next);
      while (!ends_.empty() && ends_.begin()->first == next) end(ends_.begin()->second);
    }
    std::map<const Bid*, Estimate> nevers;
    for (const JobId job : pending_) {
      const Line* line = is_cut_short ? nullptr : scheduler_.board().queue.find_line(job);
      if (line != nullptr && !nevers.contains(line->bid)) nevers[line->bid] = why_never(*line);
      estimates[job] = line == nullptr ? beyond_horizon() : nevers[line->bid];
    }
  }

 private:
  const Cluster& cluster() const { return scheduler_.board().cluster; }
  Time now() const { return scheduler_.board().now; }

  void step(Estimates& estimates) {
    const Decisions decisions = scheduler_.run({});
    for (const Start& start : decisions.starts) {
      expect_end(start.job);
      if (pending_.erase(start.job) == 0) continue;
      estimates[start.job] = {
          .start = now(),
          .note = rests_on_history_
                      ? "if jobs without a time limit take as long as their users' jobs have so far"
                      : "if the jobs before it run to their time limits"};
    }
    for (const Stop& stop : decisions.stops) {
      const auto own_end = end_of_.find(stop.job);
      if (own_end != end_of_.end() && own_end->second <= cluster().find_tenant(stop.job)->gone_by) continue;
      expect_end(stop.job);
      victims_[stop.job] = stop.preemption.ground;
    }
  }

  void expect_end(JobId job) {
    if (const auto old = end_of_.extract(job)) ends_.erase({old.mapped(), job});
    const auto end = cluster().find_tenant(job)->expected_end(now());
    if (!end) return;
    end_of_.emplace(job, *end);
    ends_.emplace(*end, job);
  }

  void end(JobId job) {
    ends_.erase({end_of_.extract(job).mapped(), job});
    const Tenant& tenant = *cluster().find_tenant(job);
    rests_on_history_ |= tenant.stage == Stage::Running && !tenant.terms().time_limit;
    const auto victim = victims_.extract(job);
    const auto ticket =
        victim ? std::optional(tenant.after_preemption(victim.mapped(), now())) : std::nullopt;
    scheduler_.release(job, false);
    if (ticket) scheduler_.enqueue(*ticket);
  }

  /// Among the jobs that are left, which never end, one that is in the line's way.
  const Tenant* obstacle_to(const Line& line) const {
    const Want& want = line.want();
    if (const auto limit = limit_on(line, cluster())) {
      const Ticket& first = line.first();
      const auto counts = [&](const auto& each) {
        if (limit == WaitReason::ArrayLimit) return each.first.submission == first.job.submission;
        return each.second.gpus > GpuAmount() && each.second.terms().workspace == first.terms->workspace;
      };
      const auto found = std::ranges::find_if(cluster().tenants(), counts);
      return found == cluster().tenants().end() ? nullptr : &found->second;
    }
    if (why_no_room(*want.request, want.pool->policy, cluster().kinds()).reason != WaitReason::Resources)
      return nullptr;
    for (const auto& [job, tenant] : cluster().tenants()) {
      // A job in an engine has none.
      if (tenant.seats.empty()) continue;
      const Seat& seat = tenant.seats.front();
      const auto has_its_node = [&](const Layout& layout) {
        return claim_for(layout.each, cluster().host(seat.node).kind) != nullptr;
      };
      if ((want.request->is_auxiliary() || !seat.claim.is_weightless()) &&
          std::ranges::any_of(want.layouts, has_its_node))
        return &tenant;
    }
    return nullptr;
  }

  Estimate why_never(const Line& line) const {
    const Tenant* obstacle = obstacle_to(line);
    if (obstacle == nullptr) return {.note = "no end of another job would let it start"};
    return {.note = fmt::format(
                "job {} has no time limit, and its user has yet to finish a job here, so its end is unknown",
                obstacle->job())};
  }

  Scheduler scheduler_;
  Time start_;
  std::size_t steps_ = 0;
  std::set<JobId> pending_;
  std::set<std::pair<Time, JobId>> ends_;
  std::map<JobId, Time> end_of_;
  std::map<JobId, Ground> victims_;
  bool rests_on_history_ = false;
};

Estimate while_booting() {
  return {.note = "it starts when its node is ready"};
}

/// Calls `visit` with each job that waits or has a promise.
void for_each_pending(const Situation& situation, const std::function<void(const Ticket&)>& visit) {
  std::ranges::for_each(situation.waiting, visit);
  for (const Tenancy& tenancy : situation.tenancies) {
    if (tenancy.stage == Stage::Promised) visit(tenancy.ticket);
  }
}

}  // namespace

Estimates forecast(const Situation& situation) {
  Estimates estimates;
  for (const JobId job : situation.provided) estimates[job] = while_booting();
  Circles circles(situation);
  std::set<int> busy;
  for_each_pending(situation, [&](const Ticket& ticket) { busy.insert(circles.of(ticket)); });
  for (const int circle : busy) Run(only(situation, circles, circle)).run(estimates, std::nullopt);
  return estimates;
}

Estimate forecast(const Situation& situation, JobId job) {
  if (std::ranges::count(situation.provided, job) > 0) return while_booting();
  Circles circles(situation);
  Estimates estimates{{job, beyond_horizon()}};
  for_each_pending(situation, [&](const Ticket& ticket) {
    if (ticket.job == job) Run(only(situation, circles, circles.of(ticket))).run(estimates, job);
  });
  return estimates.at(job);
}

Estimate beyond_horizon() {
  return {.note = fmt::format("it is not expected to start within {}, or the next {} ends of jobs", kHorizon,
                              kMostForecastSteps)};
}

}  // namespace weir::schedule
