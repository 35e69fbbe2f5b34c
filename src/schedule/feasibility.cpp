#include "schedule/feasibility.hpp"

#include <tuple>

#include "model/text.hpp"

namespace weir::schedule {
namespace {

std::vector<Shape> known_shapes(const GroupPolicy& group, const NodeIndex& nodes) {
  std::vector<Shape> shapes = group.declared;
  for (const auto& seen : nodes.shapes(group.name)) shapes.push_back(seen.shape);
  return shapes;
}

/// How far `shape` falls short: first by model, then by GPUs, CPUs and memory, and at last by being too
/// large.
auto shortfall(const Shape& shape, const Demand& demand) {
  return std::tuple(!gpu_model_matches(demand.gpus.model, shape.gpus.model),
                    std::max(demand.gpus.count - shape.gpus.count, 0),
                    std::max(demand.cpus.value_or(Cpus()) - shape.cpus, Cpus()),
                    std::max(demand.memory.value_or(Bytes()) - shape.memory, Bytes()), shape);
}

std::string nearest_shapes(std::vector<Shape> shapes, const Demand& demand) {
  constexpr std::size_t kShown = 3;
  std::ranges::sort(shapes, {}, [&](const Shape& shape) { return shortfall(shape, demand); });
  shapes.erase(std::ranges::unique(shapes).begin(), shapes.end());
  shapes.resize(std::min(shapes.size(), kShown));
  std::vector<std::string> summaries;
  for (const Shape& shape : shapes) summaries.push_back(summary(shape));
  return join(summaries, "; or ");
}

}  // namespace

bool fits_any(std::span<const Shape> shapes, const Demand& demand) {
  return std::ranges::any_of(shapes, [&](const Shape& shape) { return claim_on(shape, demand).has_value(); });
}

Result<> check_feasible(const Demand& demand, const PoolPolicy& pool, const NodeIndex& nodes) {
  if (demand.is_auxiliary() && pool.auxiliary_places == 0) {
    return fail_at("spec.gpus",
                   "pool {} has no places for jobs without a GPU; ask for one, or use another pool",
                   pool.name);
  }
  std::vector<Shape> all;
  for (const GroupPolicy& group : pool.groups) {
    const std::vector<Shape> shapes = known_shapes(group, nodes);
    if (shapes.empty() || fits_any(shapes, demand)) return {};
    all.insert(all.end(), shapes.begin(), shapes.end());
  }
  return fail(ErrorCode::Invalid, "no node that pool {} has or can rent could give {}; the nearest have {}",
              pool.name, summary(demand), nearest_shapes(std::move(all), demand));
}

Wait why_no_room(const Demand& demand, const PoolPolicy& pool, const NodeIndex& nodes) {
  if (const Result<> feasible = check_feasible(demand, pool, nodes); !feasible) {
    return {.reason = WaitReason::Infeasible, .message = feasible.error().message};
  }
  bool exists = false;
  for (const GroupPolicy& group : pool.groups) {
    for (const auto& [shape, accepting] : nodes.shapes(group.name)) {
      if (!claim_on(shape, demand)) continue;
      exists = true;
      if (accepting == 0) continue;
      return {.reason = WaitReason::Resources,
              .message = fmt::format("no node of pool {} has room now for {}{}", pool.name,
                                     demand.is_auxiliary() ? "another job with " : "", summary(demand))};
    }
  }
  if (exists) {
    return {.reason = WaitReason::NodesUnavailable,
            .message =
                fmt::format("the nodes of pool {} that could run it are drained or unreachable", pool.name)};
  }
  return {.reason = WaitReason::NoNodes,
          .message = fmt::format("no node that could run it has joined pool {} yet", pool.name)};
}

}  // namespace weir::schedule
