#include "schedule/room.hpp"

#include <numeric>

namespace weir::schedule {

Room Room::of(const Shape& shape) {
  return {.whole_gpus = shape.gpus.count, .cpus = shape.cpus, .memory = shape.memory};
}

GpuAmount Room::gpus() const {
  return std::accumulate(shares.begin(), shares.end(), weir::whole_gpus(whole_gpus));
}

bool Room::holds(const Claim& claim, int auxiliary_places) const {
  const bool has_gpus =
      devices_of(claim.gpus) <= whole_gpus || (!shares.empty() && claim.gpus <= shares.back());
  return has_gpus && claim.cpus <= cpus && claim.memory <= memory &&
         (claim.auxiliary_places == 0 || auxiliary_jobs + claim.auxiliary_places <= auxiliary_places);
}

GpuAmount Room::tightest_for(GpuAmount share) const {
  const auto found = std::ranges::lower_bound(shares, share);
  return found == shares.end() ? kWholeGpu : *found;
}

void Room::take(const Claim& claim, GpuAmount level) {
  cpus -= claim.cpus;
  memory -= claim.memory;
  auxiliary_jobs += claim.auxiliary_places;
  if (!is_share(claim.gpus) || level == kWholeGpu) {
    whole_gpus -= devices_of(claim.gpus);
  } else {
    shares.erase(std::ranges::find(shares, level));
  }
  const GpuAmount left = level - claim.gpus;
  if (is_share(claim.gpus) && left > GpuAmount()) shares.insert(std::ranges::lower_bound(shares, left), left);
}

}  // namespace weir::schedule
