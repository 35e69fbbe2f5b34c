#include "scale/plan.hpp"

#include <numeric>

#include "schedule/node_index.hpp"

namespace weir::scale {
namespace {

struct Choice {
  std::string_view group;
  const Offer* offer;
};

/// A node, coming or yet to be launched, and the jobs that a plan puts on it.
struct Bin {
  std::string_view group;
  Shape shape;
  Claim used;
  /// Exactly one of these is set.
  std::optional<NodeId> node;
  const Offer* offer = nullptr;
  /// How many jobs of each need, by its position.
  std::map<std::size_t, int> jobs;
};

bool lists(const schedule::PoolPolicy& pool, std::string_view group) {
  return std::ranges::count(pool.groups, group, &schedule::GroupPolicy::name) > 0;
}

/// Puts up to `wanted` jobs of `need` beside `used`, and says how many fitted.
int fill(const Shape& shape, Claim& used, const Need& need, int wanted) {
  const auto claim = claim_on(shape, need.demand);
  int placed = 0;
  for (; claim && placed < wanted && has_room(shape, used, *claim, need.pool->auxiliary_places); ++placed)
    used += *claim;
  return placed;
}

/// One way to place the waiting jobs.
class Packing {
 public:
  Packing(std::span<const Need> needs, const ByName<Supply>& supplies)
      : needs_(needs), served_(needs.size()) {
    for (const auto& [group, supply] : supplies) {
      headroom_[group] = supply.headroom;
      for (const ComingNode& node : supply.coming) {
        bins_.push_back({.group = group, .shape = node.shape, .used = node.used, .node = node.id});
      }
    }
  }

  /// `choices` are those of the needs' pool, cheapest first.
  void pack(std::span<const std::size_t> order, std::span<const Choice> choices, const Choice* preferred) {
    const std::size_t first_new = bins_.size();
    for (const std::size_t need : order) {
      use_existing_bins(need);
      if (preferred != nullptr) open_bins(need, *preferred);
      for (const Choice& choice : choices) open_bins(need, choice);
    }
    for (Bin& bin : std::span(bins_).subspan(first_new)) shrink(bin, choices);
  }

  bool is_better_than(const Packing& other) const {
    if (served_ != other.served_) return served_ > other.served_;
    return std::pair(price_per_hour(), bins_.size()) < std::pair(other.price_per_hour(), other.bins_.size());
  }

  Plan to_plan() const {
    Plan plan{.awaited = std::vector<std::map<NodeId, int>>(needs_.size())};
    for (const Bin& bin : bins_) {
      if (!bin.node) {
        plan.launches.push_back({.group = std::string(bin.group), .offer = *bin.offer});
        continue;
      }
      for (const auto& [need, jobs] : bin.jobs) plan.awaited[need][*bin.node] = jobs;
    }
    return plan;
  }

 private:
  int unserved(std::size_t need) const { return needs_[need].jobs - served_[need]; }

  bool put(Bin& bin, std::size_t need) {
    const int placed = fill(bin.shape, bin.used, needs_[need], unserved(need));
    if (placed > 0) bin.jobs[need] += placed;
    served_[need] += placed;
    return placed > 0;
  }

  void use_existing_bins(std::size_t need) {
    std::vector<Bin*> usable;
    for (Bin& bin : bins_) {
      if (lists(*needs_[need].pool, bin.group)) usable.push_back(&bin);
    }
    std::ranges::stable_sort(usable, {},
                             [](const Bin* bin) { return schedule::slack_of(bin->shape, bin->used); });
    for (Bin* bin : usable) put(*bin, need);
  }

  void open_bins(std::size_t need, const Choice& choice) {
    for (int& headroom = headroom_.at(choice.group); headroom > 0; --headroom) {
      Bin bin{.group = choice.group, .shape = choice.offer->type.shape(), .offer = choice.offer};
      if (!put(bin, need)) return;
      bins_.push_back(std::move(bin));
    }
  }

  void shrink(Bin& bin, std::span<const Choice> choices) {
    for (const Choice& choice : choices) {
      if (choice.offer->price_per_hour() >= bin.offer->price_per_hour()) return;
      if (choice.group != bin.group && headroom_.at(choice.group) == 0) continue;
      const Shape shape = choice.offer->type.shape();
      Claim used;
      const auto fits = [&](const auto& jobs) {
        return fill(shape, used, needs_[jobs.first], jobs.second) == jobs.second;
      };
      if (!std::ranges::all_of(bin.jobs, fits)) continue;
      ++headroom_.at(bin.group);
      --headroom_.at(choice.group);
      bin = {.group = choice.group,
             .shape = shape,
             .used = used,
             .offer = choice.offer,
             .jobs = std::move(bin.jobs)};
    }
  }

  Money price_per_hour() const {
    return std::accumulate(bins_.begin(), bins_.end(), Money(), [](Money sum, const Bin& bin) {
      return bin.node ? sum : sum + bin.offer->price_per_hour();
    });
  }

  std::span<const Need> needs_;
  std::vector<int> served_;
  std::vector<Bin> bins_;
  std::map<std::string_view, int> headroom_;
};

std::vector<Choice> choices_of(const schedule::PoolPolicy& pool, const ByName<Supply>& supplies) {
  std::vector<Choice> choices;
  for (const schedule::GroupPolicy& group : pool.groups) {
    const Supply& supply = supplies.at(group.name);
    if (supply.headroom == 0) continue;
    for (const Offer& offer : supply.offers) choices.push_back({.group = group.name, .offer = &offer});
  }
  std::ranges::stable_sort(choices, {}, [](const Choice& choice) { return choice.offer->price_per_hour(); });
  return choices;
}

Packing best_packing(const Packing& start, std::span<const Need> needs,
                     const std::vector<std::size_t>& queue_order, std::span<const Choice> choices) {
  std::vector<std::size_t> largest_first = queue_order;
  std::ranges::stable_sort(largest_first, std::greater(), [&](std::size_t need) {
    const Demand& demand = needs[need].demand;
    return std::tuple(demand.gpus.count, demand.cpus, demand.memory);
  });
  std::vector<const Choice*> preferences{nullptr};
  for (const Choice& choice : choices) preferences.push_back(&choice);

  std::optional<Packing> best;
  for (const auto& order : {queue_order, largest_first}) {
    for (const Choice* preferred : preferences) {
      Packing packing = start;
      packing.pack(order, choices, preferred);
      if (!best || packing.is_better_than(*best)) best = std::move(packing);
    }
  }
  return best.value_or(start);
}

}  // namespace

Plan plan_launches(std::span<const Need> needs, const ByName<Supply>& supplies) {
  std::vector<const schedule::PoolPolicy*> pools;
  std::map<std::string_view, std::vector<std::size_t>> needs_of_pool;
  for (std::size_t need = 0; need < needs.size(); ++need) {
    auto& same_pool = needs_of_pool[needs[need].pool->name];
    if (same_pool.empty()) pools.push_back(needs[need].pool);
    same_pool.push_back(need);
  }
  Packing packing(needs, supplies);
  for (const schedule::PoolPolicy* pool : pools) {
    packing = best_packing(packing, needs, needs_of_pool.at(pool->name), choices_of(*pool, supplies));
  }
  return packing.to_plan();
}

}  // namespace weir::scale
