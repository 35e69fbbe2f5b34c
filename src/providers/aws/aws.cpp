#include "providers/aws/aws.hpp"

#include <atomic>

#include "providers/aws/fleet.hpp"
#include "providers/aws/instances.hpp"
#include "providers/aws/offers.hpp"
#include "providers/aws/prices.hpp"
#include "providers/cloud/diagnosis.hpp"

namespace weir::providers::aws {
namespace {

constexpr Duration kTidyEvery = 1h;
constexpr Duration kPatienceForExtras = 3s;

class Aws final : public Cloud {
 public:
  Aws(const Site& site, std::string installation) : api_(site), installation_(std::move(installation)) {}

  Outcome<Identity> identity(Deadline deadline) override { return api_.identity(deadline); }

  Outcome<std::vector<Offer>> offers(const NodeGroupSpec& group, Deadline deadline) override {
    return find_offers(api_, group, deadline);
  }

  Outcome<> quote(const NodeGroupSpec& /*group*/, std::span<Offer> offers, Deadline deadline) override {
    return prices_.quote(api_, offers, deadline);
  }

  /// A fleet needs the right to run its instance too, and cannot be rehearsed without its template.
  Outcome<> rehearse(const LaunchRequest& request, Deadline deadline) override {
    LaunchRequest direct = request;
    if (direct.settings.spot) direct.settings.spot->allocation_strategy.reset();
    return api_.dry_run(run_instances({direct, installation_, kRehearsalScript}), deadline);
  }

  std::vector<Finding> try_rights(const Trial& trial, Deadline deadline) override {
    std::vector<Finding> findings;
    const auto attempt = [&](const Action& action) {
      findings.push_back(finding("ec2:" + action.name, api_.dry_run(action, deadline)));
    };
    for (const LaunchRequest& request : trial.launches) {
      findings.push_back(
          finding(fmt::format("ec2:RunInstances, {}", request.offer.purchase), rehearse(request, deadline)));
      const Launch launch{request, installation_, kRehearsalScript};
      if (!launch.needs_fleet()) continue;
      attempt(create_launch_template(launch));
      attempt({"DescribeLaunchTemplates"});
      Outcome<> fleet = api_.dry_run(create_fleet(launch), deadline);
      if (!fleet && fleet.error().code.contains("NotFound")) fleet = {};
      findings.push_back(finding("ec2:CreateFleet", fleet));
    }
    if (trial.instance) {
      attempt(termination_of(*trial.instance));
    } else {
      findings.push_back(untried("ec2:TerminateInstances"));
    }
    return findings;
  }

  Outcome<Instance> create(const LaunchRequest& request, const std::string& user_data,
                           Deadline deadline) override {
    const Launch launch{request, installation_, user_data};
    if (launch.needs_fleet()) {
      const Instance bought = WEIR_TRY(launch_through_fleet(api_, launch, deadline));
      return find(bought.id, deadline.share(kPatienceForExtras)).value_or(std::nullopt).value_or(bought);
    }
    Instance instance =
        read_instance(WEIR_TRY(api_.call(run_instances(launch), deadline))["instancesSet"].first());
    if (instance.id.empty()) return unknown("the reply to RunInstances names no instance");
    instance.token = request.token;
    return instance;
  }

  /// By id, since a filter has to ask every zone, and fails if one is down.
  Outcome<std::optional<Instance>> find(const std::string& id, Deadline deadline) override {
    const auto found = describe_instances(api_, {{"InstanceId.1", id}}, installation_, deadline);
    if (!found && !found.error().code.starts_with("InvalidInstanceID.")) return Failed(found.error());
    if (!found || found->empty()) return std::nullopt;
    return found->front();
  }

  Outcome<std::vector<Instance>> list(Deadline deadline) override {
    Parameters ours = only_of(installation_);
    ours["MaxResults"] = "1000";
    auto instances = WEIR_TRY(describe_instances(api_, std::move(ours), installation_, deadline));
    if (os::now() >= next_tidying_.load()) {
      next_tidying_ = os::now() + kTidyEvery;
      // Templates cost nothing, and whoever uses no fleets need not have the right to see them.
      std::ignore = delete_leftover_templates(api_, installation_, deadline.share(kPatienceForExtras));
    }
    return instances;
  }

  Outcome<Instance> terminate(Instance instance, Deadline deadline) override {
    const Document reply = WEIR_TRY(api_.call(termination_of(instance), deadline));
    instance.state = read_state(reply["instancesSet"].first()["currentState"]);
    return instance;
  }

 private:
  static Action termination_of(const Instance& instance) {
    return {"TerminateInstances", {{"InstanceId.1", instance.id}}};
  }

  Api api_;
  std::string installation_;
  Prices prices_;
  std::atomic<Time> next_tidying_;
};

}  // namespace

std::unique_ptr<Cloud> connect(const Site& site, const std::string& installation) {
  return std::make_unique<Aws>(site, installation);
}

}  // namespace weir::providers::aws
