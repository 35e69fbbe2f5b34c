#pragma once

// The settings of PCS's clusters, compute node groups and queues. A member that is left out of an update
// stays as it is, so all are optional here, and `constraints.hpp` says which a creation needs.

#include "model/node_group.hpp"

namespace weir::api::pcs {

using Text = std::optional<std::string>;
template <class T>
using Items = std::optional<std::vector<T>>;

struct CustomSetting {
  std::string name;
  std::string value;

  static void describe(auto& field) {
    field("parameterName", &CustomSetting::name, "", Use::Required);
    field("parameterValue", &CustomSetting::value, "", Use::Required);
  }
};

enum class SchedulerType : std::uint8_t { Slurm };
constexpr auto names(SchedulerType /*tag*/) {
  return words("SLURM");
}

struct Scheduler {
  std::optional<SchedulerType> type;
  std::string version;

  static constexpr bool kIsUpdatedInParts = true;
  static void describe(auto& field) {
    field("type", &Scheduler::type);
    field("version", &Scheduler::version, "", Use::Required);
  }
};

enum class Size : std::uint8_t { Small, Medium, Large };
constexpr auto names(Size /*tag*/) {
  return words("SMALL", "MEDIUM", "LARGE");
}

enum class NetworkType : std::uint8_t { Ipv4, Ipv6 };
constexpr auto names(NetworkType /*tag*/) {
  return words("IPV4", "IPV6");
}

struct Networking {
  Items<std::string> subnet_ids;
  Items<std::string> security_group_ids;
  std::optional<NetworkType> network_type;

  static void describe(auto& field) {
    field("subnetIds", &Networking::subnet_ids);
    field("securityGroupIds", &Networking::security_group_ids);
    field("networkType", &Networking::network_type);
  }
};

enum class Mode : std::uint8_t { Standard, None };
constexpr auto names(Mode /*tag*/) {
  return words("STANDARD", "NONE");
}

struct SlurmRest {
  std::optional<Mode> mode;

  static constexpr bool kIsUpdatedInParts = true;
  static void describe(auto& field) { field("mode", &SlurmRest::mode); }
};

struct Accounting : SlurmRest {
  std::optional<int> purge_days;

  static void describe(auto& field) {
    SlurmRest::describe(field);
    field("defaultPurgeTimeInDays", &Accounting::purge_days);
  }
};

struct QueueSlurm {
  Items<CustomSetting> custom;

  static constexpr bool kIsUpdatedInParts = true;
  static void describe(auto& field) { field("slurmCustomSettings", &QueueSlurm::custom); }
};

struct ScalingSlurm : QueueSlurm {
  std::optional<int> idle_seconds;

  static void describe(auto& field) {
    field("scaleDownIdleTimeInSeconds", &ScalingSlurm::idle_seconds);
    QueueSlurm::describe(field);
  }
};

struct GroupSlurm : ScalingSlurm {
  Items<Labels> gres;

  static void describe(auto& field) {
    ScalingSlurm::describe(field);
    field("gresCustomSettings", &GroupSlurm::gres);
  }
};

struct ClusterSlurm : ScalingSlurm {
  Items<CustomSetting> slurmdbd;
  Items<CustomSetting> cgroup;
  std::optional<Accounting> accounting;
  std::optional<SlurmRest> rest;

  static void describe(auto& field) {
    ScalingSlurm::describe(field);
    field("slurmdbdCustomSettings", &ClusterSlurm::slurmdbd);
    field("cgroupCustomSettings", &ClusterSlurm::cgroup);
    field("accounting", &ClusterSlurm::accounting);
    field("slurmRest", &ClusterSlurm::rest);
  }
};

struct ClusterSettings {
  std::optional<Scheduler> scheduler;
  std::optional<ClusterSlurm> slurm;

  static void describe(auto& field) {
    field("scheduler", &ClusterSettings::scheduler);
    field("slurmConfiguration", &ClusterSettings::slurm);
  }
};

struct ScriptSource {
  std::string location;
  Text s3_version_id;
  Text checksum;

  static void describe(auto& field) {
    field("scriptLocation", &ScriptSource::location, "", Use::Required);
    field("s3VersionId", &ScriptSource::s3_version_id);
    field("checksum", &ScriptSource::checksum);
  }
};

// These three are in the order of the model's OnError, RunOn and Caching.

enum class ScriptOnError : std::uint8_t { Terminate, StopSequence, Continue };
constexpr auto names(ScriptOnError /*tag*/) {
  return words("TERMINATE", "STOP_SEQUENCE", "CONTINUE");
}

enum class ExecutionPolicy : std::uint8_t { FirstBootOnly, EveryBoot };
constexpr auto names(ExecutionPolicy /*tag*/) {
  return words("FIRST_BOOT_ONLY", "EVERY_BOOT");
}

enum class CachingPolicy : std::uint8_t { CacheOnce, RefreshOnReboot };
constexpr auto names(CachingPolicy /*tag*/) {
  return words("CACHE_ONCE", "REFRESH_ON_REBOOT");
}

struct Script {
  std::string name;
  ScriptSource source;
  Items<std::string> arguments;
  std::optional<ScriptOnError> on_error;
  std::optional<ExecutionPolicy> execution;

