#include "sim/chaos.hpp"

#include "control/groups.hpp"

namespace weir::sim {
namespace {

constexpr int kActions = 120;
constexpr int kMostNodes = 6;
constexpr auto kPools = words("mixed", "elastic");
constexpr auto kTeams = words("vision", "speech", World::kUser);

InstanceType type_of(std::string name, int gpus, std::string_view price) {
  return {.name = std::move(name),
          .cpus = whole_cpus(8L * std::max(gpus, 1)),
          .memory = gibibytes(32L * std::max(gpus, 1)),
          .gpus = {.model = gpus > 0 ? "h100" : "", .count = gpus},
          .price_per_hour = parse<Money>(price).value()};
}

class Chaos {
 public:
  explicit Chaos(World& world) : world_(world), dice_(world.stage.dice) {}

  void run() {
    set_up();
    choose_faults();
    for (int count = 0; count < kActions && world_.stage.violations.empty(); ++count) {
      act();
      world_.run_for(dice_.percent(30) ? 0ms : dice_.between(1ms, 90s));
    }
    come_to_rest();
  }

 private:
  control::Declaration owned_group() {
    NodeGroupSpec spec{.lost_after = {dice_.between(30s, 5min)}};
    spec.instance_types = {type_of("box", 8, dice_.one_of(words("12.00", "0.000007", "9.999999")))};
    return declare("owned", spec);
  }

  control::Declaration rented_group() {
    NodeGroupSpec spec{.provider = ProviderKind::Local,
                       .instance_types = {type_of("cpu", 0, "0.11"), type_of("one", 1, "0.98"),
                                          type_of("four", 4, "4.60"), type_of("eight", 8, "7.77")},
                       .min_nodes = dice_.percent(30) ? 1 : 0,
                       .lost_after = {dice_.between(30s, 5min)}};
    spec.max_nodes = dice_.between(1, kMostNodes);
    spec.scale_down_after = {dice_.percent(20) ? 0ms : dice_.between(1s, 10min)};
    spec.boot_timeout = {dice_.between(6min, 15min)};
    // A change of this replaces every node.
    spec.orphan_after = {dice_.percent(80) ? 30min : dice_.between(5min, 1h)};
    spec.consolidate_after = {dice_.between(0ms, 5min)};
    spec.purchase = {Purchase::OnDemand, Purchase::Spot};
    for (InstanceType& type : spec.instance_types) type.spot_price_per_hour = type.price_per_hour->part(4, 5);
    return declare("rented", spec);
  }

  control::Declaration pool(std::string_view name) {
    PoolSpec spec{.node_groups = {"rented"}};
    if (name == "mixed") spec = {.node_groups = {"owned", "rented"}, .auxiliary_places_per_node = 3};
    if (dice_.percent(40)) spec.burst_after = {dice_.between(1s, 5min)};
    SchedulerSpec& scheduler = spec.scheduler;
    scheduler.type =
        dice_.one_of(std::array{QueueOrder::FairShare, QueueOrder::Priority, QueueOrder::RoundRobin});
    scheduler.fitting = dice_.one_of(std::array{Fitting::Tight, Fitting::Best, Fitting::Worst});
    scheduler.preemption = dice_.percent(80);
    if (dice_.percent(30)) scheduler.min_run_time = dice_.between(1s, 2min);
    if (scheduler.preemption && dice_.percent(30)) scheduler.time_slice = {dice_.between(10s, 5min)};
    return declare(std::string(name), spec);
  }

  /// No limit is below the largest job, which would wait for ever.
  control::Declaration team(std::string_view name) {
    WorkspaceSpec spec{.quotas = {{.pool = "mixed", .guaranteed_gpus = dice_.one_of(std::array{0, 4, 8})}}};
    if (dice_.percent(30)) spec.quotas.front().max_gpus = dice_.between(16, 20);
    if (dice_.percent(20)) spec.max_gpus = dice_.between(16, 24);
    if (dice_.percent(50))
      spec.budget = {.amount = Money(1'000'000L * dice_.between(1, 40)),
                     .period = dice_.one_of(std::array{BudgetPeriod::Day, BudgetPeriod::Month})};
    return declare(std::string(name), spec);
  }

