#include "server/sites.hpp"

#include "os/clock.hpp"
#include "providers/clouds.hpp"
#include "providers/eks/eks.hpp"
#include "providers/local/local_provider.hpp"

namespace weir::server {
namespace {

constexpr int kCallsAtOnce = 8;

}  // namespace

Sites::Line::Line(std::unique_ptr<providers::Provider> provider)
    : provider(std::move(provider)), callers(kCallsAtOnce) {}

void Sites::perform(effect::ToProvider effect, Done<Observation> done) {
  const Site site = effect.site;
  call(site, [this, effect = std::move(effect), done = std::move(done),
              queued_at = os::uptime()](providers::Provider& provider) mutable {
    // `control` has given up on a call that waited this long for a thread, and has asked again if it
    // still wants to. Its time runs on where the wall clock is set back.
    const Duration waited = std::max(os::now() - effect.asked_at, os::uptime() - queued_at);
    if (waited > kProviderCallTimeout || !options_.check_lead()) return;
    if (const auto* fetch = std::get_if<effect::FetchOffers>(&effect.call)) {
      done(observation::OffersFetched{
          .group = fetch->group, .version = fetch->version, .answer = offers(provider, fetch->spec)});
    } else {
      done(providers::perform(provider, effect, std::bind_front(&Entrance::join_details, &entrance_)));
    }
  });
}

Result<std::string> Sites::agent_program(Architecture architecture) const {
  return entrance_.agent_program(architecture);
}

void Sites::diagnose(const Site& site, NodeGroupSpec group, Done<std::vector<Finding>> done) {
  call(site, [this, group = std::move(group), done = std::move(done)](providers::Provider& provider) mutable {
    std::vector<Finding> findings = entrance_.inspect(group);
    std::ranges::move(provider.diagnose(group), std::back_inserter(findings));
    done(std::move(findings));
  });
}

void Sites::list(const Site& site, Done<Answer<std::vector<Instance>>> done) {
  call(site, [done = std::move(done)](providers::Provider& provider) mutable { done(provider.list()); });
}

void Sites::call(const Site& site, std::move_only_function<void(providers::Provider&)> task) {
  const std::scoped_lock guard(mutex_);
  auto line = lines_.find(site);
  if (line == lines_.end()) line = lines_.try_emplace(site, provider_for(site)).first;
  line->second.callers.post([this, &provider = *line->second.provider, task = std::move(task)]() mutable {
    if (!is_closing_) task(provider);
  });
}

std::unique_ptr<providers::Provider> Sites::provider_for(const Site& site) const {
  if (is_cloud(site.provider)) return providers::cloud_provider(site, options_.installation);
  if (site.provider == ProviderKind::Eks) return providers::eks::connect(site, options_.installation);
  return providers::local_provider(
      {.state_dir = options_.state_dir, .program = entrance_.own_agent_program(), .prunes = true});
}

/// A group whose nodes could never join gets no offers, and so buys nothing.
Answer<std::vector<Offer>> Sites::offers(providers::Provider& provider, const NodeGroupSpec& group) const {
  for (Finding& finding : entrance_.inspect(group)) {
    if (!finding.ok)
      return std::unexpected(
          ProviderError{.refusal = Refusal::BadConfiguration, .message = std::move(finding.message)});
  }
  std::vector<Offer> offers = WEIR_TRY(provider.offers(group));
  for (Offer& offer : offers) entrance_.stamp(offer, group);
  return offers;
}

}  // namespace weir::server
