#pragma once

// What Weir and a provider say to each other.

#include "model/ids.hpp"
#include "model/offer.hpp"

namespace weir {

/// No provider call is started, or waited for, later than this after it was asked for.
inline constexpr Duration kProviderCallTimeout = 30s;

/// The whole request for one instance. It is stored before the first call, and every retry sends it
/// unchanged.
struct LaunchRequest {
  /// The idempotency token: however often it is sent, it buys one instance. It is also the instance's tag.
  /// It is the installation's id, a hyphen and the node's id.
  std::string token;
  std::string node_name;
  std::string group;
  Time asked_at;
  Offer offer;
  /// Offers of the same type in other zones, if the provider may choose among them all.
  std::vector<Offer> alternatives;
  LaunchSettings settings;

  const Site& site() const { return offer.site; }
  const InstanceType& type() const { return offer.type; }
  Timeout orphan_after() const { return settings.orphan_after.value_or(Timeout{}); }
  bool operator==(const LaunchRequest&) const = default;
  static void describe(auto& field) {
    field("token", &LaunchRequest::token);
    field("nodeName", &LaunchRequest::node_name);
    field("group", &LaunchRequest::group);
    field("askedAt", &LaunchRequest::asked_at);
    field("offer", &LaunchRequest::offer);
    field("alternatives", &LaunchRequest::alternatives);
    field("settings", &LaunchRequest::settings);
  }
};

/// On a cloud where nothing else would stop the bill of a node that is cut off, each instance has a time at
/// which the provider releases it, and Weir keeps moving that ahead.
constexpr bool has_dead_mans_switch(const LaunchRequest& launch) {
  return launch.offer.site.provider == ProviderKind::Alibaba && launch.settings.orphan_after &&
         launch.settings.orphan_after->length;
}
/// That time at launch.
inline Time first_release_time(const LaunchRequest& launch) {
  return launch.asked_at + launch.orphan_after().length.value_or(0ms) + 2h;
}

enum class Refusal : std::uint8_t { NoCapacity, Quota, Throttled, BadConfiguration, Denied };
constexpr auto names(Refusal /*tag*/) {
  return words("no capacity", "over quota", "throttled", "bad configuration", "denied");
}

enum class InstanceState : std::uint8_t {
  Running,  ///< Or on its way there.
  Stopped,  ///< Not gone: it may still cost money.
  Terminating,
  Terminated,
};

/// An instance that carries this installation's tag, as its provider described it.
struct Instance {
  std::string id;
  std::string token;
  InstanceState state = InstanceState::Running;
  Time launched_at;
  /// When a terminated instance stopped costing money, if the provider says.
  std::optional<Time> terminated_at;
  std::string zone;
  std::string private_ip;
  std::string public_ip;
  /// The provider's own words for why it is not running.
  std::string reason;
  /// Set if the launch was accepted and then failed, for this reason.
  std::optional<Refusal> refusal;
  /// Whether the provider says that it took the capacity back.
  bool was_reclaimed = false;
};

/// A managed group, as its provider described it.
struct ManagedGroup {
  bool exists = false;
  /// Whether it has the size that was asked for, so that no instance is on its way but for those.
  bool is_sized = false;
  /// The provider's own words for what is wrong with it.
  std::string issues;
  /// All of them. They have no tokens.
  std::vector<Instance> members;
};

struct ProviderError {
  /// Set if the call certainly had no effect. If not, its outcome is unknown: it may even have succeeded.
  std::optional<Refusal> refusal;
  std::string message;
  /// For a refused launch: no earlier call with its token has bought an instance either, and none can.
  bool is_final = false;

  std::string text() const { return refusal ? fmt::format("{}: {}", *refusal, message) : message; }
};

/// One thing that `weir doctor` tried.
struct Finding {
  static constexpr bool kPrintsEmptyFields = true;

  std::string subject;
  std::string check;
  bool ok = false;
  std::string message;

  static void describe(auto& field) {
    field("subject", &Finding::subject, "The server, or a node group.");
    field("check", &Finding::check, "What was tried, such as credentials or ec2:RunInstances.");
    field("ok", &Finding::ok, "Whether it worked.");
    field("message", &Finding::message, "What was found and, if that is wrong, the way out.");
  }
};

template <class T = void>
using Answer = std::expected<T, ProviderError>;

}  // namespace weir
