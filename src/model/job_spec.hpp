#pragma once

#include "model/array_range.hpp"
#include "model/demand.hpp"
#include "model/ids.hpp"
#include "model/pool.hpp"
#include "model/process.hpp"
#include "model/rare.hpp"

namespace weir {

enum class JobType : std::uint8_t { Command, Lease };
constexpr auto names(JobType /*tag*/) {
  return words("command", "lease");
}

/// A script that runs on a job's first node alone, and starts its tasks with `srun`.
struct BatchScript {
  std::string script;
  std::optional<int> tasks;
  std::optional<int> tasks_per_node;
  std::optional<int> cpus_per_task;
  std::string output;
  std::string error;
  bool append = false;

  bool operator==(const BatchScript&) const = default;
  static void describe(auto& field) {
    field("script", &BatchScript::script,
          "Its text, which starts with #!. Its #SBATCH lines are only comments here.", Use::Required);
    field("tasks", &BatchScript::tasks, "How many srun starts in all. Default: tasksPerNode on each node.");
    field("tasksPerNode", &BatchScript::tasks_per_node, "Default 1.");
    field("cpusPerTask", &BatchScript::cpus_per_task, "For SLURM_CPUS_PER_TASK.");
    field("output", &BatchScript::output,
          "A file that gets a copy of the log. %j and the like are replaced.");
    field("error", &BatchScript::error, "The same for standard error, which then stays out of the first.");
    field("append", &BatchScript::append, "Whether the first attempt adds to those files, as later ones do.");
  }
};

/// For each variable, the secret that gives its value.
using SecretNames = std::map<std::string, std::string>;

struct JobSpec {
  static constexpr std::string_view kKind = "Job";

  std::vector<std::string> command;
  std::string display_name;
  std::string pool;
  std::string workspace;
  std::optional<int> priority;
  GpuRequest gpus;
  std::optional<int> nodes;
  std::optional<int> total_gpus;
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
  std::optional<Architecture> architecture;
  Labels node_selector;
  std::optional<Timeout> time_limit;
  bool preemptible = true;
  Signal signal = Signal::Term;
  std::optional<Duration> grace;
  int retries = 0;
  std::optional<ArrayRange> array;
  std::vector<JobId> after_ok;
  std::string directory;
  std::optional<Umask> umask;
  Environment env;
  Environment inherited_env;
  std::string idempotency_key;
  std::optional<Timeout> burst_after;
  std::optional<Money> max_cost;
  JobType type = JobType::Command;
  std::string template_name;
  std::string node_group;
  std::string instance_type;
  bool may_preempt = true;
  std::optional<Timeout> idle_timeout;
  std::optional<bool> enforce_idle_timeout;
  std::string image;
  std::vector<Mount> mounts;
  std::optional<Bytes> shm_size;
  std::string upload;
  std::vector<std::string> outputs;
  std::string checkpoint;
  std::optional<Duration> checkpoint_every;
  SecretNames secrets;
  Rare<BatchScript> batch;

