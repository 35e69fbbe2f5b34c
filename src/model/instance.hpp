#pragma once

// What Weir and a provider say to each other.

#include "model/ids.hpp"
#include "model/node_group.hpp"

namespace weir {

/// No provider call is started, or waited for, later than this after it was asked for.
inline constexpr Duration kProviderCallTimeout = 30s;

/// One priced way to buy a node. Its type always has a price.
struct Offer {
  InstanceType type;

  Money price_per_hour() const { return type.price_per_hour.value_or(Money()); }
};

/// The whole request for one instance. It is stored before the first call, and every retry sends it
/// unchanged.
struct LaunchRequest {
  ProviderKind provider = ProviderKind::Local;
  /// The idempotency token: however often it is sent, it buys one instance. It is also the instance's tag.
  std::string token;
  std::string node_name;
  std::string group;
  InstanceType type;
  Timeout orphan_after;

  bool operator==(const LaunchRequest&) const = default;
  static void describe(auto& field) {
    field("provider", &LaunchRequest::provider);
    field("token", &LaunchRequest::token);
    field("nodeName", &LaunchRequest::node_name);
    field("group", &LaunchRequest::group);
    field("type", &LaunchRequest::type);
    field("orphanAfter", &LaunchRequest::orphan_after);
  }
};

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
};

enum class Refusal : std::uint8_t { NoCapacity, Quota, Throttled, BadConfiguration, Denied };
constexpr auto names(Refusal /*tag*/) {
  return words("no capacity", "over quota", "throttled", "bad configuration", "denied");
}

struct ProviderError {
  /// Set if the call certainly had no effect. If not, its outcome is unknown: it may even have succeeded.
  std::optional<Refusal> refusal;
  std::string message;

  std::string text() const { return refusal ? fmt::format("{}: {}", *refusal, message) : message; }
};

template <class T = void>
using Answer = std::expected<T, ProviderError>;

}  // namespace weir
