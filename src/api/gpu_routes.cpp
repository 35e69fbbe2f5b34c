#include <cmath>

#include "api/gpu_curves.hpp"
#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "api/window.hpp"
#include "control/gpu_views.hpp"

namespace weir::api {
namespace {

constexpr std::size_t kMostCurvesShown = 256;

struct Measurement {
  static constexpr bool kPrintsEmptyFields = true;

  Time at;
  std::optional<int> utilization;
  std::optional<Bytes> memory_used;

  static void describe(auto& field) {
    field("at", &Measurement::at, "When its first sample was taken.");
    field("utilization", &Measurement::utilization, "The mean of its samples, in percent.");
    field("memoryUsed", &Measurement::memory_used, "Likewise.");
  }
};

struct MeasuredGpu {
  static constexpr bool kPrintsEmptyFields = true;

  std::string node;
  int index = 0;
  std::vector<Measurement> points;

  static void describe(auto& field) {
    field("node", &MeasuredGpu::node, "Where it is.");
    field("index", &MeasuredGpu::index, "Its number there.");
    field("points", &MeasuredGpu::points, "Oldest first. The longer the attempt, the more samples in each.");
  }
};

Result<> list_gpus(Call& call) {
  const Window window = WEIR_TRY(Window::of(call));
  control::GpuQuery query{.search = std::string(call.request.query.find("search").value_or("")),
                          .offset = window.offset,
                          .limit = window.limit};
  query.pool = call.request.query.find("pool");
  query.state = WEIR_TRY(call.parameter<GpuState>("state"));
  return call.read([query](Call& call, const control::State& state) {
    return call.offload([map = control::map_gpus(state, query)](Call& call) mutable {
      for (MappedNode& node : map.items) {
        for (MappedGpu& gpu : node.gpus) {
          for (GpuHolder& holder : gpu.holders) {
            if (!may(call.caller, Right::view(holder.workspace))) holder = {.workspace = holder.workspace};
          }
        }
      }
      return call.reply(map);
    });
  });
}

Measurement measurement_of(const GpuCurve::Point& point) {
  const auto mean = [](GpuCurve::Mean of) { return std::lround(of.sum / static_cast<float>(of.count)); };
  Measurement measurement{.at = point.at};
  if (point.percent.count > 0) measurement.utilization = static_cast<int>(mean(point.percent));
  if (point.mebibytes.count > 0) measurement.memory_used = mebibytes(mean(point.mebibytes));
  return measurement;
}

Result<> reply_with_curves(Call& call, const std::vector<GpuCurve>& curves) {
  ListOf<MeasuredGpu> list;
  for (const GpuCurve& curve : curves) {
    MeasuredGpu& gpu = list.items.emplace_back(curve.node, curve.index);
    std::ranges::transform(curve.points, std::back_inserter(gpu.points), measurement_of);
  }
  return call.reply(list);
}

std::vector<GpuCurve> of_attempt(std::span<const GpuCurve> all, std::optional<int> attempt) {
  std::vector<GpuCurve> curves;
  for (const GpuCurve& curve : all) {
    if (curve.attempt == attempt.value_or(all.back().attempt) && curves.size() < kMostCurvesShown)
      curves.push_back(curve);
  }
  return curves;
}

Result<> list_curves(Call& call) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  const auto attempt = WEIR_TRY(call.parameter<int>("attempt"));
  return call.read([id, attempt](Call& call, const control::State& state) {
    Call::Step reply = [curves = of_attempt(call.services.gpu_curves.of(id), attempt)](Call& call) {
      return reply_with_curves(call, curves);
    };
    return find_jobs(call, state, id,
                     [reply = std::move(reply)](Call& call, const std::vector<JobSnapshot>&) mutable {
                       return call.offload(std::move(reply));
                     });
  });
}

}  // namespace

void add_gpu_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = native("/gpus"),
                    .gate = Gate::User,
                    .summary = "Counts the GPUs in each state, and gives some nodes, by group and name, with "
                               "who holds each GPU and what it does.",
                    .parameters = {{"pool", "Only this pool's nodes."},
                                   {"search", "Only those with this text in their name or their group's."},
                                   {"state", "Only those with a GPU in this state, such as idle."},
                                   {"offset", Window::kOffsetDoc},
                                   {"limit", Window::kLimitDoc}},
                    .response = body_type<GpuMap>("GpuMap"),
                    .handle = list_gpus});
  routes.push_back({.method = "GET",
                    .path = native("/jobs/{name}/gpus"),
                    .gate = Gate::User,
                    .summary = "Gives the load and memory that were measured of up to 256 of an attempt's "
                               "GPUs, since the server started.",
                    .parameters = {{"attempt", "From 1. Default: the latest that was measured."}},
                    .response = body_type<ListOf<MeasuredGpu>>("MeasuredGpuList"),
                    .handle = list_curves});
}

}  // namespace weir::api
