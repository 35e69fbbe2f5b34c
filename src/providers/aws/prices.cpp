#include "providers/aws/prices.hpp"

#include <set>

#include "model/text.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers::aws {
namespace {

constexpr Duration kListPricesLast = 24h;

std::string currency_at(const Site& site) {
  return is_in_china(site) ? "CNY" : "USD";
}

std::string product_query(const Site& site, const std::string& type) {
  const Labels terms{{"instanceType", type},       {"regionCode", site.region}, {"operatingSystem", "Linux"},
                     {"tenancy", "Shared"},        {"preInstalledSw", "NA"},    {"capacitystatus", "Used"},
                     {"operation", "RunInstances"}};
  std::vector<std::string> filters;
  for (const auto& [field, value] : terms)
    filters.push_back(fmt::format(R"({{"Type":"TERM_MATCH","Field":"{}","Value":"{}"}})", field, value));
  return fmt::format(R"({{"ServiceCode":"AmazonEC2","Filters":[{}]}})", join(filters, ","));
}

/// Nothing unless the products agree on one price.
Outcome<std::optional<Cost>> list_price(Api& api, const std::string& type, Deadline deadline) {
  const std::string currency = currency_at(api.site());
  const Document reply = WEIR_TRY(api.products(product_query(api.site(), type), deadline));
  std::set<Money> prices;
  for (const Document& product : reply["PriceList"].children()) {
    for (const Document& term : Document::from_json(product.text())["terms"]["OnDemand"].children()) {
      for (const Document& dimension : term["priceDimensions"].children()) {
        const std::optional<Money> price = dimension["pricePerUnit"][currency].price();
        if (price && dimension["unit"].text() == "Hrs") prices.insert(*price);
      }
    }
  }
  if (prices.size() != 1) return std::nullopt;
  return Cost{.amount = *prices.begin(), .currency = currency};
}

Outcome<> quote_spot(Api& api, std::span<Offer> offers, Deadline deadline) {
  std::set<std::string> types;
  for (const Offer& offer : offers) {
    if (offer.purchase == Purchase::Spot) types.insert(offer.type.name);
  }
  if (types.empty()) return {};
  Action action{"DescribeSpotPriceHistory",
                {{"ProductDescription.1", "Linux/UNIX"}, {"StartTime", timestamp(os::now())}}};
  put_list(action.parameters, "InstanceType", {types.begin(), types.end()});
  auto history = WEIR_TRY(api.describe(action, "spotPriceHistorySet", deadline));
  std::ranges::stable_sort(history, {}, [](const Document& change) { return change["timestamp"].time(); });

  std::map<std::pair<std::string, std::string>, std::optional<Money>> latest;
  for (const Document& change : history)
    latest[{change["instanceType"].text(), change["availabilityZone"].text()}] = change["spotPrice"].price();
  for (Offer& offer : offers) {
    const std::optional<Money> price = latest[{offer.type.name, offer.zone}];
    if (price && offer.purchase == Purchase::Spot)
      offer.quoted = Cost{.amount = *price, .currency = currency_at(api.site())};
  }
  return {};
}

}  // namespace

Outcome<> Prices::quote(Api& api, std::span<Offer> offers, Deadline deadline) {
  const Outcome<> spot = quote_spot(api, offers, deadline.share(deadline.left()));
  const Outcome<> on_demand = quote_on_demand(api, offers, deadline);
  return spot ? on_demand : spot;
}

Prices::Listed Prices::remembered(const std::string& type) {
  const std::scoped_lock lock(mutex_);
  return listed_[type];
}

Outcome<> Prices::quote_on_demand(Api& api, std::span<Offer> offers, Deadline deadline) {
  Outcome<> outcome;
  for (Offer& offer : offers) {
    if (offer.purchase == Purchase::Spot) continue;
    const std::string& type = offer.type.name;
    if (outcome && remembered(type).stale_at <= os::now()) {
      const auto price = list_price(api, type, deadline);
      if (!price) outcome = Failed(price.error());
      const std::scoped_lock lock(mutex_);
      if (price) listed_[type] = {.price = *price, .stale_at = os::now() + kListPricesLast};
    }
    if (const Listed listed = remembered(type); os::now() < listed.stale_at) offer.quoted = listed.price;
  }
  return outcome;
}

}  // namespace weir::providers::aws