  static void describe(auto& field) {
    field("name", &Script::name, "", Use::Required);
    field("scriptSource", &Script::source, "", Use::Required);
    field("arguments", &Script::arguments);
    field("onError", &Script::on_error);
    field("executionPolicy", &Script::execution);
  }
};

struct Stages {
  Items<Script> node_bootstrapped;
  Items<Script> node_ready;

  static void describe(auto& field) {
    field("nodeBootstrapped", &Stages::node_bootstrapped);
    field("nodeReady", &Stages::node_ready);
  }
};

struct LifecycleActions {
  Stages stages;
  std::optional<CachingPolicy> caching;

  static void describe(auto& field) {
    field("stages", &LifecycleActions::stages, "", Use::Required);
    field("scriptCachingPolicy", &LifecycleActions::caching);
  }
};

enum class PurchaseOption : std::uint8_t { OnDemand, Spot, CapacityBlock, InterruptibleReservation };
constexpr auto names(PurchaseOption /*tag*/) {
  return words("ONDEMAND", "SPOT", "CAPACITY_BLOCK", "INTERRUPTIBLE_CAPACITY_RESERVATION");
}

struct SpotOptions {
  std::optional<AllocationStrategy> strategy;

  static void describe(auto& field) { field("allocationStrategy", &SpotOptions::strategy); }
};

struct CustomLaunchTemplate {
  std::string id;
  std::string version;

  static void describe(auto& field) {
    field("id", &CustomLaunchTemplate::id, "", Use::Required);
    field("version", &CustomLaunchTemplate::version, "", Use::Required);
  }
};

struct Scaling {
  int least = 0;
  int most = 0;

  static void describe(auto& field) {
    field("minInstanceCount", &Scaling::least, "", Use::Required);
    field("maxInstanceCount", &Scaling::most, "", Use::Required);
  }
};

struct GroupSettings {
  Text ami_id;
  Items<std::string> subnet_ids;
  std::optional<PurchaseOption> purchase;
  std::optional<CustomLaunchTemplate> launch_template;
  Text instance_profile;
  std::optional<Scaling> scaling;
  std::optional<SpotOptions> spot;
  std::optional<GroupSlurm> slurm;
  std::optional<LifecycleActions> lifecycle;

  static void describe(auto& field) {
    field("amiId", &GroupSettings::ami_id);
    field("subnetIds", &GroupSettings::subnet_ids);
    field("purchaseOption", &GroupSettings::purchase);
    field("customLaunchTemplate", &GroupSettings::launch_template);
    field("iamInstanceProfileArn", &GroupSettings::instance_profile);
    field("scalingConfiguration", &GroupSettings::scaling);
    field("spotOptions", &GroupSettings::spot);
    field("slurmConfiguration", &GroupSettings::slurm);
    field("nodeLifecycleActions", &GroupSettings::lifecycle);
  }
};

struct ClusterRecord {
  static constexpr std::string_view kAnnotation = "weir/pcs-cluster";

  Size size = Size::Small;
  Networking networking;
  ClusterSettings settings;
  Labels tags;

  static void describe(auto& field) {
    field("size", &ClusterRecord::size);
    field("networking", &ClusterRecord::networking);
    field("settings", &ClusterRecord::settings);
    field("tags", &ClusterRecord::tags);
  }
};

/// What a group and a queue have in common.
struct MemberRecord {
  /// Its name in the cluster. Weir's own has the cluster's in front if this one was taken.
  std::string name;
  Labels tags;

  static void describe(auto& field) {
    field("name", &MemberRecord::name, "", Use::Required);
    field("tags", &MemberRecord::tags);
  }
};

struct GroupRecord : MemberRecord {
  static constexpr std::string_view kAnnotation = "weir/pcs-group";

  GroupSettings settings;

  static void describe(auto& field) {
    MemberRecord::describe(field);
    field("settings", &GroupRecord::settings);
  }
};

struct QueueRecord : MemberRecord {
  static constexpr std::string_view kAnnotation = "weir/pcs-queue";

  std::optional<QueueSlurm> slurm;

  static void describe(auto& field) {
    MemberRecord::describe(field);
    field("slurmConfiguration", &QueueRecord::slurm);
  }
};

}  // namespace weir::api::pcs
