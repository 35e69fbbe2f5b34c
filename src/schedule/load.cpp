#include "schedule/load.hpp"

namespace weir::schedule {
namespace {

GpuAmount on_each_device(const Claim& claim) {
  return std::min(claim.gpus, kWholeGpu);
}

bool has_all_but_gpus(const Shape& shape, const Claim& used, const Claim& claim, int auxiliary_places) {
  return used.cpus + claim.cpus <= shape.cpus && used.memory + claim.memory <= shape.memory &&
         (claim.auxiliary_places == 0 || used.auxiliary_places + claim.auxiliary_places <= auxiliary_places);
}

}  // namespace

void Load::add(const Seat& seat) {
  total_ += seat.claim;
  for (const int device : seat.gpus) {
    if (device >= std::ssize(gpus_)) gpus_.resize(device + 1);
    gpus_[device] += on_each_device(seat.claim);
  }
}

void Load::remove(const Seat& seat) {
  total_ -= seat.claim;
  for (const int device : seat.gpus) gpus_.at(device) -= on_each_device(seat.claim);
}

Load Load::envelope(Load one, const Load& other) {
  one.gpus_.resize(std::max(one.gpus_.size(), other.gpus_.size()));
  for (std::size_t device = 0; device < other.gpus_.size(); ++device)
    one.gpus_[device] = std::max(one.gpus_[device], other.gpus_[device]);
  one.total_ = {.gpus = std::max(one.total_.gpus, other.total_.gpus),
                .cpus = std::max(one.total_.cpus, other.total_.cpus),
                .memory = std::max(one.total_.memory, other.total_.memory),
                .auxiliary_places = std::max(one.total_.auxiliary_places, other.total_.auxiliary_places)};
  return one;
}

Room Load::room(const Shape& shape, std::span<const int> devices) const {
  Room room{.cpus = shape.cpus - total_.cpus,
            .memory = shape.memory - total_.memory,
            .auxiliary_jobs = total_.auxiliary_places};
  for (const int device : devices) {
    const GpuAmount free = free_on(device);
    if (free == kWholeGpu) ++room.whole_gpus;
    if (is_share(free)) room.shares.push_back(free);
  }
  std::ranges::sort(room.shares);
  return room;
}

bool Load::holds(const Shape& shape, std::span<const int> devices, const Claim& claim,
                 int auxiliary_places) const {
  const auto has_enough = [&](int device) { return free_on(device) >= on_each_device(claim); };
  return has_all_but_gpus(shape, total_, claim, auxiliary_places) &&
         std::ranges::count_if(devices, has_enough) >= devices_of(claim.gpus);
}

bool Load::admits(const Shape& shape, const Seat& seat, int auxiliary_places) const {
  return holds(shape, seat.gpus, seat.claim, auxiliary_places);
}

GpuAmount Load::free_gpus(std::span<const int> devices) const {
  GpuAmount free;
  for (const int device : devices) free += free_on(device);
  return free;
}

std::vector<int> Load::pick(std::span<const int> devices, const Links& links, int count,
                            GpuAmount level) const {
  const bool has_choice = !links.empty() && count > 0;
  std::vector<int> picked;
  picked.reserve(count);
  for (const int device : devices) {
    if ((has_choice || std::ssize(picked) < count) && free_on(device) == level) picked.push_back(device);
  }
  ensure(std::ssize(picked) >= count, "a chosen node has the GPUs free");
  return has_choice ? best_linked(links, picked, count) : picked;
}

GpuAmount Load::free_on(int device) const {
  return device < std::ssize(gpus_) ? kWholeGpu - gpus_[device] : kWholeGpu;
}

}  // namespace weir::schedule
