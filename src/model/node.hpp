#pragma once

#include "model/ids.hpp"
#include "model/instance.hpp"
#include "model/ledger.hpp"
#include "model/rental.hpp"

namespace weir {

struct DisabledGpu {
  std::string uuid;
  std::string reason;

  bool operator==(const DisabledGpu&) const = default;
  static void describe(auto& field) {
    field("uuid", &DisabledGpu::uuid, "What identifies the device.", Use::Required);
    field("reason", &DisabledGpu::reason, "Why, for other operators.");
  }
};

struct NodeSpec {
  static constexpr std::string_view kKind = "Node";

  bool drained = false;
  std::string drain_reason;
  std::vector<DisabledGpu> disabled_gpus;

  bool operator==(const NodeSpec&) const = default;
  static void describe(auto& field) {
    field("drained", &NodeSpec::drained, "A drained node finishes its jobs and gets no new ones.");
    field("drainReason", &NodeSpec::drain_reason, "Why, for other operators.");
    field("disabledGpus", &NodeSpec::disabled_gpus, "No new job gets these. One that has one runs on.");
  }
};

/// How the reason begins when it is Weir that has drained a node.
inline constexpr std::string_view kQuarantined = "quarantined: ";
inline constexpr std::string_view kGpusMissing = "GPUs are missing: ";

/// Checks `spec` by itself.
Result<> complete(NodeSpec& spec);

/// The instance behind a rented node, from the moment its provider has shown it.
struct KnownInstance {
  std::string id;
  std::string zone;
  std::string public_ip;

  static void describe(auto& field) {
    field("id", &KnownInstance::id);
    field("zone", &KnownInstance::zone);
    field("publicIp", &KnownInstance::public_ip);
  }
};

/// What a node's agent has told of itself, from its first Hello on.
struct Registration {
  std::string credential_hash;
  Inventory inventory;
  std::string boot;
  std::string agent_version;

  bool operator==(const Registration&) const = default;
  static void describe(auto& field) {
    field("credentialHash", &Registration::credential_hash);
    field("inventory", &Registration::inventory);
    field("boot", &Registration::boot);
    field("agentVersion", &Registration::agent_version);
  }
};

/// A node as Weir stores it: separate facts, from which its state follows. Launched, registered and ready can
/// become known in any order, and asking for a node's end is not the same as its being gone.
struct Node {
  NodeId id;
  std::string name;
  std::string group;
  NodeSpec spec;
  Labels labels;
  /// Counts the changes to `spec` and `labels`.
  std::int64_t version = 1;
  Time created_at;

  /// The intent behind a rented node.
  std::optional<LaunchRequest> launch;
  Rental rental;
  std::optional<KnownInstance> instance;
  std::optional<Registration> registration;
  Preparation preparation;
  std::string private_ip;
  std::string instance_type;
  /// The GPUs that it once reported and no longer does, until an operator accepts that.
  std::vector<Device> missing_gpus;
  /// Whose starts have failed here since the last that worked: each user once, and Weir for each fault that
  /// the node has owned up to.
  std::vector<std::string> failed_starts;

  /// When it first could take a job.
  std::optional<Time> ready_at;
  /// Set while a ready node has no attempt.
  std::optional<Time> idle_since;
  /// Silent for too long, so that it has lost its attempts. A static node may still come back.
  bool lost = false;
  /// Why it is to go, once that is decided.
  std::optional<std::string> released_because;
  std::optional<Time> gone_at;

  /// Open while the node costs money.
  std::optional<Books> books;
  /// All that closed periods of its books came to.
  Cost cost;

  bool is_rented() const { return launch.has_value(); }
  bool is_managed() const { return launch && launch->site().provider == ProviderKind::Eks; }
  Basis basis() const { return is_rented() ? Basis::Cash : Basis::Internal; }
  static void describe(auto& field) {
    field("id", &Node::id);
    field("name", &Node::name);
    field("group", &Node::group);
    field("spec", &Node::spec);
    field("labels", &Node::labels);
    field("version", &Node::version);
    field("createdAt", &Node::created_at);
    field("launch", &Node::launch);
    field("rental", &Node::rental);
    field("instance", &Node::instance);
    field("registration", &Node::registration);
    field("preparation", &Node::preparation);
    field("privateIp", &Node::private_ip);
    field("instanceType", &Node::instance_type);
    field("missingGpus", &Node::missing_gpus);
    field("failedStarts", &Node::failed_starts);
    field("readyAt", &Node::ready_at);
    field("idleSince", &Node::idle_since);
    field("lost", &Node::lost);
    field("releasedBecause", &Node::released_because);
    field("goneAt", &Node::gone_at);
    field("books", &Node::books);
    field("cost", &Node::cost);
  }

  /// What a static node reported, or what a rented one was bought as. If the scheduler believed a rented node
  /// that shows a little less memory, the job that it was rented for would rent another, and another.
  Shape shape() const;

  /// Why no new job gets this one of its devices. Empty if one may.
  std::string why_withheld(const Device& gpu) const;
};

}  // namespace weir
