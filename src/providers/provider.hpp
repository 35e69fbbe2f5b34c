#pragma once

#include <functional>

#include "model/effects.hpp"

namespace weir::providers {

/// How a new node finds the server and proves who it is.
struct JoinDetails {
  std::string server_url;
  /// Single-use, and bound to its launch. It is the only secret that an instance is given.
  std::string join_token;
};

/// Creates and destroys instances, all tagged with one installation's id. It never shows or touches any
/// other.
///
/// Calls block, may come from several threads, and never retry: `control` does that. Each has succeeded, been
/// refused for a typed reason, or has an unknown outcome.
class Provider {
 public:
  virtual ~Provider() = default;

  /// Whether the group's nodes could be launched from here at all.
  virtual Answer<> test_connection(const NodeGroupSpec& group) = 0;

  /// What the group's types cost. An unknown price is never zero: such a type has no offer.
  virtual Answer<std::vector<Offer>> offers(const NodeGroupSpec& group) = 0;

  /// A token that has been seen before gives the instance that it bought, in whatever state that is now.
  virtual Answer<Instance> create(const LaunchRequest& request, const JoinDetails& join) = 0;

  /// Asks for the instance's end, and says how far that has come. `control` repeats it until it is
  /// terminated.
  virtual Answer<std::optional<Instance>> terminate(const std::string& instance_id) = 0;

  /// Nothing if the provider knows no such instance, which it may also say of a very new one.
  virtual Answer<std::optional<Instance>> status(const std::string& instance_id) = 0;

  /// All of this installation's instances, or an error: never a part. Terminated ones may linger.
  virtual Answer<std::vector<Instance>> list() = 0;
};

/// Makes the call that an effect asks for, and puts the answer as `control` wants it.
Observation perform(Provider& provider, const effect::ToProvider& effect,
                    const std::function<JoinDetails(const LaunchRequest&)>& join_details);

}  // namespace weir::providers
