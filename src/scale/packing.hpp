#pragma once

#include "scale/plan.hpp"

namespace weir::scale {

/// An offer, and the group that would buy it.
struct Choice {
  std::string_view group;
  const Offer* offer;
  Shape shape;
  Money price;
};

/// Which of the nodes with room a job goes to: the oldest, or the one with the least free.
enum class Seating : std::uint8_t { FirstFit, BestFit };

/// Some nodes, coming or yet to be launched, and the waiting jobs that would run on each. Needs are named by
/// their position. The needs, supplies and choices must outlive it.
class Packing {
 public:
  /// The coming nodes, with no job seated.
  Packing(std::span<const Need> needs, const ByName<Supply>& supplies);

  /// Puts the need's remaining jobs on nodes that have room.
  void seat(std::size_t need, Seating seating);
  /// Launches nodes for the need's remaining jobs, while there is headroom.
  void launch(std::size_t need, const Choice& choice);
  /// Replaces each node from position `first` on with cheaper ones, where some hold its jobs. Those nodes
  /// must be launches for one pool, and `choices` that pool's.
  void economise(std::size_t first, std::span<const Choice> choices);
  void drop_unused_launches();

  /// The same nodes, with no job seated.
  Packing emptied() const;

  std::size_t nodes() const { return bins_.size(); }
  bool serves_all() const;
  bool is_better_than(const Packing& other) const;
  Plan to_plan() const;

 private:
  /// How many jobs of each need.
  using Jobs = std::map<std::size_t, int>;

  struct Bin {
    std::string_view group;
    const Shape* shape;
    schedule::Room room;
    /// Exactly one of these is set.
    const OpenNode* coming = nullptr;
    const Offer* offer = nullptr;
    Money price;
    Jobs jobs;
  };

  static Bin new_bin(const Choice& choice);
  static Money price_of(std::span<const Bin> bins);

  int put(Bin& bin, std::size_t need, int jobs) const;
  std::optional<std::vector<Bin>> spread(const Jobs& jobs, const Choice& choice, int most_nodes) const;
  std::vector<Bin> cheapest_for(const Bin& bin, std::span<const Choice> choices) const;

  std::span<const Need> needs_;
  std::vector<int> unserved_;
  /// Oldest first.
  std::vector<Bin> bins_;
  std::map<std::string_view, int> headroom_;
};

}  // namespace weir::scale
