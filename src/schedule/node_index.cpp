#include "schedule/node_index.hpp"

namespace weir::schedule {

KindId NodeIndex::add_kind(const Shape& shape) {
  kinds_.push_back({.shape = shape});
  return kinds_.size() - 1;
}

void NodeIndex::put(NodeId node, KindId kind, Room room) {
  erase(node);
  kinds_.at(kind).rooms[room].insert(node);
  nodes_.emplace(node, std::pair(kind, std::move(room)));
}

void NodeIndex::erase(NodeId node) {
  const auto removed = nodes_.extract(node);
  if (!removed) return;
  auto& rooms = kinds_.at(removed.mapped().first).rooms;
  const auto same = rooms.find(removed.mapped().second);
  same->second.erase(node);
  if (same->second.empty()) rooms.erase(same);
}

std::optional<Fit> NodeIndex::choose(const Search& search) const {
  std::optional<Fit> best;
  GpuAmount least;
  for (const auto& [kind, claim] : search.options) {
    const auto& rooms = kinds_.at(kind).rooms;
    for (auto it = rooms.lower_bound({.whole_gpus = static_cast<int>(claim.gpus.units() / 1000)}); it != rooms.end(); ++it) {
      const auto& [room, nodes] = *it;
      if (!room.holds(claim, search.auxiliary_places) || (best && room.gpus() >= least)) continue;
      const auto node = search.allows ? std::ranges::find_if(nodes, search.allows) : nodes.begin();
      if (node == nodes.end()) continue;
      best = {.node = *node, .claim = claim, .level = room.tightest_for(claim.gpus)};
      least = room.gpus();
    }
  }
  return best;
}

int NodeIndex::count(const Option& option, int auxiliary_places, int enough) const {
  int found = 0;
  for (const auto& [room, nodes] : kinds_.at(option.kind).rooms) {
    if (room.holds(option.claim, auxiliary_places)) found += static_cast<int>(nodes.size());
  }
  return std::min(found, enough);
}

std::vector<NodeId> NodeIndex::emptiest(KindId kind, int count) const {
  std::vector<NodeId> found;
  const auto& rooms = kinds_.at(kind).rooms;
  for (auto room = rooms.rbegin(); room != rooms.rend(); ++room) {
    for (const NodeId node : room->second) {
      if (std::ssize(found) == count) return found;
      found.push_back(node);
    }
  }
  return found;
}

}  // namespace weir::schedule
