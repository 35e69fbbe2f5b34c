#include "control/rentals.hpp"

#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/markets.hpp"
#include "control/policies.hpp"
#include "model/paths.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// A job that runs again may have a checkpoint, so for it a little of its maxCost is enough.
bool is_within_max_cost(const JobSpec& spec, const Rentable& rentable, Money spent) {
  const Duration length = spec.limit().value_or(kSlice);
  return !spec.max_cost || (cost_of(rentable.share_per_hour, length) <= *spec.max_cost &&
                            cost_of(rentable.share_per_hour, length / 10) <= *spec.max_cost - spent);
}

Bar bar_on(const State& state, const JobSpec& spec, const Rentable& rentable, Money spent) {
  const Offer& offer = rentable.market->offer;
  const Budget* budget = budget_of(state, spec.workspace);
  if (!can_files_follow(spec, rentable.group->spec)) return Bar::Files;
  if (budget != nullptr && budget->currency != offer.type.currency) return Bar::Currency;
  if (!is_within_max_cost(spec, rentable, spent)) return Bar::MaxCost;
  if (spec.preemptible || !offer.closes_at) return Bar::None;
  const Time ends_at = state.now + boot_time(*rentable.group) + horizon_of(state, spec);
  return spec.limit() && ends_at < *offer.closes_at ? Bar::None : Bar::Interruption;
}

}  // namespace

Duration grace_of(const State& state, const JobSpec& spec) {
  return std::min(spec.grace.value_or(Duration::max()),
                  state.configuration.pools.at(spec.pool).spec.scheduler.grace_period);
}

Duration horizon_of(const State& state, const JobSpec& spec) {
  return spec.limit().value_or(kSlice) + grace_of(state, spec);
}

std::vector<Rentable> rentables_for(const State& state, const JobSpec& spec, Money spent) {
  const Request request = spec.request();
  std::vector<Rentable> rentables;
  for (const std::string& name : state.configuration.pools.at(spec.pool).spec.node_groups) {
    const NodeGroup& group = state.configuration.groups.at(name);
    for (const Market& market : state.groups.at(name).markets) {
      const auto spread = spread_over(market.shape, request);
      if (!spread || !market.highest_price || spread->all_nodes() > group.spec.max_nodes) continue;
      const Money price = *market.highest_price;
      const Money all = price.part(spread->all_nodes(), 1);
      // Both parts have the time to wind down: the job may start elsewhere, and leave its new nodes unused.
      Rentable& rentable = rentables.emplace_back(
          Rentable{.group = &group,
                   .market = &market,
                   .nodes = spread->all_nodes(),
                   .share_per_hour = share_of(price, market.shape, spread->each).part(spread->nodes, 1) +
                                     share_of(price, market.shape, spread->rest.value_or(Claim{})),
                   .work = cost_of(all, horizon_of(state, spec) + wind_down_time(group)),
                   .overhead = cost_beyond_jobs(group, all)});
      rentable.bar = bar_on(state, spec, rentable, spent);
    }
  }
  // A job that must not be preempted takes the risk of an interruption only if there is no other way to rent.
  const auto is_risky = [](const Rentable& each) { return is_interruptible(each.market->offer.purchase); };
  const auto is_another_way = [&](const Rentable& each) {
    const std::optional<Money> cap = price_cap(each.group->spec, each.market->offer.purchase);
    return !is_risky(each) && each.bar != Bar::Files && (!cap || each.market->highest_price <= cap);
  };
  if (!spec.preemptible && std::ranges::any_of(rentables, is_another_way)) {
    for (Rentable& each : rentables) each.bar = is_risky(each) ? Bar::Interruption : each.bar;
  }
  std::ranges::stable_sort(rentables, {}, &Rentable::total);
  return rentables;
}

bool can_files_follow(const JobSpec& spec, const NodeGroupSpec& group) {
  const auto is_shared = [&](const std::string& path) { return is_under(spec.directory, path); };
  // A job with an upload has no directory.
  return !is_cloud(group.provider) || spec.directory.empty() || !spec.image.empty() ||
         std::ranges::any_of(group.shared_paths, is_shared);
}

