#pragma once

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/outcome.hpp"
#include "providers/provider.hpp"

namespace weir::providers {

/// The tags, or labels, of every instance. Their keys suit all three clouds.
inline constexpr const char* kInstallationTag = "weir-installation";
inline constexpr const char* kLaunchTag = "weir-launch";
inline constexpr const char* kGroupTag = "weir-group";

struct Identity {
  /// As `Site::account`.
  std::string account;
  /// The user or role, for people to read.
  std::string name;
};

/// What `try_rights` has to work with.
struct Trial {
  const NodeGroupSpec& group;
  /// One for each of the group's ways to buy that is open now.
  std::vector<LaunchRequest> launches;
  /// One of this installation's, if any is running.
  std::optional<Instance> instance;
};

/// One vendor's API at one site. `cloud_provider` makes a `Provider` of it, and adds what all clouds share.
/// Where they have the same name, calls have the contract of that interface.
class Cloud {
 public:
  virtual ~Cloud() = default;

  virtual Outcome<Identity> identity(Deadline deadline) = 0;

  /// Without prices or an account. There may be none.
  virtual Outcome<std::vector<Offer>> offers(const NodeGroupSpec& group, Deadline deadline) = 0;
  /// Sets `quoted` where it can. An error says why some are left without.
  virtual Outcome<> quote(const NodeGroupSpec& group, std::span<Offer> offers, Deadline deadline) = 0;
  /// Has the vendor check a launch without making it, if the vendor can.
  virtual Outcome<> rehearse(const LaunchRequest& request, Deadline deadline) = 0;
  virtual std::vector<Finding> try_rights(const Trial& trial, Deadline deadline) = 0;

  /// Once the vendor may have accepted the launch, no later failure is passed on as a refusal.
  virtual Outcome<Instance> create(const LaunchRequest& request, const std::string& user_data,
                                   Deadline deadline) = 0;
  /// Nothing for an instance that is not this installation's.
  virtual Outcome<std::optional<Instance>> find(const std::string& id, Deadline deadline) = 0;
  virtual Outcome<std::vector<Instance>> list(Deadline deadline) = 0;

  /// These take only what `find` has just given, so they cannot touch another's instance.
  virtual Outcome<Instance> terminate(Instance instance, Deadline deadline) = 0;
  virtual Outcome<> renew(const Instance& /*instance*/, Time /*until*/, Deadline /*deadline*/) {
    return refused(Refusal::BadConfiguration, "its instances have no release time");
  }
};

inline Labels own_tags(const LaunchRequest& request, const std::string& installation) {
  return {{kInstallationTag, installation}, {kLaunchTag, request.token}, {kGroupTag, request.group}};
}

/// An instance that has been bought, but that the vendor does not describe yet.
inline Instance on_its_way(std::string id, const LaunchRequest& request) {
  return {.id = std::move(id), .token = request.token, .launched_at = os::now(), .zone = request.offer.zone};
}

}  // namespace weir::providers
