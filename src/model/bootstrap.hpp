#pragma once

// What a rented node does between its launch and its first job.

#include "model/hardware.hpp"

namespace weir {

enum class OnError : std::uint8_t { Terminate, StopSequence, Continue };
constexpr auto names(OnError /*tag*/) {
  return words("terminate", "stopSequence", "continue");
}

enum class RunOn : std::uint8_t { FirstBoot, EveryBoot };
constexpr auto names(RunOn /*tag*/) {
  return words("firstBoot", "everyBoot");
}

struct LifecycleScript {
  std::string name;
  std::string location;
  std::string s3_version_id;
  std::string checksum;
  std::string text;
  std::vector<std::string> arguments;
  OnError on_error = OnError::Terminate;
  RunOn run_on = RunOn::FirstBoot;

  bool operator==(const LifecycleScript&) const = default;
  static void describe(auto& field) {
    field("name", &LifecycleScript::name, "Unique within the group.", Use::Required);
    field("location", &LifecycleScript::location, "Where the node fetches it: an https:// or s3:// URL.");
    field("s3VersionId", &LifecycleScript::s3_version_id, "For an s3:// location.");
    field("checksum", &LifecycleScript::checksum, "Its SHA-256, in hex. One that differs is not run.");
    field("inline", &LifecycleScript::text, "The script itself, instead of a location.");
    field("arguments", &LifecycleScript::arguments, "Passed as they are. No shell reads them.");
    field("onError", &LifecycleScript::on_error,
          "terminate ends the node. stopSequence skips the stage's other scripts, and keeps the node.");
    field("runOn", &LifecycleScript::run_on, "Whether it runs again after a restart of the node.");
  }
};

enum class Caching : std::uint8_t { CacheOnce, RefreshOnReboot };
constexpr auto names(Caching /*tag*/) {
  return words("cacheOnce", "refreshOnReboot");
}

enum class LifecycleStage : std::uint8_t { NodeBootstrapped, NodeReady };
constexpr auto names(LifecycleStage /*tag*/) {
  return words("nodeBootstrapped", "nodeReady");
}

struct Lifecycle {
  std::vector<LifecycleScript> node_bootstrapped;
  std::vector<LifecycleScript> node_ready;
  Caching caching = Caching::CacheOnce;

  const std::vector<LifecycleScript>& scripts_of(LifecycleStage stage) const {
    return stage == LifecycleStage::NodeBootstrapped ? node_bootstrapped : node_ready;
  }
  bool operator==(const Lifecycle&) const = default;
  static void describe(auto& field) {
    field("nodeBootstrapped", &Lifecycle::node_bootstrapped,
          "Run in order before the node's GPUs are counted, so they may install a driver.");
    field("nodeReady", &Lifecycle::node_ready,
          "Run in order once it has joined with all of its GPUs, and before its first job.");
    field("caching", &Lifecycle::caching, "Whether scripts are fetched again after a restart of the node.");
  }
};

/// How far a node has come with its lifecycle scripts since it last booted.
struct Preparation {
  std::vector<LifecycleStage> finished;
  /// The failures that the node was kept in spite of, a sentence each.
  std::vector<std::string> failures;

  bool operator==(const Preparation&) const = default;
  static void describe(auto& field) {
    field("finished", &Preparation::finished);
    field("failures", &Preparation::failures);
  }
};

/// How a cloud node comes by its agent.
struct AgentSettings {
  std::string image;
  std::string runtime;
  std::string network;

  bool operator==(const AgentSettings&) const = default;
  static void describe(auto& field) {
    field("image", &AgentSettings::image, "A container image to run the agent, and so its jobs, in.",
          Use::Required);
    field("runtime", &AgentSettings::runtime, "Its OCI runtime, such as nvidia. Default: the engine's.");
    field("network", &AgentSettings::network, "Its network. Default: host.");
  }
};

/// The numbers that a cloud node gives a job's account, if it has to create that.
struct AccountIds {
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;

  bool operator==(const AccountIds&) const = default;
  static void describe(auto& field) {
    field("uid", &AccountIds::uid);
    field("gid", &AccountIds::gid);
  }
};

/// What `preJoin` may take of the 16 KB of user data, once it is quoted.
inline constexpr std::size_t kLargestPreJoin = 4096;

/// `text` as one word of a shell script, which means nothing but that text.
std::string shell_quoted(std::string_view text);

struct LaunchSettings;

/// Checks a group's `serverUrl`, `preJoin`, `agent` and `lifecycle`.
Result<> check_bootstrap(const LaunchSettings& settings);

}  // namespace weir
