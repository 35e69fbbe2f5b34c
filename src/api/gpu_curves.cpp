#include "api/gpu_curves.hpp"

#include "control/idleness.hpp"

namespace weir::api {
namespace {

/// A job that was measured this lately may still run. If such jobs made room for each other, none would ever
/// have a curve.
constexpr Duration kSafeFor = 5min;

void merge(GpuCurve::Point& into, const GpuCurve::Point& later) {
  into.percent.add(later.percent);
  into.mebibytes.add(later.mebibytes);
}

GpuCurve::Point point_of(const GpuSample& sample, Time at) {
  GpuCurve::Point point{.at = at};
  if (sample.utilization) point.percent = {.sum = static_cast<float>(*sample.utilization), .count = 1};
  if (sample.memory_used)
    point.mebibytes = {.sum = static_cast<float>(sample.memory_used->units() >> 20), .count = 1};
  return point;
}

}  // namespace

void GpuCurve::add(const Point& sample) {
  if (!points.empty() && sample.at < points.back().at + step) return merge(points.back(), sample);
  if (points.size() == GpuCurves::kMostPoints) {
    for (std::size_t pair = 0; pair < points.size() / 2; ++pair) {
      points[pair] = points[2 * pair];
      merge(points[pair], points[(2 * pair) + 1]);
    }
    points.resize(points.size() / 2);
    step = (sample.at - points.front().at) / std::ssize(points);
  }
  points.push_back(sample);
}

void GpuCurves::pass_on(Owner& owner, Observation observation) {
  const auto* sampled = std::get_if<observation::GpusSampled>(&observation);
  if (sampled == nullptr) return owner.observe(std::move(observation));
  const ConnectionId connection = sampled->connection;
  owner.observe(std::move(observation));
  owner.read([this, connection](const Result<const control::State*>& state, store::Store&) {
    if (!state) return;
    if (const auto* node = control::find_node(**state, (*state)->nodes_by_connection, connection))
      keep(**state, *node);
  });
}

std::span<const GpuCurve> GpuCurves::of(JobId job) const {
  const auto found = by_id_.find(job);
  if (found == by_id_.end()) return {};
  return found->second->curves;
}

void GpuCurves::keep(const control::State& state, const control::LiveNode& node) {
  if (!node.stored.registration) return;
  for (const auto& [attempt, id] : node.attempts) {
    const Job& job = state.jobs.at(id);
    for (const Device& gpu : node.stored.registration->inventory.gpus) {
      if (std::ranges::count(job.rank(attempt).gpus, gpu.index) == 0) continue;
      const GpuSample* sample = control::latest_sample(state, node, gpu.uuid);
      if (sample == nullptr || (!sample->utilization && !sample->memory_used)) continue;
      keep(id,
           {.attempt = static_cast<int>(job.attempts.size()), .node = node.stored.name, .index = gpu.index},
           point_of(*sample, node.readings.taken_at));
    }
  }
}

void GpuCurves::keep(JobId job, const GpuCurve& which, const GpuCurve::Point& sample) {
  if (!by_id_.contains(job)) {
    if (!make_room(sample.at)) return;
    by_id_[job] = jobs_.insert(jobs_.end(), {.job = job});
  }
  jobs_.splice(jobs_.end(), jobs_, by_id_.at(job));
  jobs_.back().measured_at = sample.at;
  std::vector<GpuCurve>& curves = jobs_.back().curves;
  const auto curve = std::ranges::find_if(curves, [&](const GpuCurve& each) {
    return each.index == which.index && each.attempt == which.attempt && each.node == which.node;
  });
  if (curve != curves.end()) return curve->add(sample);
  if (!make_room(sample.at)) return;
  ++curves_;
  curves.emplace_back(which).add(sample);
}

bool GpuCurves::make_room(Time now) {
  while (curves_ >= kMostCurves && jobs_.front().measured_at + kSafeFor < now) {
    curves_ -= jobs_.front().curves.size();
    by_id_.erase(jobs_.front().job);
    jobs_.pop_front();
  }
  return curves_ < kMostCurves;
}

}  // namespace weir::api
