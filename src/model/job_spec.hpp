#pragma once

#include "model/array_range.hpp"
#include "model/demand.hpp"
#include "model/messages.hpp"
#include "model/pool.hpp"

namespace weir {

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

  Request request() const;
  std::optional<Duration> limit() const { return time_limit.value_or(Timeout{}).length; }
  std::size_t job_count() const { return array ? array->indexes().size() : 1; }
  bool operator==(const JobSpec&) const = default;
  static void describe(auto& field) {
    field("command", &JobSpec::command, "The program and its arguments. No shell reads them.", Use::Required);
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
    field("timeLimit", &JobSpec::time_limit,
          "For each attempt, from the start of its command. Default: the pool's defaultTimeLimit.");
    field("burstAfter", &JobSpec::burst_after,
          "It may use rented nodes once its wait, so far or estimated, exceeds this. Default: the pool's.");
    field("maxCost", &JobSpec::max_cost,
          "The most that rented nodes may charge it over all attempts, in their currency. For an array, each "
          "element.");
    field("preemptible", &JobSpec::preemptible,
          "Whether it may be stopped and queued again to make room. Only such a job borrows, or passes a "
          "reservation without a time limit.");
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
    field("umask", &JobSpec::umask, "For the files that it creates. Default 0022.");
    field("env", &JobSpec::env, "Variables to set. Only the job's owner and admins see them.");
    field("inheritedEnv", &JobSpec::inherited_env,
          "The submitter's environment, which env overrides. It is stored encrypted until the job ends.",
          Use::WriteOnly);
    field("idempotencyKey", &JobSpec::idempotency_key, "A user who submits twice with one key gets one job.");
  }
};

/// Checks `spec` by itself, and drops `WEIR_*` from the inherited environment: it holds the submitter's key.
Result<> complete(JobSpec& spec);

/// The longest argument or variable that Linux passes to a program, less its final NUL.
inline constexpr std::size_t kLongestArgument = (128 << 10) - 1;

}  // namespace weir