  void set_up() {
    world_
        .apply(
            {owned_group(), rented_group(), pool("mixed"), pool("elastic"), team("vision"), team("speech")})
        .value();
    for (int count = dice_.between(0, 4); count > 0; --count) {
      world_.add_machine(fmt::format("box-{}", count), "owned",
                         type_of("", dice_.one_of(std::array{2, 8, 8}), "0").shape());
    }
    world_.cloud.habits = {.boots_in = dice_.between(1s, 2min),
                           .gpus_appear_in = dice_.percent(20) ? 2min : 0min,
                           .hides_for = dice_.between(1s, 4min)};
    if (dice_.percent(50)) world_.cloud.habits.zones = {"a", "b"};
  }

  /// Each seed leaves some kinds of fault out, so that the others get far.
  void choose_faults() {
    const auto up_to = [this](int most) { return dice_.percent(60) ? dice_.between(1, most) : 0; };
    world_.stage.faults = {.lost_message = up_to(5),
                           .late_message = up_to(15),
                           .repeated_message = up_to(20),
                           .failed_commit = up_to(2),
                           .crash_before_commit = up_to(2),
                           .crash_after_commit = up_to(2),
                           .refused_call = up_to(20),
                           .failed_call = up_to(25),
                           .lost_answer = up_to(25),
                           .broken_image = up_to(25),
                           .hidden_instance = up_to(60)};
  }

  /// A user whose request is refused, or gets no answer, lets it be. Only a submission is sent again.
  void act() {
    const int roll = dice_.between(1, 100);
    if (roll <= 52) return submit();
    if (roll <= 57) return change_job();
    if (roll <= 63) return cancel();
    if (roll <= 73) return administer();
    if (roll <= 78) return crash_server();
    if (roll <= 94) return harm_machine();
    const auto billed = world_.cloud.billed();
    if (billed.empty()) return;
    Cloud::Server& server = *dice_.one_of(billed);
    dice_.percent(50) ? world_.cloud.reclaim(server)
                      : world_.cloud.interrupt(server, dice_.between(5s, 2min));
  }

  JobSpec random_job() {
    const Script script{.runs_for = dice_.percent(30) ? dice_.between(1ms, 1s) : dice_.between(1s, 10min),
                        .exit_code = dice_.percent(20) ? dice_.between(1, 9) : 0,
                        .ignores_signal = dice_.percent(30),
                        .survives_kill = dice_.percent(5),
                        .output = dice_.percent(50) ? dice_.between(1, 2000) : 0};
    JobSpec spec{.command = script.as_command(),
                 .pool = std::string(dice_.one_of(kPools)),
                 .workspace = std::string(dice_.one_of(kTeams)),
                 .priority = dice_.one_of(std::array{50, 101, 101, 200}),
                 .gpus = {.count = whole_gpus(dice_.one_of(std::array{0, 1, 1, 1, 2, 3, 4, 8}))},
                 .preemptible = dice_.percent(75),
                 .retries = dice_.one_of(std::array{0, 0, 1, 2}),
                 .idempotency_key = std::to_string(++submissions_)};
    if (dice_.percent(15)) {
      spec.gpus.count = GpuAmount(dice_.between(100, 900));
    } else if (dice_.percent(12)) {
      spec.nodes = 2;
    } else if (dice_.percent(8)) {
      spec.gpus.count = {};
      spec.total_gpus = dice_.between(1, 16);
    }
    if (const auto earlier = any_job(); earlier && dice_.percent(10)) spec.after_ok = {*earlier};
    if (dice_.percent(25)) spec.cpus = whole_cpus(dice_.between(1, 40));
    if (dice_.percent(15)) spec.memory = gibibytes(dice_.between(1, 200));
    if (dice_.percent(25)) spec.time_limit = Timeout{dice_.between(10s, 5min)};
    if (dice_.percent(10)) spec.max_cost = Money(1'000'000L * dice_.between(1, 20));
    if (dice_.percent(10))
      spec.array = parse<ArrayRange>(dice_.one_of(words("0-4", "0-5%2", "1,7%1"))).value();
    return spec;
  }

  void submit() {
    const JobSpec spec = random_job();
    const Result<JobId> first = world_.submit(spec);
    if (first && dice_.percent(90)) return;
    world_.run_for(dice_.between(0ms, 1min));
    const Result<JobId> second = world_.submit(spec);
    world_.stage.expect(!first || !second || *first == *second, 1, "the key {} made two jobs",
                        spec.idempotency_key);
  }

  /// An unfinished job, or its whole array.
  std::optional<JobId> any_job() {
    const control::State* state = world_.host.state();
    if (state == nullptr || state->jobs.empty()) return std::nullopt;
    JobId id = dice_.one_of(state->jobs).first;
    if (dice_.percent(50)) id.index.reset();
    return id;
  }

