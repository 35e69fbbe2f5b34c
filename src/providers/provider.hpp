#pragma once

#include <functional>

#include "model/effects.hpp"

namespace weir::providers {

/// How a new node finds the server and proves who it is.
struct JoinDetails {
  std::string server_url;
  /// Single-use, and bound to its launch. It is the only secret that an instance is given.
  std::string join_token;
  /// For a cloud's instance: the script that makes it join, which holds both. At most 16 KB, as plain text.
  std::string user_data;
};

/// Creates and destroys instances at one site, all tagged with one installation's id. It never shows or
/// touches any other. If its credentials are not those of the site's account, it refuses every call.
///
/// Calls block, may come from several threads, and never retry: `control` does that. Each has succeeded, been
/// refused for a typed reason, or has an unknown outcome.
class Provider {
 public:
  virtual ~Provider() = default;

  /// Tries the credentials, and each right that the group needs, without creating anything.
  virtual std::vector<Finding> diagnose(const NodeGroupSpec& group) = 0;

  /// Each way in which the group could buy a node now, or why it cannot launch from here at all. Types are as
  /// the group declares them. A price that the provider cannot tell is left out of `quoted`, never zero.
  virtual Answer<std::vector<Offer>> offers(const NodeGroupSpec& group) = 0;

  /// A token that has been seen before gives the instance that it bought, in whatever state that is now.
  virtual Answer<Instance> create(const LaunchRequest& request, const JoinDetails& join) = 0;

  /// Asks for the instance's end, and says how far that has come. `control` repeats it until it is
  /// terminated.
  virtual Answer<std::optional<Instance>> terminate(const std::string& instance_id) = 0;

  /// Nothing if the provider knows no such instance, which it may also say of a very new one.
  virtual Answer<std::optional<Instance>> status(const std::string& instance_id) = 0;

  /// Moves the time at which the provider releases an instance that `has_dead_mans_switch`.
  virtual Answer<> renew(const std::string& /*instance_id*/, Time /*until*/) {
    return std::unexpected(
        ProviderError{.refusal = Refusal::BadConfiguration, .message = "its instances have no release time"});
  }

  /// For a provider whose instances belong to managed groups. Of the calls for single ones, it takes none.
  virtual Answer<ManagedGroup> resize(const effect::ResizeGroup& /*wanted*/) {
    return std::unexpected(
        ProviderError{.refusal = Refusal::BadConfiguration, .message = "it has no managed groups"});
  }

  /// All of this installation's instances, or an error: never a part. Terminated ones may linger.
  virtual Answer<std::vector<Instance>> list() = 0;
};

/// Makes the call that an effect asks for, and puts the answer as `control` wants it.
Observation perform(Provider& provider, const effect::ToProvider& effect,
                    const std::function<JoinDetails(const LaunchRequest&)>& join_details);

}  // namespace weir::providers
