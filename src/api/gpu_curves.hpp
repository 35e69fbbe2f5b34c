#pragma once

// What was measured of the GPUs that each job held. It is kept in memory alone, and within bounds: a curve
// that is full averages its points in pairs, and the jobs that were measured longest ago are forgotten first.

#include <list>

#include "api/owner.hpp"

namespace weir::api {

struct GpuCurve {
  struct Mean {
    float sum = 0;
    int count = 0;

    void add(Mean other) { *this = {.sum = sum + other.sum, .count = count + other.count}; }
  };
  struct Point {
    /// Of its first sample.
    Time at;
    Mean percent;
    Mean mebibytes;
  };

  int attempt = 0;
  std::string node;
  int index = 0;
  /// A sample that comes this soon after a point's first is a part of that point.
  Duration step{};
  std::vector<Point> points;

  void add(const Point& sample);
};

class GpuCurves {
 public:
  static constexpr std::size_t kMostPoints = 128;
  static constexpr std::size_t kMostCurves = 32'768;

  /// Gives the observation to `owner`, which must stop before this goes, and keeps any samples. For any
  /// thread.
  void pass_on(Owner& owner, Observation observation);

  /// For the owning thread.
  std::span<const GpuCurve> of(JobId job) const;

 private:
  struct OfJob {
    JobId job;
    Time measured_at;
    std::vector<GpuCurve> curves;
  };

  void keep(const control::State& state, const control::LiveNode& node);
  void keep(JobId job, const GpuCurve& which, const GpuCurve::Point& sample);
  bool make_room(Time now);

  /// By `measured_at`.
  std::list<OfJob> jobs_;
  std::map<JobId, std::list<OfJob>::iterator> by_id_;
  std::size_t curves_ = 0;
};

}  // namespace weir::api
