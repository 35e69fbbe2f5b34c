#include "schedule/layout.hpp"

namespace weir::schedule {

std::vector<Layout> layouts_of(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds,
                               Handicaps handicaps) {
  // Rented, the number of nodes, and what the nodes of a gang must have in common.
  using Family = std::tuple<bool, int, std::string_view, std::string_view, std::string_view, int>;
  std::map<Family, Layout> families;
  for (KindId id = 0; id < kinds.size(); ++id) {
    const Kind& kind = kinds[id];
    const auto spread =
        pool.find_group(kind.group) != nullptr ? spread_over(kind.shape, request) : std::nullopt;
    if (!spread) continue;
    const Gpus& gpus = kind.shape.gpus;
    const int nodes = spread->all_nodes();
    const bool is_hindered = devices_of(spread->each.gpus) > gpus.count - kind.handicap.gpus ||
                             (nodes > 1 && kind.handicap.is_apart);
    if (is_hindered && handicaps == Handicaps::Count) continue;
    const std::string_view model = request.is_auxiliary() ? std::string_view() : gpus.model;
    Layout& layout = families[nodes == 1 ? Family(kind.rented, 1, "", "", "", 0)
                                         : Family(kind.rented, nodes, kind.group, kind.shape.zone, model,
                                                  request.total_gpus > 0 ? gpus.count : 0)];
    layout.rented = kind.rented;
    layout.nodes = spread->nodes;
    layout.each.push_back({.kind = id, .claim = spread->each});
    if (spread->rest) layout.rest.push_back({.kind = id, .claim = *spread->rest});
    layout.gpus =
        std::max(layout.gpus, spread->each.gpus.part(spread->nodes, 1) + spread->rest.value_or(Claim{}).gpus);
  }
  std::vector<Layout> layouts;
  layouts.reserve(families.size());
  for (auto& [family, layout] : families) layouts.push_back(std::move(layout));
  return layouts;
}

const Claim* claim_for(std::span<const Option> options, KindId kind) {
  const auto found = std::ranges::lower_bound(options, kind, {}, &Option::kind);
  return found == options.end() || found->kind != kind ? nullptr : &found->claim;
}

std::optional<std::vector<Seat>> find_seats(const Cluster& cluster, const PoolShare& pool,
                                            const Layout& layout, const NodeFilter& allows) {
  Search search{.options = layout.each,
                .fitting = pool.policy.scheduler.fitting,
                .auxiliary_places = pool.policy.auxiliary_places,
                .mix = pool.mix,
                .allows = allows};
  std::set<NodeId> taken;
  if (layout.all_nodes() > 1) {
    if (!has_room(cluster, layout, search.auxiliary_places)) return std::nullopt;
    search.allows = [&](NodeId node) { return !taken.contains(node) && (!allows || allows(node)); };
  }
  std::vector<Seat> seats;
  for (int rank = 0; rank < layout.all_nodes(); ++rank) {
    if (rank == layout.nodes) search.options = layout.rest;
    const auto fit = cluster.index().choose(search);
    if (!fit) return std::nullopt;
    const Host& host = cluster.host(fit->node);
    const GpuAmount level = is_share(fit->claim.gpus) ? fit->level : kWholeGpu;
    seats.push_back({.node = fit->node,
                     .claim = fit->claim,
                     .gpus = host.load().pick(host.devices, host.links, devices_of(fit->claim.gpus), level)});
    taken.insert(fit->node);
  }
  return seats;
}

bool has_room(const Cluster& cluster, const Layout& layout, int auxiliary_places) {
  const auto are_enough = [&](std::span<const Option> options, int missing) {
    for (const Option& option : options)
      missing -= missing > 0 ? cluster.index().count(option, auxiliary_places, missing) : 0;
    return missing == 0;
  };
  // A node that has room for a whole part has room for the rest too.
  return are_enough(layout.each, layout.nodes) &&
         (layout.rest.empty() || are_enough(layout.rest, layout.all_nodes()));
}

Seat seat_beside(const Cluster& cluster, const Host& host, const Load& load, const Claim& claim) {
  const GpuAmount level = is_share(claim.gpus)
                              ? load.room(cluster.shape_of(host), host.devices).tightest_for(claim.gpus)
                              : kWholeGpu;
  return {.node = host.id,
          .claim = claim,
          .gpus = load.pick(host.devices, host.links, devices_of(claim.gpus), level)};
}

}  // namespace weir::schedule
