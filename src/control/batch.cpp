#include "control/batch.hpp"

#include "control/nodes.hpp"
#include "control/starts.hpp"
#include "model/batch_variables.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// As Slurm writes a number for each node: "8(x3),4".
std::string compressed(std::span<const int> counts) {
  std::vector<std::string> runs;
  for (auto run = counts.begin(); run != counts.end();) {
    const auto end = std::find_if(run, counts.end(), [&](int count) { return count != *run; });
    runs.push_back(end - run == 1 ? std::to_string(*run) : fmt::format("{}(x{})", *run, end - run));
    run = end;
  }
  return join(runs, ",");
}

std::string peers_of(const State& state, const Attempt& attempt) {
  // Between the ports on which gangs meet, and those that Linux hands out.
  constexpr int kFirstPort = 30'000;
  constexpr int kPorts = 2'700;
  std::vector<std::string> peers;
  for (const Rank& rank : attempt.ranks) {
    const auto node = state.nodes.find(rank.node);
    peers.push_back(fmt::format("{}:{}", node == state.nodes.end() ? "" : address_of(state, node->second),
                                kFirstPort + (rank.id.value % kPorts)));
  }
  return join(peers, ",");
}

int cpus_of(const Rank& rank) {
  return std::max(static_cast<int>(rank.claim.cpus.units() / whole_cpus(1).units()), 1);
}

void add_tasks(const BatchScript& batch, const Attempt& attempt, Environment& variables) {
  const int nodes = static_cast<int>(attempt.ranks.size());
  const int tasks = batch.tasks.value_or(batch.tasks_per_node.value_or(1) * nodes);
  std::vector<int> tasks_on;
  std::vector<int> cpus_on;
  for (const Rank& rank : attempt.ranks) {
    tasks_on.push_back((tasks / nodes) + (std::ssize(tasks_on) < tasks % nodes ? 1 : 0));
    cpus_on.push_back(cpus_of(rank));
  }
  variables["SLURM_TASKS_PER_NODE"] = compressed(tasks_on);
  variables["SLURM_JOB_CPUS_PER_NODE"] = compressed(cpus_on);
  // Frameworks take these for a sign that srun starts their processes, so Slurm sets them only if asked.
  if (batch.tasks || batch.tasks_per_node)
    variables["SLURM_NTASKS"] = variables["SLURM_NPROCS"] = std::to_string(tasks);
  if (batch.tasks_per_node) variables["SLURM_NTASKS_PER_NODE"] = std::to_string(*batch.tasks_per_node);
  if (batch.cpus_per_task) variables["SLURM_CPUS_PER_TASK"] = std::to_string(*batch.cpus_per_task);
}

/// Scripts do sums with it, and name files by it, so an element needs a plain number that no other job has.
std::int64_t slurm_id(JobId id) {
  constexpr std::int64_t kRoomForIndex = 10'000'000'000;
  return id.index ? (id.submission.value * kRoomForIndex) + *id.index : id.submission.value;
}

}  // namespace

Environment array_variables(const Job& job) {
  Environment variables;
  if (!job.id.index) return variables;
  const auto& indexes = job.spec().array.value().indexes();
  variables["SLURM_ARRAY_JOB_ID"] = to_text(job.id.submission);
  variables["SLURM_ARRAY_TASK_ID"] = std::to_string(*job.id.index);
  variables["SLURM_ARRAY_TASK_COUNT"] = std::to_string(indexes.size());
  variables["SLURM_ARRAY_TASK_MIN"] = std::to_string(indexes.front());
  variables["SLURM_ARRAY_TASK_MAX"] = std::to_string(indexes.back());
  return variables;
}

Environment batch_variables(const State& state, const Job& job, const Rank& rank) {
  const JobSpec& spec = job.spec();
  const BatchScript& batch = spec.batch.value();
  const Attempt& attempt = job.attempts.back();
  Environment variables{{kBatchScript, batch.script},
                        {kBatchOutput, batch.output},
                        {kBatchError, batch.error},
                        {kBatchPeers, peers_of(state, attempt)},
                        {"SLURM_CLUSTER_NAME", "weir"},
                        {"SLURM_JOB_NAME", spec.display_name},
                        {"SLURM_JOB_PARTITION", spec.pool},
                        {"SLURM_JOB_ACCOUNT", spec.workspace},
                        {"SLURM_JOB_USER", attempt.account},
                        {"SLURMD_NODENAME", rank.node_name},
                        {"SLURM_NODEID", std::to_string(rank.id.value - attempt.ranks.front().id.value)},
                        {"SLURM_PROCID", "0"},
                        {"SLURM_LOCALID", "0"},
                        {"SLURM_CPUS_ON_NODE", std::to_string(cpus_of(rank))}};
  variables["SLURM_JOB_ID"] = variables["SLURM_JOBID"] = std::to_string(slurm_id(job.id));
  variables["SLURM_JOB_NODELIST"] = variables["SLURM_NODELIST"] = join(attempt.node_names(), ",");
  variables["SLURM_JOB_NUM_NODES"] = variables["SLURM_NNODES"] = std::to_string(attempt.ranks.size());
  if (spec.memory)
    variables["SLURM_MEM_PER_NODE"] = std::to_string(spec.memory->units() / mebibytes(1).units());
  if (!rank.gpus.empty()) {
    variables["SLURM_GPUS_ON_NODE"] = variables["SLURM_GPUS_PER_NODE"] = std::to_string(rank.gpus.size());
    variables["SLURM_GPUS"] = std::to_string(devices_of(attempt.gpus()));
    variables["SLURM_JOB_GPUS"] = comma_separated(rank.gpus);
  }
  if (job.attempts.size() > 1) variables["SLURM_RESTART_COUNT"] = std::to_string(job.attempts.size() - 1);
  if (job.attempts.size() > 1 || batch.append) variables[kBatchAppend] = "1";
  add_tasks(batch, attempt, variables);
  variables.merge(array_variables(job));
  return variables;
}

}  // namespace weir::control
