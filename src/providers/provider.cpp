#include "providers/provider.hpp"

namespace weir::providers {

Observation perform(Provider& provider, const effect::ToProvider& effect,
                    const std::function<JoinDetails(const LaunchRequest&)>& join_details) {
  using namespace observation;
  return std::visit(
      Overloaded{[&](const effect::FetchOffers& call) -> Observation {
                   return OffersFetched{
                       .group = call.group, .version = call.version, .answer = provider.offers(call.spec)};
                 },
                 [&](const effect::CreateInstance& call) -> Observation {
                   return InstanceCreated{
                       .token = call.request.token,
                       .answer = provider.create(call.request, join_details(call.request))};
                 },
                 [&](const effect::TerminateInstance& call) -> Observation {
                   return InstanceChecked{.instance_id = call.instance_id,
                                          .asked_at = effect.asked_at,
                                          .answer = provider.terminate(call.instance_id)};
                 },
                 [&](const effect::CheckInstance& call) -> Observation {
                   return InstanceChecked{.instance_id = call.instance_id,
                                          .asked_at = effect.asked_at,
                                          .answer = provider.status(call.instance_id)};
                 },
                 [&](const effect::RenewInstance& call) -> Observation {
                   return InstanceRenewed{.instance_id = call.instance_id,
                                          .until = call.until,
                                          .answer = provider.renew(call.instance_id, call.until)};
                 },
                 [&](const effect::ResizeGroup& call) -> Observation {
                   return GroupResized{
                       .group = call.group, .asked_at = effect.asked_at, .answer = provider.resize(call)};
                 },
                 [&](const effect::ListInstances& /*call*/) -> Observation {
                   return InstancesListed{
                       .site = effect.site, .asked_at = effect.asked_at, .answer = provider.list()};
                 }},
      effect.call);
}

}  // namespace weir::providers
