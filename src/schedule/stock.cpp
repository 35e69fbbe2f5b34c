#include "schedule/stock.hpp"

#include <tuple>

namespace weir::schedule {

Stock::Place Stock::add(NodeId node, Room room) {
  ensure(room.whole_gpus >= 0 && room.whole_gpus <= shape_.gpus.count &&
             std::ranges::all_of(room.shares, is_share),
         "a room has no GPUs but its shape's");
  const std::size_t shelf = room.whole_gpus;
  const std::size_t slot = shelves_[shelf].add(node, std::move(room));
  tally(shelves_[shelf][slot], +1);
  return {.shelf = shelf, .slot = slot};
}

void Stock::remove(NodeId node, Place place) {
  tally(shelves_[place.shelf][place.slot], -1);
  shelves_[place.shelf].remove(node, place.slot);
}

void Stock::tally(const Peers& peers, int nodes) {
  free_gpus_ += GpuAmount(peers.gpus.units() * nodes);
  for (const GpuAmount share : peers.room.shares) open_gpus_[level_index(share)] += nodes;
}

std::vector<NodeId> Stock::emptiest(int count) const {
  const auto free_on = [](const Peers* peers) {
    return std::tuple(peers->gpus, peers->room.cpus, peers->room.memory, -peers->nodes.begin()->value);
  };
  std::vector<NodeId> found;
  for (auto shelf = shelves_.rbegin(); shelf != shelves_.rend() && std::ssize(found) < count; ++shelf) {
    std::vector<const Peers*> heap;
    shelf->for_each({}, [&](const Peers& peers) {
      heap.push_back(&peers);
      return true;
    });
    std::ranges::make_heap(heap, {}, free_on);
    for (; !heap.empty(); heap.pop_back()) {
      std::ranges::pop_heap(heap, {}, free_on);
      for (const NodeId node : heap.back()->nodes) {
        if (std::ssize(found) == count) return found;
        found.push_back(node);
      }
    }
  }
  return found;
}

}  // namespace weir::schedule
