#include "providers/clouds.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "providers/alibaba/alibaba.hpp"
#include "providers/aws/aws.hpp"
#include "providers/cloud/diagnosis.hpp"
#include "providers/gcp/gcp.hpp"

namespace weir::providers {
namespace {

constexpr Duration kPatienceForRehearsal = 5s;
constexpr Duration kPatienceForPrices = 12s;

class CloudProvider final : public Provider {
 public:
  CloudProvider(std::unique_ptr<Cloud> cloud, std::string installation, Duration patience)
      : cloud_(std::move(cloud)), installation_(std::move(installation)), patience_(patience) {}

  std::vector<Finding> diagnose(const NodeGroupSpec& group) override {
    std::vector<Finding> findings = examine(group, deadline());
    for (Finding& each : findings) each.message = presentable(each.message);
    return findings;
  }

  Answer<std::vector<Offer>> offers(const NodeGroupSpec& group) override {
    return answer(priced_offers(group, deadline()));
  }

  Answer<Instance> create(const LaunchRequest& request, const JoinDetails& join) override {
    Outcome<Instance> bought = cloud_->create(request, join.user_data, deadline());
    if (!bought)
      bought = Failed(without_secrets(bought.error(), {auth::to_base64(join.user_data), join.join_token}));
    return answer(std::move(bought));
  }

  Answer<std::optional<Instance>> terminate(const std::string& instance_id) override {
    return answer(terminate_if_ours(instance_id, deadline()));
  }

  Answer<std::optional<Instance>> status(const std::string& instance_id) override {
    return answer(cloud_->find(instance_id, deadline()));
  }

  Answer<> renew(const std::string& instance_id, Time until) override {
    return answer(renew_if_ours(instance_id, until, deadline()));
  }

  Answer<std::vector<Instance>> list() override { return answer(cloud_->list(deadline())); }

 private:
  Deadline deadline() const { return Deadline::after(patience_); }

  Outcome<std::vector<Offer>> unpriced_offers(const NodeGroupSpec& group, Deadline deadline) {
    const Identity identity = WEIR_TRY(cloud_->identity(deadline));
    std::vector<Offer> offers = WEIR_TRY(cloud_->offers(group, deadline));
    if (offers.empty()) {
      return refused(
          Refusal::BadConfiguration,
          "none of the group's instance types can be bought in its zones, in the ways that it lists");
    }
    for (Offer& offer : offers) {
      offer.site = site_of(group);
      offer.site.account = identity.account;
    }
    return offers;
  }

  Outcome<std::vector<Offer>> priced_offers(const NodeGroupSpec& group, Deadline deadline) {
    std::vector<Offer> offers = WEIR_TRY(unpriced_offers(group, deadline));
    if (const auto launches = rehearsals(group, offers, installation_); !launches.empty())
      WEIR_TRY(
          only_if_misconfigured(cloud_->rehearse(launches.front(), deadline.share(kPatienceForRehearsal))));
    // The manifest or the catalog may have the prices that are missing. `diagnose` tells why they are.
    std::ignore = cloud_->quote(group, offers, deadline.share(kPatienceForPrices));
    return offers;
  }

  Outcome<std::optional<Instance>> terminate_if_ours(const std::string& id, Deadline deadline) {
    std::optional<Instance> instance = WEIR_TRY(cloud_->find(id, deadline));
    if (!instance || instance->state >= InstanceState::Terminating) return instance;
    return WEIR_TRY(cloud_->terminate(*std::move(instance), deadline));
  }

  Outcome<> renew_if_ours(const std::string& id, Time until, Deadline deadline) {
    const std::optional<Instance> instance = WEIR_TRY(cloud_->find(id, deadline));
    if (!instance) return refused(Refusal::BadConfiguration, "this installation has no instance {}", id);
    return cloud_->renew(*instance, until, deadline);
  }

  std::vector<Finding> examine(const NodeGroupSpec& group, Deadline deadline) {
    std::vector<Finding> findings;
    const auto report = [&](std::string check, const auto& outcome, const auto& describe) {
      findings.push_back({.check = std::move(check),
                          .ok = outcome.has_value(),
                          .message = outcome ? describe(*outcome) : outcome.error().text()});
    };
    report("credentials", cloud_->identity(deadline), [](const Identity& identity) { return identity.name; });
    if (!findings.back().ok) return findings;

    Trial trial{.group = group};
    const auto instances = cloud_->list(deadline);
    report("listing", instances, [](const auto& all) { return counted(std::ssize(all), "instance"); });
    for (const Instance& instance : instances.value_or(std::vector<Instance>())) {
      if (instance.state == InstanceState::Running) trial.instance = instance;
    }
    auto offers = unpriced_offers(group, deadline);
    report("offers", offers, [](const auto& all) { return counted(std::ssize(all), "offer"); });
    if (offers) trial.launches = rehearsals(group, *offers, installation_);
    std::ranges::move(cloud_->try_rights(trial, deadline), std::back_inserter(findings));
    if (offers) findings.push_back(examine_prices(group, *offers, deadline));
    return findings;
  }

  /// Never a failure: a group does well enough with the prices of its manifest or of the catalog.
  Finding examine_prices(const NodeGroupSpec& group, std::span<Offer> offers, Deadline deadline) {
    const Outcome<> quoted = cloud_->quote(group, offers, deadline.share(kPatienceForPrices));
    const auto priced =
        std::ranges::count_if(offers, [](const Offer& offer) { return offer.quoted.has_value(); });
    return {.check = "prices",
            .ok = true,
            .message = fmt::format("the provider gives {} of {}{}", priced, offers.size(),
                                   quoted ? "" : "; " + quoted.error().text())};
  }

  std::unique_ptr<Cloud> cloud_;
  std::string installation_;
  Duration patience_;
};

std::unique_ptr<Cloud> cloud_at(const Site& site, const std::string& installation) {
  ensure(is_cloud(site.provider), "the site is a cloud's");
  if (site.provider == ProviderKind::Aws) return aws::connect(site, installation);
  if (site.provider == ProviderKind::Gcp) return gcp::connect(site, installation);
  return alibaba::connect(site, installation);
}

}  // namespace

std::unique_ptr<Provider> cloud_provider(const Site& site, const std::string& installation,
                                         Duration patience) {
  return std::make_unique<CloudProvider>(cloud_at(site, installation), installation, patience);
}

}  // namespace weir::providers
