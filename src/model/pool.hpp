#pragma once

#include "model/container.hpp"
#include "model/engine_settings.hpp"
#include "model/resource.hpp"

namespace weir {

inline constexpr int kDefaultPriority = 101;
inline constexpr int kHighestPriority = 300;

Result<> check_priority(int priority, std::string field);

enum class QueueOrder : std::uint8_t { FairShare, Priority, RoundRobin };
constexpr auto names(QueueOrder /*tag*/) {
  return words("fairShare", "priority", "roundRobin");
}

enum class Fitting : std::uint8_t { Tight, Best, Worst };
constexpr auto names(Fitting /*tag*/) {
  return words("tight", "best", "worst");
}

struct SchedulerSpec {
  QueueOrder type = QueueOrder::FairShare;
  Fitting fitting = Fitting::Tight;
  Duration half_life = 7 * 24h;
  Timeout overdue_after{6h};
  bool preemption = true;
  Duration grace_period = 30s;
  Duration min_run_time{};
  Timeout time_slice;
  int max_slices = 10;

  bool operator==(const SchedulerSpec&) const = default;
  static void describe(auto& field) {
    field("type", &SchedulerSpec::type,
          "The order of jobs with the same priority. fairShare: the workspace, then the user, that has used "
          "least for its weight. priority: older first. roundRobin: users take turns.");
    field(
        "fitting", &SchedulerSpec::fitting,
        "How a node is picked. tight: so that the rest stays usable for the requests seen so far. best: the "
        "fullest that has room. worst: the emptiest.");
    field("halfLife", &SchedulerSpec::half_life, "For fairShare: after this long, past use counts half.");
    field("overdueAfter", &SchedulerSpec::overdue_after,
          "When a user's oldest job of a priority has been that for this long, it goes to the front of its "
          "priority, "
          "however much the user has used.");
    field("preemption", &SchedulerSpec::preemption,
          "Whether jobs may be stopped and queued again to make room. Without it no job borrows.");
    field("gracePeriod", &SchedulerSpec::grace_period,
          "How long a job has between its warning signal and being killed. A job may ask for less.");
    field("minRunTime", &SchedulerSpec::min_run_time,
          "How long an attempt is safe from preemption, unless it passed a reservation.");
    field("timeSlice", &SchedulerSpec::time_slice,
          "A job that has not yet run may preempt one of its own priority that has run this long. It suits "
          "only "
          "jobs that checkpoint.");
    field("maxSlices", &SchedulerSpec::max_slices, "How often one job may be preempted for a timeSlice.");
  }
};

enum class JobClass : std::uint8_t { Gpu, Auxiliary };
constexpr auto names(JobClass /*tag*/) {
  return words("gpu", "auxiliary");
}

struct PoolSpec {
  static constexpr std::string_view kKind = "Pool";

  std::vector<std::string> node_groups;
  SchedulerSpec scheduler;
  std::vector<JobClass> default_for;
  int default_priority = kDefaultPriority;
  Timeout default_time_limit;
  Timeout max_time_limit;
  int auxiliary_places_per_node = 100;
  Bytes max_log_size = mebibytes(256);
  Timeout burst_after{0ms};
  Bytes max_upload_size = mebibytes(512);
  Bytes max_output_size = gibibytes(64);
  int idle_threshold = 5;
  std::optional<ContainerSettings> container;
  std::optional<EngineSpec> engine;

  bool operator==(const PoolSpec&) const = default;
  static void describe(auto& field) {
    field("nodeGroups", &PoolSpec::node_groups,
          "The groups whose nodes run this pool's jobs. Static nodes are used before rented ones. Several "
          "pools may "
          "list one group. With an engine: only on Kubernetes, and only of the provider eks.");
    field("engine", &PoolSpec::engine, "A cluster that places and runs the pool's jobs, instead of agents.");
    field("scheduler", &PoolSpec::scheduler, "Who goes next, and where.");
    field("burstAfter", &PoolSpec::burst_after,
          "A job may use rented nodes once its wait for owned ones, so far or estimated, exceeds this.");
    field("defaultFor", &PoolSpec::default_for,
          "Jobs of these kinds come here if neither they nor their workspace name a pool.");
    field("defaultPriority", &PoolSpec::default_priority, "For jobs that state none.");
    field("defaultTimeLimit", &PoolSpec::default_time_limit,
          "For jobs that state none. Without it they get maxTimeLimit.");
    field("maxTimeLimit", &PoolSpec::max_time_limit, "A job that asks for longer is refused.");
    field("auxiliaryPlacesPerNode", &PoolSpec::auxiliary_places_per_node,
          "How many jobs without a GPU one node may run at once.");
    field("maxLogSize", &PoolSpec::max_log_size,
          "The most output kept of one attempt. Of more, the start and the end are kept.");
    field("maxUploadSize", &PoolSpec::max_upload_size, "The most that a job may bring with it.");
    field("maxOutputSize", &PoolSpec::max_output_size,
          "The most that one node of an attempt may store as outputs, and as a checkpoint.");
    field("idleThreshold", &PoolSpec::idle_threshold,
          "For a job's idleTimeout: a GPU is idle while its use is below this percentage.");
    field("container", &PoolSpec::container, "How jobs with an image run.");
  }
};

/// Checks `spec` by itself.
Result<> complete(PoolSpec& spec);

struct PoolStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int nodes = 0;
  int gpus = 0;
  GpuAmount gpus_in_use;
  int guaranteed_gpus = 0;
  int simulated_gpus = 0;
  std::int64_t auxiliary_places = 0;
  int auxiliary_places_in_use = 0;
  int jobs_queued = 0;
  int jobs_running = 0;
  std::optional<EngineStatus> engine;
  std::vector<std::string> not_acted_on;

  static void describe(auto& field) {
    field("nodes", &PoolStatus::nodes, "The nodes that have joined and are not terminating.");
    field("gpus", &PoolStatus::gpus, "The GPUs of those nodes.");
    field("gpusInUse", &PoolStatus::gpus_in_use, "Held by jobs of any pool that shares the nodes.");
    field("guaranteedGpus", &PoolStatus::guaranteed_gpus, "What the workspaces are guaranteed here, in all.");
    field("simulatedGpus", &PoolStatus::simulated_gpus, "How many of the GPUs are simulated.");
    field("auxiliaryPlaces", &PoolStatus::auxiliary_places, "Room for jobs without a GPU.");
    field("auxiliaryPlacesInUse", &PoolStatus::auxiliary_places_in_use,
          "Held by jobs of any pool that shares the nodes.");
    field("jobsQueued", &PoolStatus::jobs_queued, "This pool's waiting jobs.");
    field("jobsRunning", &PoolStatus::jobs_running,
          "This pool's jobs that are starting, running or stopping.");
    field("engine", &PoolStatus::engine, "Null for a pool of agents.");
    field("notActedOn", &PoolStatus::not_acted_on, kNotActedOnDoc);
  }
};

using Pool = Declared<PoolSpec>;
using PoolResource = Resource<PoolSpec, PoolStatus>;

}  // namespace weir
