#include "control/prices.hpp"

#include "control/markets.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// The highest price that the group's provider has given for the same thing, in any zone of the region.
std::optional<Cost> highest_quote(const State& state, const std::string& group, const Offer& offer) {
  std::optional<Cost> highest;
  const auto live = state.groups.find(group);
  if (live == state.groups.end()) return highest;
  for (const Market& market : live->second.markets) {
    const Offer& known = market.offer;
    const bool is_same = known.type.name == offer.type.name && known.purchase == offer.purchase &&
                         known.region() == offer.region();
    if (is_same && known.quoted && (!highest || known.quoted->amount > highest->amount))
      highest = known.quoted;
  }
  return highest;
}

WorstCase worst_case_of(const State& state, const std::string& name, const NodeGroupSpec& spec) {
  std::optional<Offer> dearest;
  std::vector<std::string> unknown;
  for (Offer& offer : declared_offers(spec)) {
    offer.quoted = highest_quote(state, name, offer);
    set_price(offer, state.now);
    const std::optional<Money> cap = price_cap(spec, offer.purchase);
    std::optional<Money>& price = offer.type.price_per_hour;
    // A price that is not known, or that moves, may come up to the cap.
    if (cap && (!price || (offer.purchase == Purchase::Spot && offer.source != PriceSource::Manifest)))
      price = cap;
    if (!price) unknown.push_back(offer.key());
    if (price && *price <= cap.value_or(*price) && (!dearest || price > dearest->type.price_per_hour))
      dearest = offer;
  }
  WorstCase worst;
  std::vector<std::string> notes;
  if (dearest) {
    const int nodes = spec.max_nodes.value_or(0);
    worst.cost_per_hour = {.amount = dearest->price_per_hour().part(nodes, 1),
                           .currency = dearest->type.currency};
    notes.push_back(
        fmt::format("{} of {} at {}", counted(nodes, "node"), dearest->key(), dearest->price_per_hour()));
  }
  if (!unknown.empty()) notes.push_back("no price is known yet for " + join_some(unknown));
  worst.note = notes.empty() ? "every offer costs more than the group allows" : join(notes, "; ");
  return worst;
}

}  // namespace

std::vector<OfferResource> offers_of_groups(const State& state) {
  std::vector<OfferResource> offers;
  for (const auto& [name, group] : state.configuration.groups) {
    const std::optional<std::string> group_closed = why_closed(state, group);
    for (const Market& market : state.groups.at(name).markets) {
      if (!market.is_on_sale) continue;
      OfferStatus& status = offers.emplace_back(present(market.offer, name)).status;
      const std::optional<std::string> closed = why_closed(state, group, market);
      status.available = !closed && !group_closed;
      status.message = closed ? "it " + *closed : group_closed.value_or("");
      if (market.offer.type.price_per_hour)
        status.weighed_price_per_hour = weighed_price(state, group, market);
    }
  }
  return offers;
}

WorstCase worst_case(const State& state, const Declared<NodeGroupSpec>& group) {
  const std::string& name = group.metadata.name;
  WorstCase worst = worst_case_of(state, name, group.spec);
  if (const auto now = state.configuration.groups.find(name); now != state.configuration.groups.end())
    worst.cost_per_hour_before = worst_case_of(state, name, now->second.spec).cost_per_hour;
  return worst;
}

}  // namespace weir::control
