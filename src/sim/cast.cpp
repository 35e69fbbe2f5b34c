#include "sim/cast.hpp"

namespace weir::sim {
namespace {

InstanceType type_of(std::string name, int gpus, std::string_view price) {
  return {.name = std::move(name),
          .cpus = whole_cpus(8L * std::max(gpus, 1)),
          .memory = gibibytes(32L * std::max(gpus, 1)),
          .gpus = {.model = gpus > 0 ? "h100" : "", .count = gpus},
          .price_per_hour = parse<Money>(price).value()};
}

}  // namespace

Cast::Cast(World& world)
    : world_(world),
      dice_(world.stage.dice),
      features_{.leases = dice_.percent(40),
                .services = dice_.percent(25),
                .templates = dice_.percent(30),
                .engine = dice_.percent(30),
                .gpu_faults = dice_.percent(30),
                .clock_jumps = dice_.percent(30),
                .failovers = dice_.percent(35),
                .restores = dice_.percent(35),
                .warm_reserve = dice_.percent(20),
                .secrets = dice_.percent(30),
                .files = dice_.percent(30)} {
  features_.kubernetes = features_.engine && dice_.percent(70);
  features_.managed_groups = features_.kubernetes && dice_.percent(80);
  features_.services |= features_.kubernetes && dice_.percent(35);
}

control::Declaration Cast::owned_group() {
  NodeGroupSpec spec{.lost_after = {dice_.between(30s, 5min)}};
  spec.instance_types = {type_of("box", 8, dice_.one_of(words("12.00", "0.000007", "9.999999")))};
  return declare("owned", spec);
}

control::Declaration Cast::rented_group() {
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
  if (features_.warm_reserve && dice_.percent(85)) spec.warm = warm_reserve(*spec.max_nodes);
  return declare("rented", spec);
}

/// It is no more than `kMostNodes` of the smallest type with a GPU can give.
WarmReserve Cast::warm_reserve(int max_nodes) {
  WarmReserve warm{.nodes = dice_.between(0, std::min(max_nodes, 2))};
  if (dice_.percent(40)) warm.tflops = dice_.between(1, 3500);
  if (dice_.percent(30)) warm.gpu_memory = gibibytes(dice_.between(1, 300));
  return warm;
}

/// What its nodes are never changes, since EKS could not follow.
control::Declaration Cast::managed_group(const std::string& name) {
  const bool is_large = name == managed_groups_.front();
  NodeGroupSpec spec{.provider = ProviderKind::Eks,
                     .instance_types = {is_large ? type_of("eight", 8, "7.77") : type_of("two", 2, "2.10")},
                     .min_nodes = dice_.percent(20) ? 1 : 0};
  spec.max_nodes = dice_.between(1, 4);
  spec.scale_down_after = {dice_.percent(20) ? 0ms : dice_.between(1s, 10min)};
  spec.boot_timeout = {dice_.between(3min, 8min)};
  spec.purchase = {is_large ? Purchase::OnDemand : Purchase::Spot};
  if (!is_large) spec.instance_types.front().spot_price_per_hour = Money(1'500'000);
  spec.eks = {
      .region = "us-east-1", .cluster = "campus", .node_role = "arn:aws:iam::123456789012:role/nodes"};
  return declare(name, spec);
}

control::Declaration Cast::engine_pool() {
  EngineSpec engine{.max_waiting = dice_.between(1, 8),
                    .poll_interval = dice_.between(10s, 1min),
                    .price_per_gpu_hour = Money(1'250'000),
                    .basis = dice_.percent(50) ? Basis::Cash : Basis::Internal};
  if (features_.kubernetes) {
    engine.kubernetes = {.image = "scripts"};
  } else {
    engine.slurm.emplace();
  }
  PoolSpec spec{.node_groups = managed_groups_, .engine = engine};
  if (features_.managed_groups && dice_.percent(30)) spec.burst_after = {dice_.between(1s, 5min)};
  return declare(std::string(kEnginePool), spec);
}

control::Declaration Cast::pool(std::string_view name) {
  if (name == kEnginePool) return engine_pool();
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
control::Declaration Cast::team(std::string_view name) {
  WorkspaceSpec spec{.quotas = {{.pool = "mixed", .guaranteed_gpus = dice_.one_of(std::array{0, 4, 8})}}};
  if (dice_.percent(30)) spec.quotas.front().max_gpus = dice_.between(16, 20);
  if (dice_.percent(20)) spec.max_gpus = dice_.between(16, 24);
  if (dice_.percent(50))
    spec.budget = {.amount = Money(1'000'000L * dice_.between(1, 40)),
                   .period = dice_.one_of(std::array{BudgetPeriod::Day, BudgetPeriod::Month})};
  if (features_.templates && dice_.percent(30)) spec.default_template = kTemplate;
  return declare(std::string(name), spec);
}

void Cast::set_up_engine() {
  if (features_.managed_groups) {
    managed_groups_ = {"large"};
    if (dice_.percent(30)) managed_groups_.emplace_back("small");
    world_.engine.cluster.set_own_nodes(dice_.between(0, 1));
    world_.cloud.managed.boots_in = dice_.between(1s, 1min);
    world_.cloud.managed.hides_for = dice_.between(1s, 2min);
  }
  for (const std::string& name : managed_groups_) world_.apply({managed_group(name)}).value();
  world_.apply({engine_pool()}).value();
}

void Cast::set_up() {
  if (features_.templates) world_.apply({job_template()}).value();
  if (features_.engine) set_up_engine();
  if (features_.leases) world_.stage.sample_interval = dice_.between(20s, 1min);
  world_
      .apply({owned_group(), rented_group(), pool("mixed"), pool("elastic"), team("vision"), team("speech")})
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

control::Declaration Cast::job_template() {
  TemplateSpec spec{.priority = dice_.between(1, kHighestPriority), .may_preempt = dice_.percent(70)};
  if (dice_.percent(50)) spec.time_limit = Timeout{dice_.between(10s, 5min)};
  if (dice_.percent(30)) spec.idle_timeout = Timeout{dice_.between(20s, 2min)};
  if (dice_.percent(30)) spec.preemptible = false;
  if (dice_.percent(30)) spec.requeue_on_failure = true;
  return declare(std::string(kTemplate), spec);
}

control::Declaration Cast::any_change() {
  if (features_.templates && dice_.percent(20)) return job_template();
  if (features_.managed_groups && dice_.percent(25)) return managed_group(dice_.one_of(managed_groups_));
  const int roll = dice_.between(1, 5);
  if (roll <= 2) return rented_group();
  if (roll == 3) return owned_group();
  return roll == 4 ? pool(any_pool()) : team("vision");
}

std::string Cast::pool_with_agents() {
  return dice_.percent(50) ? "mixed" : "elastic";
}

std::string Cast::any_pool() {
  const int chance = features_.managed_groups ? 70 : 40;
  return features_.engine && dice_.percent(chance) ? std::string(kEnginePool) : pool_with_agents();
}

std::string Cast::pool_for_replicas() {
  return features_.kubernetes && dice_.percent(75) ? std::string(kEnginePool) : pool_with_agents();
}

}  // namespace weir::sim
