#pragma once

#include <limits>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/ids.hpp"
#include "schedule/room.hpp"

namespace weir::schedule {

/// Nodes that have equal rooms, so that a search weighs them once.
struct Peers {
  Room room;
  /// `room.gpus()`.
  GpuAmount gpus;
  /// The oldest first.
  std::set<NodeId> nodes;
};

/// The nodes of one kind that have one number of whole GPUs free.
///
/// Peers keep their slot for as long as they have a node. The slots are also a binary tree, laid out like a
/// heap, in which each knows the most that is free at or under it. So a search skips what is too full, and
/// one that lacks the same thing everywhere ends at the root.
class Shelf {
 public:
  /// The node's slot.
  std::size_t add(NodeId node, Room room);
  void remove(NodeId node, std::size_t slot);

  const Peers& operator[](std::size_t slot) const { return slots_[slot].peers; }
  int nodes() const { return nodes_; }

  /// Free resources: what a search needs, or the most of each that some rooms have.
  struct Reach {
    /// On a GPU that is partly used.
    GpuAmount share{kNone};
    Cpus cpus{kNone};
    Bytes memory{kNone};
    /// The most that a search accepts, or the fewest that the rooms have.
    int auxiliary_jobs = std::numeric_limits<int>::max();

    bool covers(const Reach& need) const {
      return share >= need.share && cpus >= need.cpus && memory >= need.memory &&
             auxiliary_jobs <= need.auxiliary_jobs;
    }
    bool operator==(const Reach&) const = default;
  };

  /// Calls `visit` with all the peers that cover `need`, in no order, for as long as it returns true. False
  /// if it was stopped.
  bool for_each(const Reach& need, const auto& visit) const { return descend(0, need, visit); }

 private:
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::min();

  struct Slot {
    Reach subtree;
    Reach own;
    Peers peers;
  };

  bool descend(std::size_t index, const Reach& need, const auto& visit) const {
    for (; index < slots_.size() && slots_[index].subtree.covers(need); index = 2 * index + 2) {
      const Slot& slot = slots_[index];
      if (slot.own.covers(need) && !slot.peers.nodes.empty() && !visit(slot.peers)) return false;
      if (!descend(2 * index + 1, need, visit)) return false;
    }
    return true;
  }

  std::size_t slot_for(Room room);
  void set_reach(std::size_t slot, const Reach& own);

  std::vector<Slot> slots_;
  std::vector<std::size_t> vacant_;
  std::unordered_multimap<std::uint64_t, std::size_t> slots_by_hash_;
  int nodes_ = 0;
};

}  // namespace weir::schedule
