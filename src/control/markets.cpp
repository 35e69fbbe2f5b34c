#include "control/markets.hpp"

#include <cmath>

#include "control/groups.hpp"
#include "control/nodes.hpp"
#include "control/sweeps.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr Duration kRefreshInterval = 1h;
/// A provider that fails to quote a price for a moment does not make that price unknown.
constexpr Duration kLifeOfQuote = 24h;
constexpr Duration kHalfLife = 24h;
constexpr Duration kWastePerInterruption = 1h;
/// Taken to have passed without an interruption, so that the first does not condemn an offer.
constexpr Duration kBenefitOfDoubt = 1h;
constexpr std::int64_t kOneInterruption = 1000;
/// A reservation that ends sooner than this after a node would be ready is not worth the boot.
constexpr Duration kShortestUse = 5min;

Interruptions decayed(const Interruptions& past, Time now) {
  const double left = std::exp2(-std::chrono::duration<double>(std::max(now - past.as_of, 0ms)) / kHalfLife);
  return {.count = std::llround(static_cast<double>(past.count) * left),
          .node_time = std::chrono::round<Duration>(past.node_time * left),
          .as_of = now};
}

void price(const State& state, const LiveGroup& live, Offer& offer) {
  const auto before = std::ranges::find(live.markets, offer.key(), &Market::key);
  const bool keeps_quote = !offer.quoted && before != live.markets.end() &&
                           before->offer.source == PriceSource::Provider &&
                           before->offer.priced_at > state.now - kLifeOfQuote;
  if (keeps_quote) offer.quoted = before->offer.quoted;
  set_price(offer, keeps_quote ? before->offer.priced_at.value_or(state.now) : state.now);
}

/// A spot node costs what its market does, and not what that did at its launch.
void follow_spot_prices(State& state, const LiveGroup& live) {
  for (const NodeId id : live.nodes) {
    LiveNode& node = state.nodes.at(id);
    Offer& bought = node.stored.launch.value().offer;
    const auto market = std::ranges::find(live.markets, bought.key(), &Market::key);
    if (bought.purchase != Purchase::Spot || !node.stored.instance || market == live.markets.end()) continue;
    const InstanceType& now = market->offer.type;
    if (!now.price_per_hour || now.currency != bought.type.currency || now.price() == bought.type.price())
      continue;
    bought.type.price_per_hour = now.price_per_hour;
    reprice(state, node);
    state.save(node);
  }
}

void cool_down(State& state, LiveGroup& live, const std::string& key, std::string why, Duration first_wait) {
  Calls& refusal = live.refusals[key];
  // Launches that went out together are refused together, and count once.
  if (refusal.next_at > state.now) return;
  refusal.error = std::move(why);
  refusal.next_at = state.now + backoff(++refusal.failures, first_wait, 10min);
}

std::string cool_down_text(const Calls& refusal) {
  return fmt::format("was refused ({}), and is tried again at {}", refusal.error, refusal.next_at);
}

}  // namespace

void tend_markets(State& state, const NodeGroup& group, Alarm& alarm) {
  LiveGroup& live = state.groups.at(group.metadata.name);
  for (const auto& [key, refusal] : live.refusals) alarm.ring_at(refusal.next_at);
  for (const Market& market : live.markets) alarm.ring_at(market.offer.opens_at);
  if (live.has_offers && !is_cloud(group.spec.provider)) return;
  if (group.phase == Phase::Deleting || !alarm.due(live.offer_calls.next_at)) return;
  state.ask(site_of(group.spec),
            effect::FetchOffers{
                .group = group.metadata.name, .version = group.metadata.resource_version, .spec = group.spec},
            live.offer_calls);
  alarm.ring_at(live.offer_calls.next_at);
}

void observe(State& state, const observation::OffersFetched& fetched) {
  const auto found = state.configuration.groups.find(fetched.group);
  if (found == state.configuration.groups.end() || found->second.metadata.resource_version != fetched.version)
    return;
  NodeGroup& group = found->second;
  LiveGroup& live = state.groups.at(fetched.group);
  state.wants_pass = true;
  if (!fetched.answer) {
    if (!live.has_offers || is_cloud(group.spec.provider))
      note_failure(state, live.offer_calls, fetched.answer.error());
    return;
  }
  live.has_offers = true;
  live.offer_calls = {.next_at = state.now + kRefreshInterval};
  std::vector<Offer> offers = *fetched.answer;
  for (Offer& offer : offers) {
    price(state, live, offer);
    watch(state, offer.site);
  }
  set_markets(state, group, std::move(offers));
  follow_spot_prices(state, live);
  if (group.phase < Phase::Active) set_phase(state, group, Phase::Active);
}