bool is_open(const State& state, const Rentable& rentable) {
  const NodeGroup& group = *rentable.group;
  return headroom(state, group) >= rentable.nodes && !why_closed(state, group) &&
         !why_closed(state, group, *rentable.market);
}

bool is_worth_reserving(const State& state, const Rentable& rentable) {
  const NodeGroup& group = *rentable.group;
  const auto is_of_its_market = [&](NodeId id) {
    const LiveNode& node = state.nodes.at(id);
    return !node.retiring && !node.stored.released_because &&
           node.stored.launch.value().offer.key() == rentable.market->key;
  };
  if (rentable.bar != Bar::None) return false;
  return (!why_closed(state, group) && !why_closed(state, group, *rentable.market)) ||
         std::ranges::any_of(state.groups.at(group.metadata.name).nodes, is_of_its_market);
}

std::string why_nothing_to_rent(const State& state, const JobSpec& spec,
                                std::span<const Rentable> rentables) {
  std::vector<std::string> obstacles;
  bool has_rented_group = false;
  bool has_all_offers = true;
  for (const std::string& name : state.configuration.pools.at(spec.pool).spec.node_groups) {
    const NodeGroup& group = state.configuration.groups.at(name);
    if (!group.spec.is_rented()) continue;
    has_rented_group = true;
    has_all_offers &= state.groups.at(name).has_offers;
    for (const std::string& obstacle : obstacles_to_renting(state, group))
      obstacles.push_back(fmt::format("the group {}: {}", name, obstacle));
    const auto lacks_headroom = [&](const Rentable& each) {
      return each.group == &group && each.nodes > headroom(state, group);
    };
    if (std::ranges::any_of(rentables, lacks_headroom))
      obstacles.push_back(fmt::format("the group {} is at or near its maxNodes", name));
  }
  if (!has_rented_group) return fmt::format("pool {} rents no nodes", spec.pool);
  if (!obstacles.empty()) return join(obstacles, "; ");
  return has_all_offers ? fmt::format("pool {} rents no node that could run it", spec.pool)
                        : "the offers are being fetched";
}

std::optional<Wait> why_none_allowed(const State& state, const JobSpec& spec,
                                     std::span<const Rentable> rentables) {
  if (rentables.empty() || std::ranges::count(rentables, Bar::None, &Rentable::bar) > 0) return std::nullopt;
  const Rentable& nearest = *std::ranges::min_element(
      rentables, {}, [](const Rentable& each) { return std::pair(each.bar, each.share_per_hour); });
  const std::string& currency = nearest.market->offer.type.currency;
  if (nearest.bar == Bar::Files) {
    return Wait{
        .reason = WaitReason::Files,
        .message = fmt::format("its directory {} is not under the sharedPaths of the group {}, so a cloud's "
                               "node would lack its files; submit it with --upload or --image, or with "
                               "--directory '~' if it needs none",
                               in_quotes(spec.directory), nearest.group->metadata.name)};
  }
  if (nearest.bar == Bar::Currency) {
    return Wait{
        .reason = WaitReason::Budget,
        .message = fmt::format("pool {} rents in {}, and the budget of workspace {} is in {}", spec.pool,
                               currency, spec.workspace, budget_of(state, spec.workspace)->currency)};
  }
  if (nearest.bar == Bar::Interruption) {
    return Wait{
        .reason = WaitReason::CannotRent,
        .message =
            "it is not preemptible, and has no time limit that ends before the pool's reservations do"};
  }
  const Money most = spec.max_cost.value_or(Money());
  const Money cost = cost_of(nearest.share_per_hour, spec.limit().value_or(kSlice));
  const std::string why =
      cost <= most ? fmt::format("earlier attempts have used nearly all of its maxCost of {}", most)
                   : fmt::format("renting would cost it at least {} {}, and its maxCost is {}",
                                 in_cents({.amount = cost, .currency = currency}),
                                 spec.limit() ? "up to its time limit"
                                              : "for the first hour, since it has no time limit",
                                 most);
  return Wait{.reason = WaitReason::MaxCost, .message = why + "; `weir update ID --max-cost` raises that"};
}

}  // namespace weir::control
