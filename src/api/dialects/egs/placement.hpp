#pragma once

// From what a GPU request asks to a lease in one pool.

#include "api/dialects/egs/terms.hpp"

namespace weir::api::egs {

/// What a request leaves to Weir.
struct Latitude {
  static constexpr std::string_view kAnnotation = "weir/egs-selection";

  std::optional<std::vector<std::string>> preferred_clusters;
  bool any_cluster = false;
  bool any_gpu = false;

  static void describe(auto& field) {
    field("preferredClusters", &Latitude::preferred_clusters);
    field("enableAutoClusterSelection", &Latitude::any_cluster);
    field("enableAutoGpuSelection", &Latitude::any_gpu);
  }
};

struct Placement {
  /// With its pool named.
  control::JobRequest lease;
  /// Nothing if that is not known.
  std::optional<Duration> wait;
  Time now;
};

using Placed = std::move_only_function<Result<>(Call&, Placement)>;

/// Reads the call's body as a GPU request, and goes on on a worker with the best of the pools that it allows:
/// the cheapest of those that can start it within ten minutes, or else the soonest.
Result<> place(Call& call, Placed placed);

}  // namespace weir::api::egs