void set_markets(State& state, const NodeGroup& group, std::vector<Offer> offers) {
  LiveGroup& live = state.groups.at(group.metadata.name);
  live.markets.clear();
  const auto add = [&](Offer offer, bool is_on_sale) {
    return live.markets.insert(live.markets.end(),
                               {.key = offer.key(),
                                .shape = group.spec.labelled(offer.shape_in(group.metadata.name)),
                                .highest_price = offer.type.price_per_hour,
                                .is_on_sale = is_on_sale,
                                .offer = std::move(offer)});
  };
  for (Offer& offer : offers) add(std::move(offer), true);
  for (const NodeId id : live.nodes) {
    const Offer& bought = state.nodes.at(id).stored.launch.value().offer;
    auto market = std::ranges::find(live.markets, bought.key(), &Market::key);
    if (market == live.markets.end()) market = add(bought, false);
    market->highest_price = std::max(market->highest_price, bought.type.price_per_hour);
  }
  state.admission.are_markets_new = true;
}

void note_refusal(State& state, const Node& node, const ProviderError& error) {
  const LaunchRequest& launch = node.launch.value();
  const auto is_about = [&](const Market& market) {
    const Offer& offer = market.offer;
    if (error.refusal == Refusal::Throttled) return true;
    // A policy can forbid spot, or one type, and allow the rest.
    if (error.refusal == Refusal::Quota || error.refusal == Refusal::Denied)
      return offer.type.name == launch.type().name && offer.purchase == launch.offer.purchase;
    return market.key == launch.offer.key() ||
           std::ranges::count(launch.alternatives, market.key, &Offer::key) > 0;
  };
  LiveGroup& live = state.groups.at(node.group);
  for (const Market& market : live.markets) {
    if (is_about(market))
      cool_down(state, live, market.key, error.text(), error.refusal == Refusal::Throttled ? 2s : 30s);
  }
}

void avoid_zone(State& state, const Node& node) {
  LiveGroup& live = state.groups.at(node.group);
  const std::string& zone = node.launch.value().offer.zone;
  const auto is_elsewhere = [&](const Market& market) {
    return market.is_on_sale && market.offer.zone != zone;
  };
  if (std::ranges::none_of(live.markets, is_elsewhere)) return;
  for (const Market& market : live.markets) {
    if (market.offer.zone == zone)
      cool_down(state, live, market.key, "a node failed to boot in its zone", 10min);
  }
}

void note_lifetime(State& state, const Node& node, Time at) {
  const Offer& offer = node.launch.value().offer;
  if (!is_interruptible(offer.purchase) || !node.instance) return;
  NodeGroup& group = state.configuration.groups.at(node.group);
  auto& interruptions = group.experience.interruptions;
  std::erase_if(interruptions,
                [&](const auto& each) { return each.second.as_of < state.now - 10 * kHalfLife; });
  Interruptions& past = interruptions[offer.key()];
  past = decayed(past, state.now);
  past.node_time += std::min(at - node.created_at, kHalfLife);
  past.count += node.rental.is_reclaimed ? kOneInterruption : 0;
  state.save(group);
}

void note_boot_time(State& state, const Node& node) {
  NodeGroup& group = state.configuration.groups.at(node.group);
  std::optional<Duration>& typical = group.experience.boot_time;
  // A node that booted while the server was away shows only how long that was.
  if (node.created_at < state.started_at) return;
  const Duration took = state.now - node.created_at;
  typical = (3 * typical.value_or(took) + took) / 4;
  state.save(group);
}

Duration boot_time(const NodeGroup& group) {
  return group.experience.boot_time.value_or(group.spec.provider == ProviderKind::Local ? Duration(1s)
                                                                                        : 2min);
}

Duration closing_time(const State& state, std::string_view group) {
  Duration grace{};
  for (const auto& [name, pool] : state.configuration.pools) {
    if (std::ranges::count(pool.spec.node_groups, group) > 0)
      grace = std::max(grace, pool.spec.scheduler.grace_period);
  }
  return grace + 1min;
}

std::optional<Money> price_cap(const NodeGroupSpec& group, Purchase purchase) {
  const auto for_spot = purchase == Purchase::Spot && group.spot ? group.spot->max_price : std::nullopt;
  return for_spot && group.max_price_per_hour ? std::min(for_spot, group.max_price_per_hour)
                                              : std::max(for_spot, group.max_price_per_hour);
}

