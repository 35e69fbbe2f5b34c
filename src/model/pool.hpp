#pragma once

#include "model/resource.hpp"
#include "model/units.hpp"

namespace weir {

enum class QueueOrder : std::uint8_t { Priority };
constexpr auto names(QueueOrder /*tag*/) {
  return words("priority");
}

enum class Fitting : std::uint8_t { Best };
constexpr auto names(Fitting /*tag*/) {
  return words("best");
}

struct SchedulerSpec {
  QueueOrder type = QueueOrder::Priority;
  Fitting fitting = Fitting::Best;
  Duration grace_period = 30s;

  bool operator==(const SchedulerSpec&) const = default;
  static void describe(auto& field) {
    field("type", &SchedulerSpec::type, "The order of the queue. priority: larger first, then older first.");
    field("fitting", &SchedulerSpec::fitting,
          "How a node is picked. best: the one that is left with the fewest GPUs, then CPUs, then memory.");
    field("gracePeriod", &SchedulerSpec::grace_period,
          "How long a job has between its warning signal and being killed. A job may ask for less.");
  }
};

struct PoolSpec {
  static constexpr std::string_view kKind = "Pool";

  std::vector<std::string> node_groups;
  SchedulerSpec scheduler;
  int auxiliary_places_per_node = 100;
  Bytes max_log_size = mebibytes(256);

  bool operator==(const PoolSpec&) const = default;
  static void describe(auto& field) {
    field("nodeGroups", &PoolSpec::node_groups,
          "The groups whose nodes run this pool's jobs. Static nodes are used before rented ones. Several "
          "pools may "
          "list one group.",
          Use::Required);
    field("scheduler", &PoolSpec::scheduler, "Who goes next, and where.");
    field("auxiliaryPlacesPerNode", &PoolSpec::auxiliary_places_per_node,
          "How many jobs without a GPU one node may run at once.");
    field("maxLogSize", &PoolSpec::max_log_size,
          "The most output kept of one attempt. Of more, the start and the end are kept.");
  }
};

/// Checks `spec` by itself.
Result<> complete(PoolSpec& spec);

struct PoolStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int nodes = 0;
  int gpus = 0;
  int gpus_in_use = 0;
  int simulated_gpus = 0;
  std::int64_t auxiliary_places = 0;
  int auxiliary_places_in_use = 0;
  int jobs_queued = 0;
  int jobs_running = 0;

  static void describe(auto& field) {
    field("nodes", &PoolStatus::nodes, "The nodes that have joined and are not terminating.");
    field("gpus", &PoolStatus::gpus, "The GPUs of those nodes.");
    field("gpusInUse", &PoolStatus::gpus_in_use, "Held by jobs of any pool that shares the nodes.");
    field("simulatedGpus", &PoolStatus::simulated_gpus, "How many of the GPUs are simulated.");
    field("auxiliaryPlaces", &PoolStatus::auxiliary_places, "Room for jobs without a GPU.");
    field("auxiliaryPlacesInUse", &PoolStatus::auxiliary_places_in_use,
          "Held by jobs of any pool that shares the nodes.");
    field("jobsQueued", &PoolStatus::jobs_queued, "This pool's waiting jobs.");
    field("jobsRunning", &PoolStatus::jobs_running,
          "This pool's jobs that are starting, running or stopping.");
  }
};

using Pool = Declared<PoolSpec>;
using PoolResource = Resource<PoolSpec, PoolStatus>;

}  // namespace weir
