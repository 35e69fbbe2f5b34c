#pragma once

#include "model/bootstrap.hpp"
#include "model/cloud_settings.hpp"
#include "model/resource.hpp"

namespace weir {

enum class ProviderKind : std::uint8_t { Static, Local, Aws, Gcp, Alibaba, Eks };
constexpr auto names(ProviderKind /*tag*/) {
  return words("static", "local", "aws", "gcp", "alibaba", "eks");
}
/// Whether Weir buys single instances there, which run its agent.
constexpr bool is_cloud(ProviderKind provider) {
  return provider > ProviderKind::Local && provider != ProviderKind::Eks;
}

enum class Purchase : std::uint8_t { OnDemand, Spot, Reservation, InterruptibleReservation, CapacityBlock };
constexpr auto names(Purchase /*tag*/) {
  return words("onDemand", "spot", "reservation", "interruptibleReservation", "capacityBlock");
}
/// Whether it is paid for whether or not an instance uses it.
constexpr bool is_reserved(Purchase purchase) {
  return purchase >= Purchase::Reservation;
}
/// Whether the provider may take it back at any moment.
constexpr bool is_interruptible(Purchase purchase) {
  return purchase == Purchase::Spot || purchase == Purchase::InterruptibleReservation;
}

/// What a node's own system needs, and so its jobs cannot have.
struct SystemReserve {
  Cpus cpus;
  Bytes memory;

  /// About what a kubelet and its DaemonSets take of a node of this size.
  static SystemReserve of_kubernetes(Cpus cpus, Bytes memory);

  bool operator==(const SystemReserve&) const = default;
  static void describe(auto& field) {
    field("cpus", &SystemReserve::cpus, "Of the node's CPUs.");
    field("memory", &SystemReserve::memory, "Of its memory.");
  }
};

struct InstanceType {
  std::string name;
  Cpus cpus;
  Bytes memory;
  Gpus gpus;
  std::optional<Money> price_per_hour;
  std::string currency;
  Architecture architecture = Architecture::Amd64;
  std::optional<Money> spot_price_per_hour;
  std::optional<Money> reserved_price_per_hour;
  std::string accelerator;
  std::optional<SystemReserve> system_reserve;

  /// A manifest may give the name alone.
  static constexpr auto kShorthand = &InstanceType::name;

  Shape shape() const {
    const SystemReserve kept = system_reserve.value_or(SystemReserve{});
    return {.gpus = gpus,
            .cpus = cpus - kept.cpus,
            .memory = memory - kept.memory,
            .architecture = architecture,
            .instance_type = name};
  }
  std::optional<Cost> price() const {
    return price_per_hour ? std::optional(Cost{.amount = *price_per_hour, .currency = currency})
                          : std::nullopt;
  }
  bool operator==(const InstanceType&) const = default;
  static void describe(auto& field) {
    field("name", &InstanceType::name, "Unique within the group. The catalog fills in a type that it knows.",
          Use::Required);
    field("cpus", &InstanceType::cpus, "The node's CPUs.");
    field("memory", &InstanceType::memory, "The node's memory.");
    field("gpus", &InstanceType::gpus, "The node's GPUs.");
    field("systemReserve", &InstanceType::system_reserve, "What jobs leave to a rented node's own system.");
    field("pricePerHour", &InstanceType::price_per_hour,
          "For the whole node, on demand. It overrides the provider's price and the catalog's. In a static "
          "group it is an internal rate, reported apart from cash.");
    field("spotPricePerHour", &InstanceType::spot_price_per_hour, "The same for spot.");
    field("reservedPricePerHour", &InstanceType::reserved_price_per_hour,
          "The same for reservations and Capacity Blocks. Default: the price on demand.");
    field("currency", &InstanceType::currency,
          "The prices' ISO 4217 code. Default: USD, or the catalog's if no price is given here.");
    field("architecture", &InstanceType::architecture, "Of its CPUs.");
    field("accelerator", &InstanceType::accelerator,
          "On GCP, the type of the GPUs to attach to a machine type that has none, such as nvidia-tesla-t4.");
  }
};

enum class AllocationStrategy : std::uint8_t { LowestPrice, CapacityOptimized, PriceCapacityOptimized };
constexpr auto names(AllocationStrategy /*tag*/) {
  return words("lowest-price", "capacity-optimized", "price-capacity-optimized");
}

struct SpotSettings {
  std::optional<Money> max_price;
  std::optional<AllocationStrategy> allocation_strategy;

