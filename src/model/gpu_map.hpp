#pragma once

// Every GPU, with who holds it and what it does.

#include "model/node_status.hpp"

namespace weir {

enum class GpuState : std::uint8_t { Free, InUse, Idle, Unavailable, Faulty, Unreachable };
constexpr auto names(GpuState /*tag*/) {
  return words("free", "inUse", "idle", "unavailable", "faulty", "unreachable");
}

struct GpuHolder {
  static constexpr bool kPrintsEmptyFields = true;

  std::string workspace;
  std::optional<JobId> job;
  std::string user;
  std::string display_name;
  std::optional<Time> expires_at;

  static void describe(auto& field) {
    field("workspace", &GpuHolder::workspace, "The job's workspace.");
    field("job", &GpuHolder::job, "Null, like the rest, if the caller may not view that workspace.");
    field("user", &GpuHolder::user, "Whose job it is.");
    field("displayName", &GpuHolder::display_name, "The job's.");
    field("expiresAt", &GpuHolder::expires_at, "When its time limit is reached, if it has one.");
  }
};

struct MappedGpu {
  static constexpr bool kPrintsEmptyFields = true;

  int index = 0;
  std::string model;
  bool simulated = false;
  GpuState state = GpuState::Free;
  std::string fault;
  GpuAmount in_use;
  std::vector<GpuHolder> holders;
  std::optional<int> utilization;
  std::optional<Bytes> memory_used;
  std::optional<Bytes> memory;

  static void describe(auto& field) {
    field("index", &MappedGpu::index, "The device's number on its node.");
    field("model", &MappedGpu::model, "As the device reports it.");
    field("simulated", &MappedGpu::simulated, "True if the agent only pretends.");
    field("state", &MappedGpu::state,
          "idle: held, and last measured below its job's pool's idleThreshold. unavailable: not held, on a "
          "node that takes no jobs. faulty and unreachable go before all others.");
    field("fault", &MappedGpu::fault, "Why no new job gets it. Empty if one may.");
    field("inUse", &MappedGpu::in_use, "How much of it jobs hold, from 0 to 1.");
    field("holders", &MappedGpu::holders, "An engine does not say which job has which GPU.");
    field("utilization", &MappedGpu::utilization, "In percent, as last measured. Null without fresh data.");
    field("memoryUsed", &MappedGpu::memory_used, "Likewise.");
    field("memory", &MappedGpu::memory, "In all.");
  }
};

struct MappedNode {
  static constexpr bool kPrintsEmptyFields = true;

  std::string name;
  NodeState state = NodeState::Launching;
  std::string message;
  std::string node_group;
  std::vector<std::string> pools;
  std::string instance_type;
  bool drainable = false;
  bool drained = false;
  std::optional<Cost> price_per_hour;
  std::optional<Time> sampled_at;
  std::vector<MappedGpu> gpus;

  static void describe(auto& field) {
    field("name", &MappedNode::name, "The node's name.");
    field("state", &MappedNode::state, "As in its status.");
    field("message", &MappedNode::message, "Why it is in this state.");
    field("nodeGroup", &MappedNode::node_group, "An engine's own nodes have none.");
    field("pools", &MappedNode::pools, "Those whose jobs it runs.");
    field("instanceType", &MappedNode::instance_type, "As in its status.");
    field("drainable", &MappedNode::drainable, "False if its engine, and not Weir, gives it jobs.");
    field("drained", &MappedNode::drained, "As in its spec.");
    field("pricePerHour", &MappedNode::price_per_hour, "What it costs now.");
    field("sampledAt", &MappedNode::sampled_at, "When its GPUs were last measured, if they have been.");
    field("gpus", &MappedNode::gpus, "All that it reports.");
  }
};

struct GpuMap {
  std::vector<MappedNode> items;
  std::int64_t total = 0;
  std::map<std::string, int> counts;

  static void describe(auto& field) {
    field("items", &GpuMap::items, "The nodes from the offset on.", Use::Required);
    field("total", &GpuMap::total, "How many nodes match, in all.");
    field("counts", &GpuMap::counts, "The GPUs in each state, on all nodes that match but for the state.",
          Use::Required);
  }
};

}  // namespace weir
