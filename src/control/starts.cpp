#include "control/starts.hpp"

#include "control/batch.hpp"
#include "control/recalls.hpp"
#include "control/secrets.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr Duration kUsualCheckpointInterval = 10min;

Environment environment_of(const State& state, const Job& job, const Rank& rank) {
  const Attempt& attempt = job.attempts.back();
  const JobSpec& spec = job.spec();
  Environment environment = job_variables(job);
  environment["CUDA_VISIBLE_DEVICES"] = comma_separated(rank.gpus);
  environment["WEIR_NODE"] = rank.node_name;
  if (!spec.directory.empty()) environment.try_emplace("PWD", spec.directory);
  if (is_share(rank.claim.gpus)) environment["WEIR_GPU_SHARE"] = to_text(rank.claim.gpus);
  if (spec.is_gang()) {
    environment["NODE_RANK"] = std::to_string(rank.id.value - attempt.ranks.front().id.value);
    environment["NNODES"] = std::to_string(attempt.ranks.size());
    environment.try_emplace("MASTER_ADDR", attempt.master_address);
    environment.try_emplace("MASTER_PORT", std::to_string(port_of(job)));
  }
  if (const std::string& interface = state.group_spec(state.nodes.at(rank.node)).interface;
      !interface.empty() && attempt.ranks.size() > 1) {
    environment.try_emplace("NCCL_SOCKET_IFNAME", interface);
    environment.try_emplace("GLOO_SOCKET_IFNAME", interface);
  }
  if (spec.batch) environment.merge(batch_variables(state, job, rank));
  return environment;
}

void set_command(const Job& job, message::Start& start) {
  const JobSpec& spec = job.spec();
  start.command = spec.command;
  start.is_builtin = spec.batch || spec.type == JobType::Lease;
  if (start.is_builtin)
    start.command.emplace(start.command.begin(),
                          spec.batch ? message::kBatchCommand : message::kOccupyCommand);
  if (job.submission->replica) address_replica(job, start.command, start.environment);
}

void set_devices(const Node& node, const Rank& rank, message::Start& start) {
  std::set<std::string> closed;
  for (const Device& gpu : node.registration.value().inventory.gpus) {
    closed.insert(gpu.files.begin(), gpu.files.end());
    if (std::ranges::count(rank.gpus, gpu.index) > 0) start.gpus.push_back(gpu);
  }
  // The MIG devices of one GPU have its file in common.
  for (const Device& gpu : start.gpus) {
    for (const std::string& file : gpu.files) closed.erase(file);
  }
  start.closed_files.assign(closed.begin(), closed.end());
}

std::optional<message::Container> container_of(const JobSpec& spec, const PoolSpec& pool) {
  if (spec.image.empty()) return std::nullopt;
  return message::Container{.image = spec.image,
                            .mounts = spec.mounts,
                            .shm_size = spec.shm_size,
                            .settings = pool.container.value_or(ContainerSettings{})};
}

std::optional<message::Files> files_of(const JobSpec& spec, const PoolSpec& pool) {
  if (spec.upload.empty() && spec.outputs.empty() && spec.checkpoint.empty()) return std::nullopt;
  return message::Files{.upload = spec.upload,
                        .outputs = spec.outputs,
                        .checkpoint = spec.checkpoint,
                        .checkpoint_every = spec.checkpoint_every.value_or(kUsualCheckpointInterval),
                        .size_limit = pool.max_output_size};
}

}  // namespace

void send_start(State& state, const Job& job, const Rank& rank) {
  const JobSpec& spec = job.spec();
  const Attempt& attempt = job.attempts.back();
  const LiveNode& node = state.nodes.at(rank.node);
  const PoolSpec& pool = state.configuration.pools.at(spec.pool).spec;
  message::Start start{
      .attempt = rank.id,
      .account = attempt.account,
      .directory = spec.directory,
      .umask = spec.umask.value_or(Umask{}),
      .environment = environment_of(state, job, rank),
      .signal = spec.signal,
      .grace = attempt.grace,
      .warn_after = attempt.recall ? std::max(attempt.recall->at - state.now, 1ms) : time_until_warning(job),
      .log_limit = attempt.log_limit,
      .cpus = rank.claim.cpus,
      .memory = rank.claim.memory,
      .is_gang = spec.is_gang(),
      .container = container_of(spec, pool),
      .files = files_of(spec, pool)};
  set_command(job, start);
  set_devices(node.stored, rank, start);

  const bool is_on_cloud = is_cloud(state.group_spec(node).provider);
  const UserSpec& user = state.configuration.users.at(job.submission->user).spec;
  if (is_on_cloud) start.new_account = {.uid = user.uid, .gid = user.gid};
  // Only the team's own machines may see the submitter's environment, and in an image it would be wrong.
  const bool inherits = !is_on_cloud && spec.image.empty();
  state.tell(
      effect::Start{.connection = node.connection.value(),
                    .job = job.id,
                    .message = std::move(start),
                    .sealed_environment = inherits ? job.submission->environment() : "",
                    .sealed_secrets = sealed_secrets(state, *job.submission),
                    .batch_leader = spec.batch ? std::optional(attempt.ranks.front().id) : std::nullopt});
}

Environment job_variables(const Job& job) {
  Environment environment = job.spec().env;
  environment["WEIR_JOB_ID"] = to_text(job.id);
  environment["WEIR_ATTEMPT"] = std::to_string(job.attempts.size());
  if (job.id.index) environment["WEIR_ARRAY_INDEX"] = std::to_string(*job.id.index);
  return environment;
}

void address_replica(const Job& job, std::vector<std::string>& command, Environment& environment) {
  const std::string port = std::to_string(port_of(job));
  for (std::string& word : command) word = replaced(word, kPortMark, port);
  for (auto& [name, value] : environment) value = replaced(value, kPortMark, port);
  environment.try_emplace("PORT", port);
  environment["WEIR_SERVICE"] = job.submission->replica.value().service;
}

int port_of(const Job& job) {
  // Below the ports that Linux and Kubernetes hand out.
  constexpr int kFirstPort = 20'000;
  constexpr int kPorts = 10'000;
  const Rare<Replica>& replica = job.submission->replica;
  if (replica && replica->port) return *replica->port;
  // Each pod has an address of its own.
  constexpr int kPortOfPods = 8000;
  if (replica && job.attempts.back().handover) return kPortOfPods;
  return kFirstPort + static_cast<int>(job.attempts.back().ranks.front().id.value % kPorts);
}

std::string comma_separated(std::span<const int> numbers) {
  std::vector<std::string> texts;
  for (const int number : numbers) texts.push_back(std::to_string(number));
  return join(texts, ",");
}

}  // namespace weir::control