  void cancel() {
    if (const auto id = any_job()) std::ignore = world_.cancel(*id);
  }

  void change_job() {
    const auto id = any_job();
    if (!id) return;
    const JobUpdate update = dice_.percent(50) ? JobUpdate{.priority = dice_.between(1, kHighestPriority)}
                                               : JobUpdate{.pool = std::string(dice_.one_of(kPools))};
    std::ignore = dice_.percent(50) ? world_.update(*id, update) : world_.set_held(*id, dice_.percent(70));
    std::ignore = world_.forecast();
  }

  void administer() {
    const control::State* state = world_.host.state();
    if (state == nullptr || state->nodes.empty() || dice_.percent(30)) {
      const std::array changes{rented_group(), rented_group(), owned_group(), pool(dice_.one_of(kPools)),
                               team("vision")};
      std::ignore = world_.apply({dice_.one_of(changes)});
      return;
    }
    const std::string node = dice_.one_of(state->nodes_by_name).first;
    std::ignore = dice_.percent(30) ? world_.remove(control::Deletable::Node, node)
                                    : world_.set_drained(node, dice_.percent(60));
  }

  Duration outage() { return dice_.percent(70) ? dice_.between(1ms, 30s) : dice_.between(30s, 15min); }

  void crash_server() {
    world_.host.crash();
    world_.stage.timeline.after(outage(), [&host = world_.host] { host.start(); });
  }

  void harm_machine() {
    std::vector<Machine*> machines;
    for (Machine& machine : world_.machines()) machines.push_back(&machine);
    const auto owned = std::ssize(machines);
    for (const Cloud::Server* server : world_.cloud.billed()) machines.push_back(server->machine.get());
    if (machines.empty()) return;
    const int chosen = dice_.between(0, static_cast<int>(machines.size()) - 1);
    Machine* machine = machines[chosen];

    Timeline& timeline = world_.stage.timeline;
    if (chosen < owned && dice_.percent(25)) {
      machine->power_off();
      timeline.after(outage(), [machine] { machine->power_on(); });
    } else if (dice_.percent(50)) {
      machine->kill_agent();
      timeline.after(outage(), [machine] { machine->start_agent(); });
    } else {
      machine->set_isolated(true);
      timeline.after(outage(), [machine] { machine->set_isolated(false); });
    }
  }

  void come_to_rest() {
    world_.stage.faults = {};
    world_.run_for(20min);
    if (!world_.stage.violations.empty()) return;
    const control::State& state = *world_.host.state();
    for (const auto& [name, id] : ByName<NodeId>(state.nodes_by_name))
      std::ignore = world_.set_drained(name, false);

    // A gang may need more nodes than the group has since been cut down to.
    NodeGroupSpec rented = state.configuration.groups.at("rented").spec;
    rented.max_nodes = kMostNodes;
    world_.apply({declare("rented", rented)}).value();
    // Nor may a job be left to wait for money.
    for (auto [name, workspace] : ByName<Workspace>(state.configuration.workspaces)) {
      if (workspace.spec.budget) workspace.spec.budget->amount = Money(1'000'000'000'000);
      world_.apply({declare(name, workspace.spec)}).value();
    }
    std::vector<JobId> held;
    for (const auto& [id, job] : state.jobs) {
      if (job.hold) held.push_back(id);
    }
    for (const JobId id : held) std::ignore = world_.set_held(id, false);

    const auto is_too_dear = [&](const auto& each) {
      return each.second.spec().max_cost && each.second.state == JobState::Queued;
    };
    for (const Time until = state.now + 72h;
         !state.jobs.empty() && state.now < until && world_.stage.violations.empty();) {
      world_.run_until([&] { return state.jobs.empty(); }, 1h);
      const auto job = std::ranges::find_if(state.jobs, is_too_dear);
      if (job != state.jobs.end()) world_.cancel({.submission = job->first.submission}).value();
    }
    world_.run_until([&] { return !control::is_paused(state, state.configuration.groups.at("rented")); }, 7h);
    // Long enough for a cool-down, a boot timeout and an idle time.
    world_.run_for(45min);
    if (!world_.stage.violations.empty()) return;
    world_.auditor.check_at_rest();

    const std::size_t nodes = world_.auditor.nodes().size();
    world_.run_for(30min);
    world_.stage.expect(world_.auditor.nodes().size() == nodes, 8, "nodes are still being launched");
  }

  World& world_;
  Dice& dice_;
  int submissions_ = 0;
};

}  // namespace

void run_chaos(World& world) {
  Chaos(world).run();
}

}  // namespace weir::sim
