// Seeded clusters and workloads, checked after every pass by looking at everything.

#include <cstdlib>

#include "model/text.hpp"
#include "rig.hpp"
#include "schedule/forecast.hpp"
#include "schedule/reasons.hpp"
#include "sim/dice.hpp"

namespace weir::schedule {
namespace {

constexpr auto kTeams = words("a", "b", "c");

/// WEIR_SEEDS=first-last runs others.
std::pair<int, int> seeds() {
  const char* given = std::getenv("WEIR_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const auto bounds = split(given == nullptr ? "1-300" : given, '-');
  return {parse_integer(bounds.front()).value(), parse_integer(bounds.back()).value()};
}

class Trial : public Rig {
 public:
  explicit Trial(int seed) : dice(seed) {
    SchedulerSpec& spec = pool().scheduler;
    spec.type = dice.one_of(std::array{QueueOrder::FairShare, QueueOrder::Priority, QueueOrder::RoundRobin});
    spec.fitting = dice.one_of(std::array{Fitting::Tight, Fitting::Best, Fitting::Worst});
    spec.preemption = dice.percent(85);
    if (dice.percent(30)) spec.min_run_time = dice.between(1s, 1h);
    if (spec.preemption && dice.percent(30)) spec.time_slice = {dice.between(10min, 2h)};
    for (int count = dice.between(3, 6); count > 0; --count) add_nodes({dice.percent(80) ? 8 : 4});
    has_quotas = dice.percent(60);
    for (const std::string_view name : kTeams) {
      if (!has_quotas) break;
      guarantee(std::string(name), dice.between(0, 10));
      if (dice.percent(30)) team(std::string(name)).quotas.front().max_gpus = dice.between(16, 24);
    }
  }

  Ask random_ask() {
    Ask ask{.gpus = dice.one_of(std::array{0.0, 0.3, 0.5, 1.0, 1.0, 1.0, 2.0, 4.0, 8.0}),
            .priority = dice.one_of(std::array{50, 101, 101, 101, 200}),
            .team = std::string(dice.one_of(kTeams)),
            .user = std::string(dice.one_of(words("x", "y"))),
            .pool = dice.percent(90) ? "main" : "other",
            .preemptible = dice.percent(80)};
    if (dice.percent(10)) ask.nodes = 2;
    if (ask.nodes == 1 && dice.percent(10)) ask.total = dice.between(1, 16);
    if (dice.percent(20)) ask.cpus = whole_cpus(dice.between(1, 30));
    return ask;
  }

  void check() {
    check_capacity();
    check_workspaces();
    for (const auto& [key, lane] : board().queue.lanes()) {
      for (const auto& [first, line] : lane.by_age) check_waiting(*line);
    }
  }

  sim::Dice dice;
  bool has_quotas = false;

 private:
  /// On the node, of the jobs that `counts` picks.
  static Load load_of(const Host& host, const std::function<bool(const Tenant&)>& counts) {
    Load load;
    for (const Lodger& lodger : host.lodgers) {
      if (counts(*lodger.tenant)) load.add(lodger.seat);
    }
    return load;
  }

  void check_capacity() const {
    for (const Stage absent : {Stage::Promised, Stage::Leaving}) {
      std::map<std::pair<NodeId, int>, GpuAmount> gpus;
      std::map<NodeId, Claim> used;
      for (const auto& [job, tenant] : board().cluster.tenants()) {
        std::set<NodeId> nodes;
        for (const Seat& seat : tenant.seats) {
          ASSERT_TRUE(nodes.insert(seat.node).second);
          if (tenant.stage == absent) continue;
          ASSERT_TRUE(is_within(board().cluster.shape_of(board().cluster.host(seat.node)),
                                used[seat.node] += seat.claim));
          for (const int gpu : seat.gpus)
            ASSERT_LE((gpus[{seat.node, gpu}] += std::min(seat.claim.gpus, kWholeGpu)), kWholeGpu);
        }
        ASSERT_EQ(tenant.gpus, tenant.terms().request.most_gpus())
            << "job " << to_text(job) << " has part of what it asked for";
      }
    }
  }

  void check_workspaces() const {
    const Policies& policies = board().shares.policies();
    GpuAmount open;
    for (const auto& [id, host] : board().cluster.hosts()) open += whole_gpus(std::ssize(host.devices));
    GpuAmount pinned_over;
    for (const auto& [name, spec] : policies.workspaces) {
      GpuAmount held;
      GpuAmount pinned;
      for (const auto& [job, tenant] : board().cluster.tenants()) {
        if (tenant.terms().workspace != name || tenant.terms().pool != "main") continue;
        held += tenant.gpus;
        if (!tenant.terms().preemptible || !policies.pools.at("main").scheduler.preemption)
          pinned += tenant.gpus;
      }
      const Quota quota = spec.quota_in("main");
      ASSERT_LE(held, whole_gpus(quota.max_gpus.value_or(1000)));
      open -= whole_gpus(quota.guaranteed_gpus);
      pinned_over += std::max(pinned - whole_gpus(quota.guaranteed_gpus), GpuAmount());
    }
    ASSERT_LE(pinned_over, std::max(open, GpuAmount())) << "a job that cannot be preempted has borrowed";
  }

  bool has_room(const Line& line, const std::function<bool(const Tenant&)>& counts) const {
    const Cluster& cluster = board().cluster;
    std::map<KindId, int> nodes;
    for (const auto& [id, host] : cluster.hosts()) {
      const auto spread = spread_over(cluster.shape_of(host), *line.want().request);
      if (spread &&
          cluster.holds(host, load_of(host, counts), spread->each,
                        line.lane->pool().policy.auxiliary_places) &&
          ++nodes[host.kind] == spread->all_nodes())
        return true;
    }
    return false;
  }

  void check_waiting(const Line& line) const {
    const JobId job = line.first().job;
    if (verdict_on(board(), job).reason != WaitReason::Resources) return;
    ASSERT_FALSE(has_room(line, [](const Tenant&) { return true; })) << "job " << to_text(job) << " has room";

    // Those that passed it never stand between it and a start, unless a job ahead has a claim of its own.
    const auto is_ahead = [&](const auto& other) {
      const Lane& lane = other.second;
      return lane.priority > line.lane->priority ||
             (lane.priority == line.lane->priority && &lane != line.lane &&
              (&lane.pool() != &line.lane->pool() || lane.standing < line.lane->standing));
    };
    if (has_quotas || std::ranges::any_of(board().queue.lanes(), is_ahead)) return;
    ASSERT_FALSE(has_room(line,
                          [&](const Tenant& tenant) {
                            return tenant.stage != Stage::Running ||
                                   std::ranges::count(tenant.passed, job) == 0;
                          }))
        << "job " << to_text(job) << " is delayed by those that passed it";
  }
};

void for_each_seed(const std::function<void(Trial&)>& run) {
  for (int seed = seeds().first; seed <= seeds().second && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("WEIR_SEEDS={}", seed));
    Trial trial(seed);
    run(trial);
  }
}

TEST(Properties, HoldAfterEveryPassAndNoJobStarves) {
  for_each_seed([](Trial& trial) {
    const auto check = [&] { trial.check(); };
    for (int count = 0; count < 60; ++count) {
      Ask ask = trial.random_ask();
      ask.runs_for = trial.dice.between(1min, 5h);
      if (trial.dice.percent(40)) ask.limit = *ask.runs_for + trial.dice.between(0h, 1h);
      trial.submit(ask);
      trial.play(trial.dice.percent(30) ? 0ms : trial.dice.between(1s, 20min), check);
    }
    trial.play(60 * 24h, check);
    EXPECT_TRUE(trial.board().cluster.tenants().empty());
    for (const auto& [key, lane] : trial.board().queue.lanes()) {
      for (const auto& [first, line] : lane.by_age) {
        EXPECT_THAT(trial.reason_of(static_cast<int>(first.submission.value)),
                    testing::AnyOf(WaitReason::Infeasible, WaitReason::Guarantee));
      }
    }
  });
}

TEST(Properties, PreemptionsStopWhenNothingArrivesOrEnds) {
  for_each_seed([](Trial& trial) {
    const auto check = [&] { trial.check(); };
    for (int count = 0; count < 40; ++count) {
      trial.submit(trial.random_ask());
      trial.play(trial.dice.between(0s, 5min), check);
    }
    trial.play(7 * 24h, check);
    const std::size_t stops = trial.stops.size();
    trial.play(24h, check);
    EXPECT_EQ(trial.stops.size(), stops);
    // A scheduler that remembers no findings agrees that there is nothing left to do.
    const Decisions afresh = Scheduler(trial.scheduler.situation(kMostForecastSteps)).run({});
    EXPECT_TRUE(afresh.starts.empty() && afresh.stops.empty());
  });
}

TEST(Properties, EstimatesAreExactWhenJobsRunToTheirLimits) {
  for_each_seed([](Trial& trial) {
    // With guarantees, the order of a chain of preemptions can depend on what earlier passes had found.
    if (trial.has_quotas) return;
    for (int count = 0; count < 40; ++count) {
      Ask ask = trial.random_ask();
      ask.limit = trial.dice.between(1min, 5h);
      trial.submit(ask);
      trial.play(trial.dice.between(0s, 2min));
    }
    // The forecast does not know which of the jobs that are leaving will be back.
    while (!trial.board().cluster.leaving().empty()) trial.play(10s);
    Estimates estimates = forecast(trial.scheduler.situation(kMostForecastSteps));
    std::erase_if(estimates, [&](const auto& each) {
      return trial.started_after(static_cast<int>(each.first.submission.value)).has_value();
    });
    trial.play(kHorizon);
    for (const auto& [job, estimate] : estimates) {
      EXPECT_EQ(estimate.start,
                Timeout{trial.started_after(static_cast<int>(job.submission.value))}.from(Rig::kStart))
          << "job " << to_text(job);
    }
  });
}

}  // namespace
}  // namespace weir::schedule
