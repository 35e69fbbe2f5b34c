#include "providers/gcp/gcp.hpp"

#include "providers/gcp/instances.hpp"
#include "providers/gcp/launch.hpp"
#include "providers/gcp/offers.hpp"
#include "providers/gcp/prices.hpp"
#include "providers/gcp/rights.hpp"

namespace weir::providers::gcp {
namespace {

/// A failure that comes later than this is learnt from the instance's history.
constexpr Duration kPatienceForOperation = 10s;

class Gcp final : public Cloud {
 public:
  Gcp(const Site& site, std::string installation)
      : api_(site), installation_(std::move(installation)), instances_(api_, installation_) {}

  /// Every request names the project, so no credentials can reach another by mistake.
  Outcome<Identity> identity(Deadline deadline) override {
    std::string owner = WEIR_TRY(api_.token(deadline)).owner;
    return Identity{.account = api_.project(), .name = std::move(owner)};
  }

  Outcome<std::vector<Offer>> offers(const NodeGroupSpec& group, Deadline deadline) override {
    std::vector<Offer> offers = WEIR_TRY(find_offers(api_, group, deadline));
    WEIR_TRY(check_links(api_, group.gcp.value(), deadline.share(deadline.left())));
    return offers;
  }

  Outcome<> quote(const NodeGroupSpec& /*group*/, std::span<Offer> offers, Deadline deadline) override {
    return prices_.quote(api_, offers, deadline);
  }

  /// Compute Engine has no dry run.
  Outcome<> rehearse(const LaunchRequest& /*request*/, Deadline /*deadline*/) override { return {}; }

  std::vector<Finding> try_rights(const Trial& trial, Deadline deadline) override {
    return test_permissions(api_, trial.group, deadline);
  }

  Outcome<Instance> create(const LaunchRequest& request, const std::string& user_data,
                           Deadline deadline) override {
    const Outcome<Document> operation =
        api_.call(insertion(api_, request, installation_, user_data), deadline);
    if (!operation && operation.error().code != "alreadyExists") return Failed(operation.error());
    if (operation && !(*operation)["name"]) return unknown("the reply is not an operation");
    std::optional<Fault> failure =
        operation ? failure_of(await(*operation, request, deadline)) : operation.error();

    const std::string id = request.offer.zone + '/' + instance_name(request);
    if (!failure)
      return instances_.find(id, deadline).value_or(std::nullopt).value_or(on_its_way(id, request));
    // Even so, an earlier call may have bought it.
    const Outcome<std::optional<Instance>> there = instances_.get(id, deadline);
    if (there && *there) return **there;
    if (there)
      return refused(Refusal::BadConfiguration, "{} is there already, and is not this installation's", id);
    if (!is_not_found(there.error()) || !operation || failure->code.contains("ALREADY_EXISTS"))
      return unknown("{}", failure->message);
    failure->is_final = true;
    return Failed(*failure);
  }

  Outcome<std::optional<Instance>> find(const std::string& id, Deadline deadline) override {
    return instances_.find(id, deadline);
  }

  Outcome<std::vector<Instance>> list(Deadline deadline) override { return instances_.list(deadline); }

  Outcome<Instance> terminate(Instance instance, Deadline deadline) override {
    WEIR_TRY(instances_.remove(instance.id, deadline));
    instance.state = InstanceState::Terminating;
    return instance;
  }

 private:
  /// The operation once it is done, or as it was if that takes long.
  Document await(const Document& operation, const LaunchRequest& request, Deadline deadline) {
    if (operation["status"].text() == "DONE") return operation;
    const Duration patience = std::min(kPatienceForOperation, request.settings.gcp.value().operation_timeout);
    const std::string path =
        fmt::format("zones/{}/operations/{}/wait", request.offer.zone, operation["name"].text());
    return api_.call({.method = "POST", .path = api_.in_project(path)}, deadline.share(patience))
        .value_or(operation);
  }

  Api api_;
  std::string installation_;
  Instances instances_;
  Prices prices_;
};

}  // namespace

std::unique_ptr<Cloud> connect(const Site& site, const std::string& installation) {
  return std::make_unique<Gcp>(site, installation);
}

}  // namespace weir::providers::gcp
