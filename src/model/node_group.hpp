#pragma once

#include "model/hardware.hpp"
#include "model/resource.hpp"

namespace weir {

enum class ProviderKind : std::uint8_t { Static, Local };
constexpr auto names(ProviderKind /*tag*/) {
  return words("static", "local");
}

struct InstanceType {
  std::string name;
  Cpus cpus;
  Bytes memory;
  Gpus gpus;
  std::optional<Money> price_per_hour;
  std::string currency{kDefaultCurrency};
  Architecture architecture = Architecture::Amd64;

  Shape shape() const { return {.gpus = gpus, .cpus = cpus, .memory = memory, .architecture = architecture}; }
  std::optional<Cost> price() const {
    return price_per_hour ? std::optional(Cost{.amount = *price_per_hour, .currency = currency})
                          : std::nullopt;
  }
  bool operator==(const InstanceType&) const = default;
  static void describe(auto& field) {
    field("name", &InstanceType::name, "Unique within the group.", Use::Required);
    field("cpus", &InstanceType::cpus, "The node's CPUs.", Use::Required);
    field("memory", &InstanceType::memory, "The node's memory.", Use::Required);
    field("gpus", &InstanceType::gpus, "The node's GPUs.");
    field("pricePerHour", &InstanceType::price_per_hour,
          "For the whole node. Required if it is rented. In a static group it is an internal rate, reported "
          "apart "
          "from cash.");
    field("currency", &InstanceType::currency, "The price's ISO 4217 code.");
    field("architecture", &InstanceType::architecture, "Of its CPUs.");
  }
};

struct NodeGroupSpec {
  static constexpr std::string_view kKind = "NodeGroup";

  ProviderKind provider = ProviderKind::Static;
  std::vector<InstanceType> instance_types;
  Labels node_labels;
  int min_nodes = 0;
  Timeout lost_after{5min};
  // `complete` gives each of these a value in a rented group.
  std::optional<int> max_nodes;
  std::optional<Timeout> scale_down_after;
  std::optional<Timeout> boot_timeout;
  std::optional<Timeout> orphan_after;

  /// `shape` as a node of this group has it. Its own labels go before the group's.
  Shape labelled(Shape shape) const;
  bool is_rented() const { return provider != ProviderKind::Static; }
  bool operator==(const NodeGroupSpec&) const = default;
  static void describe(auto& field) {
    field("provider", &NodeGroupSpec::provider,
          "Who creates the nodes. Static nodes join by themselves. The local provider starts agents with "
          "simulated "
          "GPUs on the server's machine. It cannot be changed.",
          Use::Required);
    field("instanceTypes", &NodeGroupSpec::instance_types,
          "What can be rented. In a static group, the nodes that are expected: one that joins takes the name "
          "and "
          "rate of the type with its GPUs.");
    field("nodeLabels", &NodeGroupSpec::node_labels,
          "Labels of all its nodes, for the nodeSelector of jobs.");
    field("minNodes", &NodeGroupSpec::min_nodes,
          "How many nodes to keep, even when idle. A static group with fewer reports an error.");
    field("maxNodes", &NodeGroupSpec::max_nodes,
          "The most nodes that may exist, counting those that boot or terminate. For the local provider the "
          "default "
          "is 4, or minNodes if that is more. A static group refuses further agents.");
    field("scaleDownAfter", &NodeGroupSpec::scale_down_after,
          "How long a rented node may stay idle before it is given back. Default 2m.");
    field("bootTimeout", &NodeGroupSpec::boot_timeout,
          "How long a rented node has to join with all of its GPUs before it is terminated. Default 15m.");
    field("lostAfter", &NodeGroupSpec::lost_after,
          "How long a node may be silent, while the server is up, before it loses its jobs.");
    field("orphanAfter", &NodeGroupSpec::orphan_after,
          "How long a rented node with no running job waits for the server before it ends itself. Fixed when "
          "the "
          "node is launched. Default 6h.");
  }
};

/// Checks `spec` by itself, and fills in the defaults that depend on the provider.
Result<> complete(NodeGroupSpec& spec);

enum class NodeGroupState : std::uint8_t { Creating, Active, Paused };
constexpr auto names(NodeGroupState /*tag*/) {
  return words("creating", "active", "paused");
}

struct NodeGroupStatus {
  static constexpr bool kPrintsEmptyFields = true;

  NodeGroupState state = NodeGroupState::Creating;
  int desired_nodes = 0;
  int ready_nodes = 0;
  std::vector<std::string> errors;
  std::vector<std::string> dependents;
  std::optional<Time> last_reconciled_at;

  static void describe(auto& field) {
    field("state", &NodeGroupStatus::state,
          "A rented group is creating until its provider has answered, and paused after repeated failures to "
          "boot.");
    field("desiredNodes", &NodeGroupStatus::desired_nodes,
          "The nodes that the group has or is launching, and means to keep.");
    field("readyNodes", &NodeGroupStatus::ready_nodes, "The nodes that can take jobs.");
    field("errors", &NodeGroupStatus::errors, "What is wrong now.");
    field("dependents", &NodeGroupStatus::dependents, "The pools that list this group.");
    field("lastReconciledAt", &NodeGroupStatus::last_reconciled_at,
          "When its nodes were last compared with what is wanted.");
  }
};

using NodeGroupResource = Resource<NodeGroupSpec, NodeGroupStatus>;

/// A rented group's record of nodes that never became ready. It is stored, so that restarts cannot make Weir
/// pay for a broken image over and over.
struct BootFailures {
  int in_a_row = 0;
  std::string last;
  std::optional<Time> paused_until;

  static void describe(auto& field) {
    field("inARow", &BootFailures::in_a_row);
    field("last", &BootFailures::last);
    field("pausedUntil", &BootFailures::paused_until);
  }
};

struct NodeGroup {
  Metadata metadata;
  NodeGroupSpec spec;
  BootFailures boot_failures;

  static void describe(auto& field) {
    field("metadata", &NodeGroup::metadata);
    field("spec", &NodeGroup::spec);
    field("bootFailures", &NodeGroup::boot_failures);
  }
};

}  // namespace weir