  Request request() const;
  std::optional<Duration> limit() const { return time_limit.value_or(Timeout{}).length; }
  std::optional<Duration> idle_limit() const { return idle_timeout.value_or(Timeout{}).length; }
  /// Whether its nodes are told of each other, even if it has only one.
  bool is_gang() const { return nodes || total_gpus || batch; }
  std::size_t job_count() const { return array ? array->indexes().size() : 1; }
  bool operator==(const JobSpec&) const = default;
  static void describe(auto& field) {
    field("type", &JobSpec::type, "A lease runs no command: it holds its GPUs for its timeLimit.");
    field("command", &JobSpec::command,
          "The program and its arguments. No shell reads them. With a batch script, its arguments alone.");
    field("batch", &JobSpec::batch, "A script in the manner of Slurm's, instead of a program.");
    field("template", &JobSpec::template_name,
          "It gives what the job leaves out. Default: the workspace's defaultTemplate.");
    field("displayName", &JobSpec::display_name, "A name for people. It need not be unique.");
    field("pool", &JobSpec::pool, "Default: the workspace's defaultPool.");
    field("workspace", &JobSpec::workspace,
          "Default: the only one where the user is an editor, or else default.");
    field("priority", &JobSpec::priority,
          "From 1 to 300. Larger goes first. Default: the pool's defaultPriority.");
    field("gpus", &JobSpec::gpus, "With none, this is an auxiliary job.");
    field("nodes", &JobSpec::nodes, "Runs the command on this many nodes of one group, all or nothing.");
    field("totalGpus", &JobSpec::total_gpus,
          "Instead of nodes and a count of GPUs: whole nodes, plus one for the remainder.");
    field("cpus", &JobSpec::cpus, "Per node. Default: the node's CPUs in proportion to the GPUs.");
    field("memory", &JobSpec::memory, "Per node. Default: the node's memory in proportion to the GPUs.");
    field("architecture", &JobSpec::architecture, "Of the nodes' CPUs. Default: any.");
    field("nodeSelector", &JobSpec::node_selector,
          "Labels that its nodes must have. A value may be several, joined by |.");
    field("nodeGroup", &JobSpec::node_group, "The only group of its pool that it may use.");
    field("instanceType", &JobSpec::instance_type, "The only type of node that it may use.");
    field("timeLimit", &JobSpec::time_limit,
          "For each attempt, from the start of its command. Default: the pool's defaultTimeLimit.");
    field("idleTimeout", &JobSpec::idle_timeout,
          "It is warned, and then stopped, once all of its GPUs have been measured as idle for this long.");
    field("enforceIdleTimeout", &JobSpec::enforce_idle_timeout, "If false, it is only warned. Default true.");
    field("burstAfter", &JobSpec::burst_after,
          "It may use rented nodes once its wait, so far or estimated, exceeds this. Default: the pool's.");
    field("maxCost", &JobSpec::max_cost,
          "The most that rented nodes may charge it over all attempts, in their currency. For an array, each "
          "element.");
    field("preemptible", &JobSpec::preemptible,
          "Whether it may be stopped and queued again to make room. Only such a job borrows, or passes a "
          "reservation without a time limit. Default: true, but false for a lease.");
    field("mayPreempt", &JobSpec::may_preempt, "Whether its priority may have others preempted for it.");
    field("signal", &JobSpec::signal, "The warning that every process of the job gets before it is killed.");
    field("grace", &JobSpec::grace,
          "From the warning to the kill, at most the pool's gracePeriod. If it is given, the warning comes "
          "this long "
          "before the time limit, though not before half of it. If not, it comes at the limit.");
    field("retries", &JobSpec::retries, "How many times to run the job again if it fails.");
    field("array", &JobSpec::array,
          "Makes one job for each index. After a percent sign: how many may run at once.");
    field("afterOk", &JobSpec::after_ok,
          "It waits until these jobs or arrays have succeeded, and is cancelled if one does not.");
    field("directory", &JobSpec::directory, "An absolute path to run in. Default: the account's home.");
    field("image", &JobSpec::image, "The container image to run in.");
    field("mounts", &JobSpec::mounts,
          "What its container sees of the node, within the pool's allowedMounts.");
    field("shmSize", &JobSpec::shm_size, "Of its container's /dev/shm. Default: the pool's.");
    field("upload", &JobSpec::upload,
          "The SHA-256 of an archive that was stored for its workspace. It runs in a copy of that.");
    field("outputs", &JobSpec::outputs,
          "Paths within its directory, which the server stores when an attempt ends.");
    field("checkpoint", &JobSpec::checkpoint,
          "A directory within its own, which the server stores and gives to the next attempt.");
    field("checkpointEvery", &JobSpec::checkpoint_every, "How often that is stored. Default 10m.");
    field("umask", &JobSpec::umask, "For the files that it creates. Default 0022.");
    field("env", &JobSpec::env, "Variables to set. Only the job's owner and admins see them.");
    field("secrets", &JobSpec::secrets,
          "For each of these variables, the secret that gives its value: the user's own, or else the "
          "workspace's.");
    field("inheritedEnv", &JobSpec::inherited_env,
          "The submitter's environment, which env overrides. It is stored encrypted until the job ends.",
          Use::WriteOnly);
    field("idempotencyKey", &JobSpec::idempotency_key, "A user who submits twice with one key gets one job.");
  }
};

/// Checks what the job runs, which no template changes, and drops `WEIR_*` from the inherited environment: it
/// holds the submitter's key.
Result<> complete_command(JobSpec& spec);

/// That, and all else that can be checked of `spec` by itself.
Result<> complete(JobSpec& spec);

/// The longest argument or variable that Linux passes to a program, less its final NUL.
inline constexpr std::size_t kLongestArgument = (128 << 10) - 1;

}  // namespace weir
