#pragma once

#include "model/node.hpp"

namespace weir {

enum class NodeState : std::uint8_t { Launching, Booting, Ready, Draining, Unreachable, Terminating, Gone };
constexpr auto names(NodeState /*tag*/) {
  return words("launching", "booting", "ready", "draining", "unreachable", "terminating", "gone");
}

struct GpuStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int index = 0;
  std::string uuid;
  std::string model;
  bool simulated = false;
  std::optional<std::string> vendor;
  std::optional<std::string> architecture;
  std::optional<Bytes> memory;
  std::optional<int> tflops;
  GpuAmount in_use;
  std::vector<JobId> jobs;
  std::string parent;
  std::vector<int> links;
  std::optional<int> utilization;
  std::optional<Bytes> memory_used;
  std::string fault;

  static void describe(auto& field) {
    field("index", &GpuStatus::index, "The device's number on its node.");
    field("uuid", &GpuStatus::uuid, "What identifies the device.");
    field("model", &GpuStatus::model, "As the device reports it.");
    field("simulated", &GpuStatus::simulated,
          "True if there is no such device, and the agent only pretends.");
    field("vendor", &GpuStatus::vendor,
          "From the table of models, like architecture and tflops. Null if it is not there.");
    field("architecture", &GpuStatus::architecture, "Such as hopper.");
    field("memory", &GpuStatus::memory, "In all.");
    field("tflops", &GpuStatus::tflops, "Dense FP16.");
    field("inUse", &GpuStatus::in_use, "How much of it jobs hold, from 0 to 1.");
    field("jobs", &GpuStatus::jobs, "The job that holds it, or those that share it.");
    field("parent", &GpuStatus::parent, "For a MIG device, the UUID of its GPU.");
    field("links", &GpuStatus::links, "The devices that NVLink, or AMD's XGMI, joins it to.");
    field("utilization", &GpuStatus::utilization, "In percent, as last measured. Null without fresh data.");
    field("memoryUsed", &GpuStatus::memory_used, "Likewise.");
    field("fault", &GpuStatus::fault, "Why no new job gets it. Empty if one may.");
  }
};

/// With what the table of models knows of it.
GpuStatus status_of_model(const std::string& name);

struct NodeStatus {
  static constexpr bool kPrintsEmptyFields = true;

  NodeState state = NodeState::Launching;
  std::string message;
  std::string node_group;
  std::string pool;
  std::string instance_type;
  Labels labels;
  Architecture architecture = Architecture::Amd64;
  std::vector<GpuStatus> gpus;
  std::vector<std::string> missing_gpus;
  std::vector<Limit> unenforced;
  std::map<std::string, std::string> addresses;
  Cpus cpus;
  Cpus cpus_in_use;
  Bytes memory;
  Bytes memory_in_use;
  std::vector<JobId> jobs;
  std::string instance_id;
  std::optional<Purchase> purchase;
  std::string sponsor;
  std::string zone;
  std::string private_ip;
  std::string public_ip;
  std::string agent_version;
  Time created_at;
  std::optional<Time> ready_at;
  std::optional<Time> idle_since;
  std::optional<Time> gone_at;
  std::optional<Cost> price_per_hour;
  Cost cost;

  static void describe(auto& field) {
    field("state", &NodeStatus::state,
          "Only a ready node gets new jobs. A node is gone when its provider says so.");
    field("message", &NodeStatus::message, "Why it is in this state, or why an idle node is kept.");
    field("nodeGroup", &NodeStatus::node_group,
          "The group that it belongs to. An engine's own nodes have none.");
    field("pool", &NodeStatus::pool, "For an engine's node: the pool whose engine has it.");
    field("instanceType", &NodeStatus::instance_type,
          "Empty for a static node that matches no declared type.");
    field("labels", &NodeStatus::labels, "What selectors see: its own labels, and its group's nodeLabels.");
    field("architecture", &NodeStatus::architecture, "Of its CPUs.");
    field("gpus", &NodeStatus::gpus, "The devices that its agent has reported.");
    field("missingGpus", &NodeStatus::missing_gpus, "The UUIDs of those that it no longer reports.");
    field("unenforced", &NodeStatus::unenforced, "What its agent cannot hold jobs to.");
    field("addresses", &NodeStatus::addresses, "By network interface.");
    field("cpus", &NodeStatus::cpus, "In all.");
    field("cpusInUse", &NodeStatus::cpus_in_use, "Held by jobs.");
    field("memory", &NodeStatus::memory, "In all.");
    field("memoryInUse", &NodeStatus::memory_in_use, "Held by jobs.");
    field("jobs", &NodeStatus::jobs, "The jobs on it.");
    field("instanceId", &NodeStatus::instance_id, "The provider's name for it.");
    field("purchase", &NodeStatus::purchase, "How a rented node was bought.");
    field("sponsor", &NodeStatus::sponsor, "The workspace that bears its boot and idle time, if one does.");
    field("zone", &NodeStatus::zone, "Where the provider put it.");
    field("privateIp", &NodeStatus::private_ip,
          "From the provider, or else the address that its agent dials from.");
    field("publicIp", &NodeStatus::public_ip, "From the provider.");
    field("agentVersion", &NodeStatus::agent_version, "The release that its agent runs.");
    field("createdAt", &NodeStatus::created_at, "When Weir decided to rent it, or when it first joined.");
    field("readyAt", &NodeStatus::ready_at, "When it first could take a job.");
    field("idleSince", &NodeStatus::idle_since, "When its last job ended, if it has none.");
    field("goneAt", &NodeStatus::gone_at, "When it ceased to exist.");
    field("pricePerHour", &NodeStatus::price_per_hour, "What it costs now.");
    field("cost", &NodeStatus::cost, "What it has cost so far.");
  }
};

/// Disables or enables one of a node's GPUs.
struct GpuSwitch {
  std::string gpu;
  std::string reason;

  static void describe(auto& field) {
    field("gpu", &GpuSwitch::gpu, "Its UUID or its index.", Use::Required);
    field("reason", &GpuSwitch::reason, "Why it is disabled, for other operators.");
  }
};

using NodeResource = Resource<NodeSpec, NodeStatus>;

/// What the stored facts alone say of `node`. That is all there is to say of one that is gone.
NodeResource present(const Node& node);

}  // namespace weir