std::optional<std::string> why_closed(const State& state, const NodeGroup& group) {
  const std::string& name = group.metadata.name;
  if (!state.renting.stopped_by.empty())
    return fmt::format("{} has stopped all launches; `weir cloud resume` allows them again",
                       state.renting.stopped_by);
  if (group.phase == Phase::Suspended)
    return fmt::format("it is suspended; `weir resume --group {}` ends that", name);
  if (group.phase == Phase::Deleting) return "it is being deleted";
  if (!is_paused(state, group)) return std::nullopt;
  const BootFailures& failures = group.boot_failures;
  return fmt::format(
      "paused until {}, since {} nodes in a row failed to boot ({}); `weir resume --group {}` ends the pause",
      failures.paused_until.value_or(state.now), failures.in_a_row, failures.last, name);
}

std::optional<std::string> why_closed(const State& state, const NodeGroup& group, const Market& market) {
  const Offer& offer = market.offer;
  if (!market.is_on_sale) return "is not on sale";
  if (!offer.type.price_per_hour) {
    return fmt::format("has no known price in {}; give its type a {}", offer.type.currency,
                       offer.purchase == Purchase::Spot ? "spotPricePerHour" : "pricePerHour");
  }
  if (const auto cap = price_cap(group.spec, offer.purchase); cap && offer.price_per_hour() > *cap)
    return fmt::format("costs {} {} an hour, and the group allows {}", offer.price_per_hour(),
                       offer.type.currency, *cap);
  if (offer.opens_at > state.now) return fmt::format("begins at {}", offer.opens_at.value_or(state.now));
  if (offer.closes_at && *offer.closes_at < state.now + boot_time(group) +
                                                closing_time(state, group.metadata.name) + kShortestUse)
    return "is over, or nearly";
  const ByName<Calls>& refusals = state.groups.at(group.metadata.name).refusals;
  const auto refusal = refusals.find(market.key);
  if (refusal == refusals.end() || refusal->second.next_at <= state.now) return std::nullopt;
  return cool_down_text(refusal->second);
}

std::vector<const Market*> open_markets(const State& state, const NodeGroup& group) {
  std::vector<const Market*> open;
  if (why_closed(state, group)) return open;
  for (const Market& market : state.groups.at(group.metadata.name).markets) {
    if (!why_closed(state, group, market)) open.push_back(&market);
  }
  return open;
}

Money weighed_price(const State& state, const NodeGroup& group, const Market& market) {
  const Money price = market.offer.price_per_hour();
  // It is paid for already. What is left of its price makes the smaller of two reserved nodes win.
  if (is_reserved(market.offer.purchase)) return price.part(1, 1000);
  const auto known = group.experience.interruptions.find(market.key);
  if (known == group.experience.interruptions.end()) return price;
  const Interruptions past = decayed(known->second, state.now);
  return price + price.part(past.count * kWastePerInterruption.count(),
                            kOneInterruption * (past.node_time + kBenefitOfDoubt).count());
}

std::vector<std::string> cool_downs(const State& state, const NodeGroup& group) {
  // A refusal that is about all offers is told once.
  std::map<std::string, std::vector<std::string>> keys_by_text;
  for (const auto& [key, refusal] : state.groups.at(group.metadata.name).refusals) {
    if (refusal.next_at > state.now) keys_by_text[cool_down_text(refusal)].push_back(key);
  }
  std::vector<std::string> sentences;
  for (const auto& [text, keys] : keys_by_text)
    sentences.push_back(fmt::format("{} {}", join_some(keys), text));
  return sentences;
}

std::vector<std::string> obstacles_to_renting(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  if (!group.spec.is_rented()) return {};
  std::vector<std::string> obstacles = cool_downs(state, group);
  if (const auto closed = why_closed(state, group)) obstacles.insert(obstacles.begin(), *closed);
  if (!live.offer_calls.error.empty()) {
    obstacles.push_back(
        (live.has_offers ? "its offers cannot be refreshed: " : "its provider cannot be used: ") +
        live.offer_calls.error);
  }
  for (const InstanceType& type : group.spec.instance_types) {
    // A type that can be bought in some way is no obstacle, and a cool-down has been told.
    std::optional<std::string> why = fmt::format("{} is not on sale in any of its zones", type.name);
    for (const Market& market : live.markets) {
      if (!why || market.offer.type.name != type.name) continue;
      const auto closed =
          live.refusals.contains(market.key) ? std::nullopt : why_closed(state, group, market);
      why = closed ? std::optional(fmt::format("{} {}", market.key, *closed)) : std::nullopt;
    }
    if (why && live.has_offers) obstacles.push_back(*why);
  }
  return obstacles;
}

}  // namespace weir::control
