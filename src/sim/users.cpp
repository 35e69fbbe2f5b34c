#include "sim/users.hpp"

namespace weir::sim {

void Users::act() {
  if (cast_.features().leases && dice_.percent(10)) return change_lease();
  if (cast_.features().services && dice_.percent(12)) return change_service();
  if (cast_.features().secrets && (secrets_ == 0 || dice_.percent(12))) change_secret();
  const int roll = dice_.between(1, 100);
  if (roll <= 71) return submit();
  if (roll <= 78) return change_job();
  if (roll <= 86) return cancel();
  administer();
}

JobSpec Users::random_job() {
  const Script script{.runs_for = dice_.percent(30) ? dice_.between(1ms, 1s) : dice_.between(1s, 10min),
                      .exit_code = dice_.percent(20) ? dice_.between(1, 9) : 0,
                      .ignores_signal = dice_.percent(30),
                      .survives_kill = dice_.percent(5),
                      .output = dice_.percent(50) ? dice_.between(1, 2000) : 0,
                      .loses_files = dice_.percent(20)};
  JobSpec spec{.command = script.as_command(),
               .pool = cast_.any_pool(),
               .workspace = std::string(dice_.one_of(Cast::kTeams)),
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
  if (dice_.percent(10)) spec.array = parse<ArrayRange>(dice_.one_of(words("0-4", "0-5%2", "1,7%1"))).value();
  if (cast_.features().templates && dice_.percent(30)) spec.template_name = Cast::kTemplate;
  if (cast_.features().leases && dice_.percent(25)) make_lease(spec);
  if (cast_.features().files && spec.pool != Cast::kEnginePool && dice_.percent(50)) add_files(spec);
  spec.secrets = some_secrets();
  return spec;
}

void Users::add_files(JobSpec& spec) {
  if (dice_.percent(50)) spec.upload = fmt::format("{:064x}", submissions_);
  if (spec.type == JobType::Lease) return;
  if (dice_.percent(60)) spec.outputs = {"results"};
  if (dice_.percent(40)) spec.checkpoint = "checkpoints";
}

SecretNames Users::some_secrets() {
  const control::State* state = world_.host.state();
  if (state == nullptr || state->secrets.empty() || dice_.percent(60)) return {};
  return {{"KEY", dice_.one_of(state->secrets).second.name}};
}

/// Sets or deletes one, of the user's or of a workspace's.
void Users::change_secret() {
  Secret secret{.name = std::string(dice_.one_of(Cast::kSecrets)),
                .sealed = fmt::format("{}{}", kSealed, ++secrets_)};
  if (dice_.percent(60)) {
    secret.user = World::kUser;
  } else {
    secret.workspace = dice_.one_of(Cast::kTeams);
  }
  const bool deletes = secrets_ > 1 && dice_.percent(40);
  std::ignore = world_.administer([&](control::Controller& controller) -> Result<> {
    if (deletes) return controller.delete_secret(World::kUser, secret);
    WEIR_TRY(controller.put_secret(World::kUser, secret));
    return {};
  });
}

void Users::submit() {
  const JobSpec spec = random_job();
  const std::string environment = cast_.features().secrets ? fmt::format("{}environment", kSealed) : "";
  const Result<JobId> first = world_.submit(spec, environment);
  if (first && dice_.percent(90)) return;
  world_.run_for(dice_.between(0ms, 1min));
  const Result<JobId> second = world_.submit(spec, environment);
  world_.stage.expect(!first || !second || *first == *second, 1, "the key {} made two jobs",
                      spec.idempotency_key);
}

std::optional<JobId> Users::any_job() {
  const control::State* state = world_.host.state();
  if (state == nullptr || state->jobs.empty()) return std::nullopt;
  JobId id = dice_.one_of(state->jobs).first;
  if (dice_.percent(50)) id.index.reset();
  return id;
}

void Users::cancel() {
  if (const auto id = any_job()) std::ignore = world_.cancel(*id);
}

void Users::change_job() {
  const auto id = any_job();
  if (!id) return;
  const JobUpdate update = dice_.percent(50) ? JobUpdate{.priority = dice_.between(1, kHighestPriority)}
                                             : JobUpdate{.pool = cast_.any_pool()};
  std::ignore = dice_.percent(50) ? world_.update(*id, update) : world_.set_held(*id, dice_.percent(70));
  std::ignore = world_.forecast();
}

void Users::administer() {
  const control::State* state = world_.host.state();
  if (state == nullptr || state->nodes.empty() || dice_.percent(30)) {
    std::ignore = world_.apply({cast_.any_change()});
    return;
  }
  const std::string node = dice_.one_of(state->nodes_by_name).first;
  std::ignore = dice_.percent(30) ? world_.remove(control::Deletable::Node, node)
                                  : world_.set_drained(node, dice_.percent(60));
}

void Users::make_lease(JobSpec& spec) {
  spec.type = JobType::Lease;
  spec.command.clear();
  spec.array.reset();
  spec.pool = cast_.pool_with_agents();
  spec.time_limit = Timeout{dice_.between(30s, 15min)};
  if (spec.gpus.count >= kWholeGpu && dice_.percent(50))
    spec.idle_timeout = Timeout{dice_.between(20s, 2min)};
}

void Users::change_lease() {
  const control::State* state = world_.host.state();
  if (state == nullptr) return;
  std::vector<JobId> leases;
  for (const auto& [id, job] : state->jobs) {
    if (job.spec().type == JobType::Lease) leases.push_back(id);
  }
  if (leases.empty()) return;
  const JobId id = dice_.one_of(leases);
  std::ignore = dice_.percent(65) ? world_.extend(id, dice_.between(1s, 10min)) : world_.release(id);
}

/// Creates, deletes, scales or updates one. Of the versions, some crash, fall ill or never get healthy.
void Users::change_service() {
  const control::State* state = world_.host.state();
  if (state == nullptr) return;
  const std::string name(dice_.one_of(Cast::kServices));
  const auto existing = state->configuration.services.find(name);
  const bool exists = existing != state->configuration.services.end();
  if (exists && dice_.percent(10)) {
    std::ignore = world_.remove(control::Deletable::Service, name);
    return;
  }
  ServiceSpec spec =
      exists ? existing->second.spec
             : ServiceSpec{.workspace = std::string(dice_.one_of(Cast::kTeams)),
                           .user = std::string(World::kUser),
                           .health_check = {.period = 1min, .failures = 2, .startup_timeout = 30s}};
  if (!exists || dice_.percent(40)) spec.replicas = dice_.between(exists ? 0 : 1, 2);
  if (!exists || dice_.percent(60)) {
    Script script{.runs_for = dice_.percent(20) ? dice_.between(1s, 10min) : kForEver,
                  .exit_code = 1,
                  .ignores_signal = dice_.percent(20),
                  .healthy_from = dice_.percent(15) ? kForEver : dice_.between(0ms, 10s)};
    if (dice_.percent(25)) script.healthy_until = dice_.between(10s, 5min);
    spec.command = script.as_command();
    spec.pool = dice_.percent(20) ? "" : cast_.pool_for_replicas();
    spec.secrets = some_secrets();
    spec.gpus.count = whole_gpus(dice_.between(0, 2));
    spec.preemptible = dice_.percent(30);
  }
  std::ignore = world_.apply({declare(name, spec)});
}

}  // namespace weir::sim
