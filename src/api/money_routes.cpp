#include "api/declarations.hpp"
#include "api/route.hpp"
#include "control/estimates.hpp"
#include "control/lookup.hpp"
#include "control/prices.hpp"
#include "model/gpu_models.hpp"
#include "model/job_status.hpp"

namespace weir::api {
namespace {

struct OfferFilter {
  std::optional<std::string> group;
  std::optional<ProviderKind> provider;
  std::optional<std::string> region;
  std::optional<std::string> type;
  std::optional<Purchase> purchase;
  Gpus gpus;
  std::optional<Money> max_price;

  bool admits(const OfferSpec& offer) const {
    return group.value_or(offer.node_group) == offer.node_group &&
           provider.value_or(offer.provider) == offer.provider &&
           region.value_or(offer.region) == offer.region &&
           offer.instance_type.starts_with(type.value_or("")) &&
           purchase.value_or(offer.purchase) == offer.purchase && offer.gpus.count >= gpus.count &&
           gpu_model_matches(gpus.model, offer.gpus.model) &&
           (!max_price || (offer.price_per_hour && offer.price_per_hour <= max_price));
  }
};

Result<OfferFilter> filter_of(const Call& call) {
  OfferFilter filter;
  filter.group = WEIR_TRY(call.parameter<std::string>("group"));
  filter.provider = WEIR_TRY(call.parameter<ProviderKind>("provider"));
  filter.region = WEIR_TRY(call.parameter<std::string>("region"));
  filter.type = WEIR_TRY(call.parameter<std::string>("type"));
  filter.purchase = WEIR_TRY(call.parameter<Purchase>("purchase"));
  filter.max_price = WEIR_TRY(call.parameter<Money>("maxPrice"));
  if (const auto gpus = call.request.query.find("gpus"))
    filter.gpus = gpus->contains(':') || parse_gpus(*gpus) ? WEIR_TRY(parse_gpus(*gpus))
                                                           : Gpus{.model = std::string(*gpus)};
  return filter;
}

Result<> list_offers(Call& call) {
  const OfferFilter filter = WEIR_TRY(filter_of(call));
  const bool of_all_regions = WEIR_TRY(call.parameter<bool>("all")).value_or(false) || filter.region;
  return call.read([filter, of_all_regions](Call& call, const control::State& state) -> Result<> {
    if (filter.group) WEIR_TRY(control::find_named(state.configuration.groups, *filter.group));
    return call.offload([filter, of_all_regions,
                         offers = control::offers_of_groups(state)](Call& call) mutable {
      std::ranges::move(catalog_offers(of_all_regions), std::back_inserter(offers));
      std::erase_if(offers, [&](const OfferResource& offer) { return !filter.admits(offer.spec); });
      std::ranges::stable_sort(offers, {}, [](const OfferResource& offer) {
        const OfferSpec& spec = offer.spec;
        return std::tuple(spec.node_group.empty(), !spec.price_per_hour, spec.currency != kDefaultCurrency,
                          std::string_view(spec.currency), spec.price_per_hour);
      });
      return call.reply(ListOf<OfferResource>{.items = std::move(offers)});
    });
  });
}

Result<> quote(Call& call) {
  manifest::Value document = WEIR_TRY(call.document());
  control::JobRequest request = WEIR_TRY(read_job(call, Call::kSource, document));
  return call.read([request = std::move(request), document = std::move(document)](
                       Call& call, const control::State& state) mutable -> Result<> {
    Result<control::Tender> tender = control::tender(state, call.actor(), std::move(request));
    if (!tender) return manifest::locate(Call::kSource, document, std::move(tender).error());
    return call.offload([tender = *std::move(tender)](Call& call) mutable {
      return call.reply(control::answer(std::move(tender)));
    });
  });
}

Result<> reply_with_renting(Call& call, const control::State& state) {
  return call.reply(RentingStatus{.stopped = !state.renting.stopped_by.empty(),
                                  .stopped_by = state.renting.stopped_by,
                                  .rented_nodes = static_cast<int>(state.nodes_by_launch_token.size())});
}

template <bool Stopped>
Result<> set_stopped(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    controller.set_stopped(call.actor(), Stopped);
    return reply_with_renting;
  });
}

Result<> refresh(Call& call) {
  return call.write([](Call&, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    controller.refresh_offers();
    return reply_with_renting;
  });
}

}  // namespace

void add_money_routes(Routes& routes) {
  routes.push_back(
      {.method = "GET",
       .path = native("/offers"),
       .gate = Gate::User,
       .summary =
           "Lists the offers of the rented groups, and then the catalog, each with the cheapest first.",
       .parameters = {{"group", "Only this group's."},
                      {"provider", "Only this provider's."},
                      {"region", "Only this region's."},
                      {"type", "Only instance types whose name starts so."},
                      {"purchase", "Only those that are bought so, such as spot."},
                      {"gpus", "A model, a least number, or both, as in h100:8."},
                      {"maxPrice", "At most this much an hour, in the offer's own currency."},
                      {"all", "true lists the catalog for every region, and not for one of each type."}},
       .response = body_type<ListOf<OfferResource>>("OfferList"),
       .handle = list_offers});
  routes.push_back({.method = "POST",
                    .path = native("/quote"),
                    .gate = Gate::User,
                    .summary = "Says when a job would start if it waited, and what renting for it would "
                               "cost. It submits nothing.",
                    .request = body_type<JobResource>("Job"),
                    .response = body_type<Quote>("Quote"),
                    .handle = quote});
  const auto add_switch = [&](std::string_view name, std::string summary, Result<> (*handle)(Call&)) {
    routes.push_back({.method = "POST",
                      .path = native(fmt::format("/cloud/{}", name)),
                      .gate = Gate::Admin,
                      .summary = std::move(summary),
                      .response = body_type<RentingStatus>("RentingStatus"),
                      .is_relief = true,
                      .handle = handle});
  };
  add_switch("stop", "Halts all launches. Nodes that exist run on, and go when they are idle.",
             set_stopped<true>);
  add_switch("resume", "Allows launches again.", set_stopped<false>);
  add_switch("refresh", "Has each cloud asked for its offers and prices now.", refresh);
}

}  // namespace weir::api