  bool operator==(const SpotSettings&) const = default;
  static void describe(auto& field) {
    field("maxPrice", &SpotSettings::max_price, "The most that a spot node may cost an hour.");
    field("allocationStrategy", &SpotSettings::allocation_strategy,
          "On AWS, lets an instant fleet choose among the zones. Without it Weir chooses.");
  }
};

/// The part of a group's spec that goes into its nodes. A node keeps what it was launched with.
struct LaunchSettings {
  /// `complete` gives this a value in a rented group.
  std::optional<Timeout> orphan_after;
  std::string server_url;
  std::string pre_join;
  std::optional<AgentSettings> agent;
  std::optional<Lifecycle> lifecycle;
  std::optional<SpotSettings> spot;
  std::optional<AwsSettings> aws;
  std::optional<GcpSettings> gcp;
  std::optional<AlibabaSettings> alibaba;
  Labels extra_params;

  bool operator==(const LaunchSettings&) const = default;
  static void describe(auto& field) {
    field(
        "orphanAfter", &LaunchSettings::orphan_after,
        "How long a rented node with no running job waits for the server before it ends itself. Default 6h.");
    field("serverUrl", &LaunchSettings::server_url,
          "How a cloud's nodes reach the server, whose certificate must cover it. Default: --advertise-url.");
    field("preJoin", &LaunchSettings::pre_join,
          "A script that a cloud's nodes run before they first call the server, as to join a VPN. It is part "
          "of the user data, so it must hold no secret.");
    field("agent", &LaunchSettings::agent, "Runs the agent of a cloud's nodes in a container.");
    field("lifecycle", &LaunchSettings::lifecycle, "Scripts that prepare a rented node for jobs.");
    field("spot", &LaunchSettings::spot, "For the purchase option spot.");
    field("aws", &LaunchSettings::aws, "For the provider aws.");
    field("gcp", &LaunchSettings::gcp, "For the provider gcp.");
    field("alibaba", &LaunchSettings::alibaba, "For the provider alibaba.");
    field("extraParams", &LaunchSettings::extra_params,
          "More parameters for the call that creates an instance, by the provider's own names.");
  }
};

/// What a rented group keeps free, so that jobs need not wait for a boot.
struct WarmReserve {
  int nodes = 0;
  int tflops = 0;
  Bytes gpu_memory;

  bool operator==(const WarmReserve&) const = default;
  static void describe(auto& field) {
    field("nodes", &WarmReserve::nodes, "Nodes without a job.");
    field("tflops", &WarmReserve::tflops, "Dense FP16, in free GPUs.");
    field("gpuMemory", &WarmReserve::gpu_memory, "In free GPUs.");
  }
};

struct NodeGroupSpec : LaunchSettings {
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
  std::optional<Timeout> consolidate_after;
  std::vector<Purchase> purchase;
  std::optional<Money> max_price_per_hour;
  std::optional<WarmReserve> warm;
  std::string interface;
  std::vector<std::string> shared_paths;
  std::optional<EksSettings> eks;
  std::string node_class;

  const LaunchSettings& launch_settings() const { return *this; }
  /// `shape` as a node of this group has it. Its own labels go before the group's.
  Shape labelled(Shape shape) const;
  bool is_rented() const { return provider != ProviderKind::Static; }
  /// Whether its nodes are an engine's, and are bought by resizing a group of the provider's.
  bool is_managed() const { return provider == ProviderKind::Eks; }
  bool operator==(const NodeGroupSpec&) const = default;
  static void describe(auto& field) {
    field("provider", &NodeGroupSpec::provider,
          "Who creates the nodes. Static nodes join by themselves. The local provider starts agents with "
          "simulated GPUs on the server's machine. It cannot be changed.",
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
          "The most nodes that may exist, counting those that boot or terminate. A cloud group must give it. "
          "For the local provider the default is 4, or minNodes if that is more. A static group refuses "
          "further agents.");
    field("purchase", &NodeGroupSpec::purchase,
          "The ways in which nodes may be bought, in any order. Default: onDemand.");
    field("maxPricePerHour", &NodeGroupSpec::max_price_per_hour, "No node that costs more is rented.");
    field("warm", &NodeGroupSpec::warm, "What to keep free, besides what jobs hold.");
    field("consolidateAfter", &NodeGroupSpec::consolidate_after,
          "Once a rented node has been mostly empty for this long, its preemptible jobs are moved if that "
          "saves more than it loses. Default 5m.");
    field("scaleDownAfter", &NodeGroupSpec::scale_down_after,
          "How long a rented node may stay idle before it is given back. Default 2m.");
    field("bootTimeout", &NodeGroupSpec::boot_timeout,
          "How long a rented node has to join with all of its GPUs before it is terminated. Default 15m.");
    field("lostAfter", &NodeGroupSpec::lost_after,
          "How long a node may be silent, while the server is up, before it loses its jobs.");
    field("interface", &NodeGroupSpec::interface,
          "The network interface, such as ib0, on which the nodes of a gang meet. Default: the node's "
          "privateIp.");
    field("sharedPaths", &NodeGroupSpec::shared_paths,
          "Directories that a cloud's nodes see as the submitter does. A job that runs under one may use "
          "them without an upload or an image.");
    field("eks", &NodeGroupSpec::eks, "For the provider eks.");
    field("nodeClass", &NodeGroupSpec::node_class,
          "On AWS and Alibaba Cloud, a NodeClass that gives the launch settings which the group leaves out.");
    LaunchSettings::describe(field);
  }
};

/// Checks `spec` by itself, and fills in the defaults that depend on the provider. If it names a class, its
/// cloud's settings are left for `check_with_class`.
Result<> complete(NodeGroupSpec& spec);

/// For a managed group: all of its settings that go into a node, as one text.
std::string what_nodes_are(const NodeGroupSpec& spec);

enum class NodeGroupState : std::uint8_t {
  Creating,
  CreateFailed,
  Active,
  Updating,
  UpdateFailed,
  Paused,
  Suspending,
  Suspended,
  Resuming,
  Deleting,
  DeleteFailed,
  Deleted,
};
constexpr auto names(NodeGroupState /*tag*/) {
  return words("creating", "createFailed", "active", "updating", "updateFailed", "paused", "suspending",
               "suspended", "resuming", "deleting", "deleteFailed", "deleted");
}

struct NodeGroupStatus {
  static constexpr bool kPrintsEmptyFields = true;

