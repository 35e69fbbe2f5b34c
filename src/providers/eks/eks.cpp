#include "providers/eks/eks.hpp"

#include "model/text.hpp"
#include "providers/eks/node_group.hpp"

namespace weir::providers::eks {
namespace {

Deadline deadline() {
  return Deadline::after(kProviderCallTimeout - 5s);
}

std::unexpected<ProviderError> only_groups() {
  return std::unexpected(ProviderError{.refusal = Refusal::BadConfiguration,
                                       .message = "EKS sells whole groups, not single instances"});
}

class Eks final : public Provider {
 public:
  Eks(Site site, std::string installation) : api_(std::move(site)), installation_(std::move(installation)) {}

  std::vector<Finding> diagnose(const NodeGroupSpec& group) override {
    std::vector<Finding> findings;
    const auto report = [&](std::string check, const auto& outcome, const std::string& otherwise) {
      findings.push_back({.check = std::move(check),
                          .ok = outcome.has_value(),
                          .message = presentable(outcome ? otherwise : outcome.error().text())});
    };
    const Outcome<Identity> identity = api_.identity(deadline());
    report("credentials", identity, identity.value_or(Identity{}).name);
    if (!identity) return findings;
    const Outcome<Document> cluster = describe_cluster(api_, group.eks.value(), deadline());
    report("eks:DescribeCluster", cluster, "the cluster is " + cluster.value_or(Document())["status"].text());
    report(
        "autoscaling:DescribeAutoScalingGroups",
        api_.auto_scaling({"DescribeAutoScalingGroups", {{"MaxRecords", "1"}}}, deadline()),
        "allowed; the calls that change a group have no dry run, so only `weir doctor --launch` tries them");
    return findings;
  }

  Answer<std::vector<Offer>> offers(const NodeGroupSpec& group) override {
    WEIR_TRY(answer(describe_cluster(api_, group.eks.value(), deadline())));
    return declared_offers(group);
  }

  Answer<ManagedGroup> resize(const effect::ResizeGroup& wanted) override {
    Outcome<ManagedGroup> managed = eks::resize(api_, installation_, wanted, deadline());
    if (managed) managed->issues = presentable(managed->issues);
    return answer(std::move(managed));
  }

  Answer<Instance> create(const LaunchRequest& /*request*/, const JoinDetails& /*join*/) override {
    return only_groups();
  }
  Answer<std::optional<Instance>> terminate(const std::string& /*instance_id*/) override {
    return only_groups();
  }
  Answer<std::optional<Instance>> status(const std::string& /*instance_id*/) override {
    return only_groups();
  }
  Answer<std::vector<Instance>> list() override { return only_groups(); }

 private:
  aws::Api api_;
  std::string installation_;
};

}  // namespace

std::unique_ptr<Provider> connect(const Site& site, std::string installation) {
  return std::make_unique<Eks>(site, std::move(installation));
}

}  // namespace weir::providers::eks
