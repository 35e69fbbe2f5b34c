#include "schedule/feasibility.hpp"

#include <limits>
#include <tuple>

#include "model/gpu_models.hpp"
#include "model/text.hpp"
#include "schedule/layout.hpp"

namespace weir::schedule {
namespace {

constexpr int kAnyNumber = std::numeric_limits<int>::max();

/// Whether the nodes that `count` counts of each kind would do, if they were empty.
bool would_do(std::span<const Layout> layouts, const std::vector<Kind>& kinds, auto count) {
  return std::ranges::any_of(layouts, [&](const Layout& layout) {
    std::int64_t nodes = 0;
    for (const Option& option : layout.each) nodes += count(kinds[option.kind]);
    return nodes >= layout.all_nodes();
  });
}

bool would_fit_once_mended(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds) {
  return would_do(layouts_of(request, pool, kinds, Handicaps::Overlook), kinds,
                  [](const Kind& kind) { return kind.nodes; });
}

/// How far `shape` falls short: first by model, then by GPUs, CPUs and memory, and at last by being too
/// large.
auto shortfall(const Shape& shape, const Demand& demand) {
  return std::tuple(!gpu_model_matches(demand.gpus.model, shape.gpus.model),
                    std::max(devices_of(demand.gpus.count) - shape.gpus.count, 0),
                    std::max(demand.cpus.value_or(Cpus()) - shape.cpus, Cpus()),
                    std::max(demand.memory.value_or(Bytes()) - shape.memory, Bytes()), shape);
}

std::string describe(const Shape& shape, std::optional<int> nodes, const Request& request) {
  std::string text = summary(shape);
  if (const GpuRequest& gpus = request.each.gpus; (gpus.memory || gpus.tflops) && shape.gpus.count > 0) {
    const auto model = find_gpu_model(shape.gpus.model);
    text += model ? fmt::format(" ({} and {} TFLOPS for each GPU)", rounded(model->memory), model->tflops)
                  : " (a GPU whose memory and TFLOPS Weir does not know)";
  }
  const bool is_gang = request.nodes > 1 || request.total_gpus > 0;
  return is_gang && nodes ? fmt::format("{}, on {}", text, counted(*nodes, "node")) : text;
}

/// With the most nodes that one group has of each, if that is known.
std::string nearest_shapes(const std::map<Shape, std::optional<int>>& known, const Request& request) {
  constexpr std::size_t kShown = 3;
  std::vector<Shape> shapes;
  for (const auto& [shape, nodes] : known) shapes.push_back(shape);
  std::ranges::sort(shapes, {}, [&](const Shape& shape) { return shortfall(shape, request.each); });
  shapes.resize(std::min(shapes.size(), kShown));
  std::vector<std::string> summaries;
  for (const Shape& shape : shapes) summaries.push_back(describe(shape, known.at(shape), request));
  return join(summaries, "; or ");
}

}  // namespace

bool fits_any(std::span<const Shape> shapes, const Request& request, int nodes) {
  return std::ranges::any_of(shapes, [&](const Shape& shape) {
    const auto spread = spread_over(shape, request);
    return spread && spread->all_nodes() <= nodes;
  });
}

bool would_fit(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds) {
  return would_do(layouts_of(request, pool, kinds), kinds, [](const Kind& kind) { return kind.nodes; });
}

Result<> check_feasible(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds) {
  if (request.is_auxiliary() && pool.auxiliary_places == 0) {
    return fail_at("spec.gpus",
                   "pool {} has no places for jobs without a GPU; ask for one, or use another pool",
                   pool.name);
  }
  if (would_fit_once_mended(request, pool, kinds)) return {};
  std::map<Shape, std::optional<int>> known;
  const auto note = [&](Shape shape, std::optional<int> nodes) {
    shape.market = shape.zone = shape.sponsor = shape.group = shape.instance_type = "";
    known[shape] = std::max(known[shape], nodes);
  };
  for (const GroupPolicy& group : pool.groups) {
    bool has_nodes = false;
    for (const Kind& kind : kinds) {
      if (kind.group != group.name || kind.nodes == 0) continue;
      has_nodes = true;
      note(kind.shape, kind.nodes);
    }
    if (!has_nodes && group.declared.empty()) return {};
    // A group that is closed for now, with a maxNodes of 0, keeps its jobs waiting.
    if (fits_any(group.declared, request, std::max(group.most_nodes.value_or(has_nodes ? 1 : kAnyNumber), 1)))
      return {};
    for (const Shape& shape : group.declared) note(shape, group.most_nodes);
  }
  const std::string_view subject = request.nodes > 1 || request.total_gpus > 0 ? "group" : "node";
  return fail(ErrorCode::Invalid,
              "no {} that pool {} has or can rent fits a job with {}; the nearest have {}", subject,
              pool.name, summary(request), nearest_shapes(known, request));
}

Result<> check_limits(const Request& request, const std::string& pool, const std::string& workspace,
                      const WorkspaceSpec& spec) {
  const GpuAmount gpus = request.most_gpus();
  if (spec.max_gpus && gpus > whole_gpus(*spec.max_gpus)) {
    return fail(ErrorCode::Invalid,
                "this asks for {} GPUs, and workspace {} has a maxGpus of {} in all pools together; another "
                "pool will not help",
                gpus, workspace, *spec.max_gpus);
  }
  if (const auto limit = spec.quota_in(pool).max_gpus; limit && gpus > whole_gpus(*limit)) {
    return fail(ErrorCode::Invalid, "this asks for {} GPUs, and workspace {} has a maxGpus of {} in pool {}",
                gpus, workspace, *limit, pool);
  }
  return {};
}

Wait why_no_room(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds) {
  const std::vector<Layout> layouts = layouts_of(request, pool, kinds);
  if (const Result<> feasible = check_feasible(request, pool, kinds); !feasible)
    return {.reason = WaitReason::Infeasible, .message = feasible.error().message};
  const bool is_gang = request.nodes > 1 || (!layouts.empty() && layouts.front().all_nodes() > 1);
  if (would_do(layouts, kinds, [](const Kind& kind) { return std::ssize(kind.accepting); })) {
    return {.reason = WaitReason::Resources,
            .message =
                fmt::format("no {} of pool {} has room now for {}{}", is_gang ? "group" : "node", pool.name,
                            request.is_auxiliary() && !is_gang ? "another job with " : "", summary(request))};
  }
  if (would_do(layouts, kinds, [](const Kind& kind) { return kind.nodes; })) {
    return {.reason = WaitReason::NodesUnavailable,
            .message = fmt::format("{}the nodes of pool {} that could run it are drained or unreachable",
                                   is_gang ? "too many of " : "", pool.name)};
  }
  if (would_fit_once_mended(request, pool, kinds)) {
    return {.reason = WaitReason::NodesUnavailable,
            .message = fmt::format(
                "the nodes of pool {} that could run it have GPUs that are not offered{}; "
                "`weir get nodes` says why",
                pool.name,
                request.nodes > 1 || request.total_gpus > 0 ? ", or lack their group's interface" : "")};
  }
  return {.reason = WaitReason::NoNodes,
          .message = fmt::format("{} that could run it {} joined pool {} yet",
                                 is_gang ? "too few nodes" : "no node", is_gang ? "have" : "has", pool.name)};
}

}  // namespace weir::schedule