  NodeGroupState state = NodeGroupState::Creating;
  int desired_nodes = 0;
  int ready_nodes = 0;
  std::vector<std::string> errors;
  std::vector<std::string> dependents;
  std::optional<Time> last_reconciled_at;
  std::vector<std::string> not_acted_on;

  static void describe(auto& field) {
    field("state", &NodeGroupStatus::state,
          "A rented group is creating, updating or resuming until its provider has answered, and updating "
          "while it has nodes with older settings. It is paused after repeated failures to boot.");
    field("desiredNodes", &NodeGroupStatus::desired_nodes,
          "The nodes that the group has or is launching, and means to keep.");
    field("readyNodes", &NodeGroupStatus::ready_nodes, "The nodes that can take jobs.");
    field("errors", &NodeGroupStatus::errors, "What is wrong now.");
    field("dependents", &NodeGroupStatus::dependents, "The pools that list this group.");
    field("lastReconciledAt", &NodeGroupStatus::last_reconciled_at,
          "When its nodes were last compared with what is wanted.");
    field("notActedOn", &NodeGroupStatus::not_acted_on, kNotActedOnDoc);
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

/// How one offer's nodes have fared, with older events counting for less.
struct Interruptions {
  /// In thousandths.
  std::int64_t count = 0;
  Duration node_time{};
  Time as_of;

  static void describe(auto& field) {
    field("count", &Interruptions::count);
    field("nodeTime", &Interruptions::node_time);
    field("asOf", &Interruptions::as_of);
  }
};

/// What a rented group has learnt. It outlasts changes to the spec.
struct Experience {
  /// A moving average, from launch until ready.
  std::optional<Duration> boot_time;
  /// By `Offer::key`.
  std::map<std::string, Interruptions> interruptions;

  static void describe(auto& field) {
    field("bootTime", &Experience::boot_time);
    field("interruptions", &Experience::interruptions);
  }
};

/// Where a rented group stands with its provider and its operators.
enum class Phase : std::uint8_t { Creating, Updating, Resuming, Active, Suspended, Deleting, Deleted };
constexpr auto names(Phase /*tag*/) {
  return words("creating", "updating", "resuming", "active", "suspended", "deleting", "deleted");
}

struct NodeGroup {
  Metadata metadata;
  NodeGroupSpec spec;
  BootFailures boot_failures;
  Phase phase = Phase::Creating;
  Experience experience;
  /// For a managed group: its provider has been asked to create it, and has not said since that it is gone.
  bool may_exist = false;
  /// Set if it names a class, which `spec` then has laid under this.
  std::optional<NodeGroupSpec> declared;

  const NodeGroupSpec& as_declared() const { return declared ? *declared : spec; }
  /// Whether it launches nothing, and its nodes go as they fall idle.
  bool is_winding_down() const { return phase >= Phase::Suspended; }
  static void describe(auto& field) {
    field("metadata", &NodeGroup::metadata);
    field("spec", &NodeGroup::spec);
    field("bootFailures", &NodeGroup::boot_failures);
    field("phase", &NodeGroup::phase);
    field("experience", &NodeGroup::experience);
    field("mayExist", &NodeGroup::may_exist);
    field("declared", &NodeGroup::declared);
  }
};

}  // namespace weir
