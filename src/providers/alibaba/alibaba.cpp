#include "providers/alibaba/alibaba.hpp"

#include "providers/alibaba/instances.hpp"
#include "providers/alibaba/launch.hpp"
#include "providers/alibaba/offers.hpp"
#include "providers/cloud/diagnosis.hpp"

namespace weir::providers::alibaba {
namespace {

constexpr Duration kPatienceForDescription = 3s;

class Alibaba final : public Cloud {
 public:
  Alibaba(const Site& site, std::string installation)
      : api_(site), installation_(std::move(installation)), instances_(api_, installation_) {}

  Outcome<Identity> identity(Deadline deadline) override { return api_.identity(deadline); }

  Outcome<std::vector<Offer>> offers(const NodeGroupSpec& group, Deadline deadline) override {
    return find_offers(api_, group, deadline);
  }

  Outcome<> quote(const NodeGroupSpec& group, std::span<Offer> offers, Deadline deadline) override {
    return quote_offers(api_, group.alibaba.value(), offers, deadline);
  }

  Outcome<> rehearse(const LaunchRequest& request, Deadline deadline) override {
    return api_.dry_run(run_instances(request, installation_, kRehearsalScript), deadline);
  }

  std::vector<Finding> try_rights(const Trial& trial, Deadline deadline) override {
    std::vector<Finding> findings;
    for (const LaunchRequest& request : trial.launches) {
      findings.push_back(
          finding(fmt::format("ecs:RunInstances, {}", request.offer.purchase), rehearse(request, deadline)));
    }
    findings.push_back(trial.instance ? finding("ecs:DeleteInstance", try_deleting(*trial.instance, deadline))
                                      : untried("ecs:DeleteInstance"));
    return findings;
  }

  Outcome<Instance> create(const LaunchRequest& request, const std::string& user_data,
                           Deadline deadline) override {
    const Document reply = WEIR_TRY(api_.call(run_instances(request, installation_, user_data), deadline));
    const Instance bought = on_its_way(reply["InstanceIdSets"]["InstanceIdSet"].first().text(), request);
    if (bought.id.empty()) return unknown("the reply to RunInstances names no instance");
    instances_.remember(bought);
    return find(bought.id, deadline.share(kPatienceForDescription)).value_or(std::nullopt).value_or(bought);
  }

  Outcome<std::optional<Instance>> find(const std::string& id, Deadline deadline) override {
    return instances_.find(id, deadline);
  }

  Outcome<std::vector<Instance>> list(Deadline deadline) override { return instances_.list(deadline); }

  Outcome<Instance> terminate(Instance instance, Deadline deadline) override {
    const auto reply =
        api_.call({"DeleteInstance", {{"InstanceId", instance.id}, {"Force", "true"}}}, deadline);
    if (!reply && reply.error().code != "InvalidInstanceId.NotFound") return Failed(reply.error());
    instance.state = InstanceState::Terminating;
    instances_.remember(instance);
    return instance;
  }

  Outcome<> renew(const Instance& instance, Time until, Deadline deadline) override {
    const Parameters change{{"InstanceId", instance.id}, {"AutoReleaseTime", release_time(until)}};
    WEIR_TRY(api_.call({"ModifyInstanceAutoReleaseTime", change}, deadline));
    return {};
  }

 private:
  /// Without Force, a running instance would be safe even from a service that ignored DryRun.
  Outcome<> try_deleting(const Instance& instance, Deadline deadline) {
    Outcome<> tried = api_.dry_run({"DeleteInstance", {{"InstanceId", instance.id}}}, deadline);
    return !tried && tried.error().code.starts_with("IncorrectInstanceStatus") ? Outcome<>() : tried;
  }

  Api api_;
  std::string installation_;
  Instances instances_;
};

}  // namespace

std::unique_ptr<Cloud> connect(const Site& site, const std::string& installation) {
  return std::make_unique<Alibaba>(site, installation);
}

}  // namespace weir::providers::alibaba
