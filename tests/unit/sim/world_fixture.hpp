#pragma once

#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>

#include "control/views.hpp"
#include "sim/world.hpp"

namespace weir::sim {

/// A place for one database, in memory if the machine has such a place.
class Scratch {
 public:
  Scratch() {
    const bool has_memory = ::access("/dev/shm", W_OK) == 0;
    folder_ = (has_memory ? std::filesystem::path("/dev/shm") : std::filesystem::temp_directory_path()) /
              "weir-sim-XXXXXX";
    ensure(::mkdtemp(folder_.data()) != nullptr, "a scratch folder can be made");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder_); }

  std::string database() const { return folder_ + "/weir.db"; }

 private:
  std::string folder_;
};

inline Money money(std::string_view text) {
  return parse<Money>(text).value();
}

inline InstanceType type_with(std::string name, int gpus, std::string_view price) {
  return {.name = std::move(name),
          .cpus = whole_cpus(8L * gpus),
          .memory = gibibytes(32L * gpus),
          .gpus = {.model = "l4", .count = gpus},
          .price_per_hour = money(price)};
}

/// A world without chance faults, for a scripted story. It fails the test on any violation of an invariant.
class WorldTest : public testing::Test {
 public:
  Scratch scratch;
  World world{scratch.database(), 1};

  void TearDown() override { EXPECT_THAT(world.stage.violations, testing::IsEmpty()); }

  /// The default pool over the group "rented", which sells 1 GPU for 0.98 and 4 for 4.60, unless `spec` has
  /// types.
  void rent(NodeGroupSpec spec) {
    if (!spec.is_rented()) spec.provider = ProviderKind::Local;
    if (spec.instance_types.empty())
      spec.instance_types = {type_with("small", 1, "0.98"), type_with("large", 4, "4.60")};
    world.apply({declare("rented", spec), declare("default", PoolSpec{.node_groups = {"rented"}})}).value();
    world.run_for(1s);
  }

  /// The default pool over the static group "owned".
  void own(const NodeGroupSpec& spec = {}) {
    world.apply({declare("owned", spec), declare("default", PoolSpec{.node_groups = {"owned"}})}).value();
  }

  Machine& join(const std::string& name, int gpus) {
    Machine& machine = world.add_machine(name, "owned", type_with("", gpus, "0").shape());
    EXPECT_TRUE(world.run_until([&] { return state().nodes_by_name.contains(name); }, 1min));
    return machine;
  }

  JobId submit(int gpus, Script script = {}, JobSpec spec = {}) {
    spec.command = script.as_command();
    spec.gpus.count = whole_gpus(gpus);
    return world.submit(spec).value();
  }

  const control::State& state() const { return *world.host.state(); }
  const Job& job(JobId id) const { return world.auditor.jobs().at(id); }
  const Node& first_node() const { return world.auditor.nodes().begin()->second; }
  Wait wait_of(JobId id) const { return *control::snapshot(state(), state().jobs.at(id)).wait; }
  NodeStatus node_status(const std::string& name) const {
    return control::present(state(), state().nodes.at(state().nodes_by_name.at(name))).status;
  }
  NodeGroupStatus group_status(const std::string& name) const {
    return control::present(state(), state().configuration.groups.at(name)).status;
  }

  std::vector<std::string> launched_types() const {
    std::vector<std::string> types;
    for (const Cloud::Server& server : world.cloud.servers()) types.push_back(server.request.type().name);
    return types;
  }

  std::vector<std::string> launched_offers() const {
    std::vector<std::string> keys;
    for (const Cloud::Server& server : world.cloud.servers()) keys.push_back(server.request.offer.key());
    return keys;
  }

  std::vector<Cause> causes_of(JobId id) const {
    std::vector<Cause> causes;
    for (const Attempt& attempt : job(id).attempts) causes.push_back(attempt.cause.value());
    return causes;
  }

  [[nodiscard]] bool reaches(JobId id, JobState wanted, Duration limit = 1h) {
    return world.run_until([&] { return job(id).state == wanted; }, limit);
  }

  void restart_server(Duration away) {
    world.host.crash();
    world.run_for(away);
    world.host.start();
  }
};

}  // namespace weir::sim
