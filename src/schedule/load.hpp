#pragma once

#include <span>

#include "schedule/room.hpp"
#include "schedule/ticket.hpp"

namespace weir::schedule {

/// What some jobs hold on one node, device by device. `devices` are always the indexes of the node's GPUs.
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
  /// The first `count` devices that have just `level` free. There must be as many.
  std::vector<int> pick(std::span<const int> devices, int count, GpuAmount level) const;

 private:
  GpuAmount free_on(int device) const;

  /// By the device's index.
  std::vector<GpuAmount> gpus_;
  Claim total_;
};

}  // namespace weir::schedule
