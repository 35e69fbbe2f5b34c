#include "schedule/shelf.hpp"

#include <algorithm>
#include <utility>

namespace weir::schedule {
namespace {

std::uint64_t hash_of(const Room& room) {
  std::uint64_t hash = 0;
  const auto add = [&](std::uint64_t value) {
    hash = ((hash ^ (hash >> 32)) + value) * 0x9E37'79B9'7F4A'7C15;
  };
  add(room.cpus.units());
  add(room.memory.units());
  add(room.auxiliary_jobs);
  for (const GpuAmount share : room.shares) add(share.units());
  return hash;
}

Shelf::Reach reach_of(const Room& room) {
  return {.share = room.shares.empty() ? GpuAmount() : room.shares.back(),
          .cpus = room.cpus,
          .memory = room.memory,
          .auxiliary_jobs = room.auxiliary_jobs};
}

Shelf::Reach either(const Shelf::Reach& left, const Shelf::Reach& right) {
  return {.share = std::max(left.share, right.share),
          .cpus = std::max(left.cpus, right.cpus),
          .memory = std::max(left.memory, right.memory),
          .auxiliary_jobs = std::min(left.auxiliary_jobs, right.auxiliary_jobs)};
}

}  // namespace

std::size_t Shelf::add(NodeId node, Room room) {
  const std::size_t slot = slot_for(std::move(room));
  slots_[slot].peers.nodes.insert(node);
  ++nodes_;
  return slot;
}

void Shelf::remove(NodeId node, std::size_t slot) {
  Peers& peers = slots_[slot].peers;
  ensure(peers.nodes.erase(node) == 1, "a node is in the slot that it was given");
  --nodes_;
  if (!peers.nodes.empty()) return;
  const auto [first, last] = slots_by_hash_.equal_range(hash_of(peers.room));
  slots_by_hash_.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == slot; }));
  vacant_.push_back(slot);
  set_reach(slot, {});
}

std::size_t Shelf::slot_for(Room room) {
  const std::uint64_t hash = hash_of(room);
  for (auto [same, last] = slots_by_hash_.equal_range(hash); same != last; ++same) {
    if (slots_[same->second].peers.room == room) return same->second;
  }
  if (vacant_.empty()) {
    vacant_.push_back(slots_.size());
    slots_.emplace_back();
  }
  const std::size_t slot = vacant_.back();
  vacant_.pop_back();
  slots_by_hash_.emplace(hash, slot);
  set_reach(slot, reach_of(room));
  slots_[slot].peers.gpus = room.gpus();
  slots_[slot].peers.room = std::move(room);
  return slot;
}

void Shelf::set_reach(std::size_t slot, const Reach& own) {
  slots_[slot].own = own;
  for (std::size_t index = slot;; index = (index - 1) / 2) {
    Reach most = slots_[index].own;
    for (const std::size_t child : {2 * index + 1, 2 * index + 2}) {
      if (child < slots_.size()) most = either(most, slots_[child].subtree);
    }
    if (std::exchange(slots_[index].subtree, most) == most || index == 0) return;
  }
}

}  // namespace weir::schedule
