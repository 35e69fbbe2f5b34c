#include "providers/clouds.hpp"

namespace weir::providers {
namespace {

class Unbuilt final : public Provider {
 public:
  std::vector<Finding> diagnose(const NodeGroupSpec& /*group*/) override { return {}; }
  Answer<std::vector<Offer>> offers(const NodeGroupSpec& /*group*/) override { return refusal(); }
  Answer<Instance> create(const LaunchRequest& /*request*/, const JoinDetails& /*join*/) override {
    return refusal();
  }
  Answer<std::optional<Instance>> terminate(const std::string& /*instance_id*/) override { return refusal(); }
  Answer<std::optional<Instance>> status(const std::string& /*instance_id*/) override { return refusal(); }
  Answer<std::vector<Instance>> list() override { return refusal(); }

 private:
  static std::unexpected<ProviderError> refusal() {
    return std::unexpected(
        ProviderError{.refusal = Refusal::BadConfiguration, .message = "this build lacks the provider"});
  }
};

}  // namespace

std::unique_ptr<Provider> cloud_provider(const Site& /*site*/, const std::string& /*installation*/) {
  return std::make_unique<Unbuilt>();
}

}  // namespace weir::providers
