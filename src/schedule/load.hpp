#pragma once

#include <span>

#include "schedule/links.hpp"
#include "schedule/room.hpp"
#include "schedule/ticket.hpp"

namespace weir::schedule {

/// What some jobs hold on one node, device by device. `devices` are always the indexes of the GPUs
/// that the node offers. A job may also hold one that it no longer does.
class Load {
 public:
  void add(const Seat& seat);
  void remove(const Seat& seat);

  /// The larger of the two in each respect.
  static Load envelope(Load one, const Load& other);

  const Claim& total() const { return total_; }
  Room room(const Shape& shape, std::span<const int> devices) const;
  /// As `room(shape, devices).holds(...)`, but it allocates nothing.
  bool holds(const Shape& shape, std::span<const int> devices, const Claim& claim,
             int auxiliary_places) const;
  /// Whether this very seat could be added.
  bool admits(const Shape& shape, const Seat& seat, int auxiliary_places) const;
  GpuAmount free_gpus(std::span<const int> devices) const;
  /// `count` devices that have just `level` free: the best linked, or else the first. There must be as many.
  std::vector<int> pick(std::span<const int> devices, const Links& links, int count, GpuAmount level) const;

 private:
  GpuAmount free_on(int device) const;

  /// By the device's index.
  std::vector<GpuAmount> gpus_;
  Claim total_;
};

}  // namespace weir::schedule
