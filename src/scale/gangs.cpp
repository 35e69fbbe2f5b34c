#include "scale/gangs.hpp"

#include "schedule/feasibility.hpp"

namespace weir::scale {
namespace {

/// Those of `nodes` that could be among the gang's, beside new ones of `shape`.
std::vector<NodeId> usable(const std::vector<const OpenNode*>& nodes, const Request& request,
                           const Shape& shape, const schedule::PoolPolicy& pool) {
  std::vector<NodeId> found;
  std::optional<NodeId> for_the_rest;
  for (const OpenNode* node : nodes) {
    const auto spread =
        can_join(request, node->shape, shape) ? spread_over(node->shape, request) : std::nullopt;
    if (!spread) continue;
    if (node->room.holds(spread->each, pool.auxiliary_places)) {
      found.push_back(node->id);
    } else if (spread->rest && !for_the_rest && node->room.holds(*spread->rest, pool.auxiliary_places)) {
      for_the_rest = node->id;
    }
  }
  if (for_the_rest) found.insert(found.begin(), *for_the_rest);
  return found;
}

}  // namespace

bool can_join(const Request& request, const Shape& shape, const Shape& target) {
  const auto spread = spread_over(shape, request);
  if (!spread || spread->all_nodes() == 1) return spread.has_value();
  return shape.zone == target.zone && (request.is_auxiliary() || shape.gpus.model == target.gpus.model) &&
         (request.total_gpus == 0 || shape.gpus.count == target.gpus.count);
}

bool is_gang(const Request& request, const schedule::PoolPolicy& pool) {
  const auto has_one_node_for_it = [&](const schedule::GroupPolicy& group) {
    return group.rented && schedule::fits_any(group.declared, request, 1);
  };
  return request.nodes > 1 ||
         (request.total_gpus > 0 && std::ranges::none_of(pool.groups, has_one_node_for_it));
}

std::optional<GangPlan> plan_gang(const Request& request, const schedule::PoolPolicy& pool,
                                  const ByName<Supply>& supplies,
                                  const ByName<std::vector<OpenNode>>& ready) {
  std::optional<GangPlan> best;
  std::pair<Money, int> least;
  for (const schedule::GroupPolicy& group : pool.groups) {
    if (!group.rented) continue;
    const Supply& supply = supplies.at(group.name);
    std::vector<const OpenNode*> nodes;
    for (const auto* list : {&ready.at(group.name), &supply.coming}) {
      for (const OpenNode& node : *list) nodes.push_back(&node);
    }
    const auto consider = [&](const Shape& shape, const Offer* offer) {
      const auto spread = spread_over(shape, request);
      if (!spread) return;
      GangPlan plan{.nodes = usable(nodes, request, shape, pool)};
      plan.nodes.resize(std::min<std::size_t>(plan.nodes.size(), spread->all_nodes()));
      const int missing = spread->all_nodes() - static_cast<int>(plan.nodes.size());
      if (missing > (offer == nullptr ? 0 : supply.headroom)) return;
      if (offer != nullptr) plan.launches.assign(missing, {.group = group.name, .offer = *offer});
      const std::pair cost(offer == nullptr ? Money() : supply.weighed_price(*offer).part(missing, 1),
                           missing);
      if (best && cost >= least) return;
      best = std::move(plan);
      least = cost;
    };
    // Nodes that are on their way count even if no more of them can be had.
    std::set<Shape> shapes;
    for (const OpenNode* node : nodes) shapes.insert(node->shape);
    for (const Shape& shape : shapes) consider(shape, nullptr);
    for (const Offer& offer : supply.offers) consider(supply.shape_of(offer), &offer);
  }
  return best;
}

}  // namespace weir::scale
