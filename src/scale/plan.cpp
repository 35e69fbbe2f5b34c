#include "scale/plan.hpp"

#include <tuple>

#include "scale/packing.hpp"

namespace weir::scale {
namespace {

struct PoolNeeds {
  std::vector<std::size_t> in_queue_order;
  std::vector<std::size_t> largest_first;
  /// Cheapest first.
  std::vector<Choice> choices;
};

/// One way to seat jobs.
struct Way {
  std::vector<std::size_t> PoolNeeds::* order;
  Seating seating;
};
constexpr std::array kWays{
    Way{&PoolNeeds::in_queue_order, Seating::FirstFit}, Way{&PoolNeeds::largest_first, Seating::FirstFit},
    Way{&PoolNeeds::in_queue_order, Seating::BestFit}, Way{&PoolNeeds::largest_first, Seating::BestFit}};

std::vector<Choice> choices_of(const schedule::PoolPolicy& pool, const ByName<Supply>& supplies) {
  std::vector<Choice> choices;
  for (const schedule::GroupPolicy& group : pool.groups) {
    const Supply& supply = supplies.at(group.name);
    if (supply.headroom <= 0) continue;
    for (const Offer& offer : supply.offers)
      choices.push_back({.group = group.name,
                         .offer = &offer,
                         .shape = supply.shape_of(offer),
                         .price = supply.weighed_price(offer)});
  }
  std::ranges::stable_sort(choices, {}, &Choice::price);
  return choices;
}

/// Most offers differ from a cheaper one only in zone or purchase, and matter only if a job may not use that.
void drop_dominated(PoolNeeds& pool, std::span<const Need> needs) {
  std::vector<Choice> kept;
  for (Choice& choice : pool.choices) {
    const auto dominates = [&](const Choice& cheaper) {
      const auto needs_the_dearer = [&](std::size_t need) {
        const std::optional<Reach>& reach = needs[need].demand.reach;
        return reach && reach->covers(choice.shape) && !reach->covers(cheaper.shape);
      };
      return cheaper.group == choice.group && cheaper.offer->type.shape() == choice.offer->type.shape() &&
             std::ranges::none_of(pool.in_queue_order, needs_the_dearer);
    };
    if (std::ranges::none_of(kept, dominates)) kept.push_back(std::move(choice));
  }
  pool.choices = std::move(kept);
}

/// In the order of each pool's first need.
std::vector<PoolNeeds> by_pool(std::span<const Need> needs, const ByName<Supply>& supplies) {
  std::vector<PoolNeeds> pools;
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t need = 0; need < needs.size(); ++need) {
    const auto [position, is_new] = positions.emplace(needs[need].pool->name, pools.size());
    if (is_new) pools.push_back({.choices = choices_of(*needs[need].pool, supplies)});
    pools[position->second].in_queue_order.push_back(need);
  }
  for (PoolNeeds& pool : pools) {
    drop_dominated(pool, needs);
    pool.largest_first = pool.in_queue_order;
    std::ranges::stable_sort(pool.largest_first, std::greater(), [&](std::size_t need) {
      const Demand& demand = needs[need].demand;
      return std::tuple(demand.gpus.count, demand.cpus, demand.memory);
    });
  }
  return pools;
}

void keep_better(Packing& best, Packing other) {
  if (other.is_better_than(best)) best = std::move(other);
}

/// The best seating on the nodes of `nodes`, found without knowing what each was meant for.
Packing judged(const Packing& nodes, std::span<const PoolNeeds> pools) {
  const auto seated = [&](const Way& way) {
    Packing packing = nodes.emptied();
    for (const PoolNeeds& pool : pools) {
      for (const std::size_t need : pool.*way.order) packing.seat(need, way.seating);
    }
    packing.drop_unused_launches();
    return packing;
  };
  Packing best = seated(kWays.front());
  for (const Way& way : std::span(kWays).subspan(1)) keep_better(best, seated(way));
  return best;
}

Packing draft_for_pool(const Packing& start, const PoolNeeds& pool, const Way& way) {
  const auto preferring = [&](const Choice* preferred) {
    Packing packing = start;
    for (const std::size_t need : pool.*way.order) {
      packing.seat(need, way.seating);
      if (preferred != nullptr) packing.launch(need, *preferred);
      for (const Choice& choice : pool.choices) packing.launch(need, choice);
    }
    packing.economise(start.nodes(), pool.choices);
    return packing;
  };
  Packing best = preferring(nullptr);
  for (const Choice& choice : pool.choices) keep_better(best, preferring(&choice));
  return best;
}

/// `current`, or the best that adding nodes to it gives.
Packing improved(const Packing& current, std::span<const PoolNeeds> pools) {
  Packing best = current;
  for (const Way& way : kWays) {
    Packing draft = current.emptied();
    for (const PoolNeeds& pool : pools) draft = draft_for_pool(draft, pool, way);
    if (draft.nodes() > current.nodes()) keep_better(best, judged(draft, pools));
  }
  return best;
}

}  // namespace

Plan plan_launches(std::span<const Need> needs, const ByName<Supply>& supplies) {
  const std::vector<PoolNeeds> pools = by_pool(needs, supplies);
  Packing best = judged(Packing(needs, supplies), pools);
  while (!best.serves_all()) {
    Packing next = improved(best, pools);
    if (!next.is_better_than(best)) break;
    best = std::move(next);
  }
  return best.to_plan();
}

}  // namespace weir::scale
