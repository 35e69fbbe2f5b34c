#pragma once

#include <span>

#include "model/demand.hpp"
#include "schedule/stock.hpp"

namespace weir::schedule {

/// What a pool has been asked for lately: a bounded number of sorts of demand, each with a weight.
///
/// It can be copied, and a copy shares nothing with it. Even reading it fills a cache, so it is for one
/// thread at a time, and for indexes that agree on what each KindId means.
class Mix {
 public:
  /// Beyond these, the sort that accounts for the fewest GPUs makes way.
  static constexpr std::size_t kMostSorts = 256;
  /// A demand counts half as much after this many later ones.
  static constexpr int kHalfLife = 2000;

  /// Once for each job, when it arrives. Demands without GPUs are not kept.
  void note(const Demand& demand);

  /// How many demands of each sort were noted, less what has faded.
  std::span<const double> weights() const { return weights_; }
  /// What each sort would hold on a node of a kind, in the same order. Where it cannot run, the claim is
  /// empty. The span lasts until the next note.
  std::span<const Claim> claims_on(KindId kind, const Shape& shape) const;

 private:
  /// Demands that differ by no more than a little in CPUs and memory. The first stands for them all.
  struct Sort {
    std::uint64_t size_class = 0;
    Demand demand;
    /// The value of `revision_` that it came with.
    std::uint64_t revision = 0;
  };

  struct Claims {
    std::vector<Claim> by_sort;
    std::uint64_t revision = 0;
  };

  std::size_t make_way();

  std::vector<Sort> sorts_;
  std::vector<double> weights_;
  /// Rises with each new sort.
  std::uint64_t revision_ = 0;
  mutable std::vector<Claims> claims_by_kind_;
};

}  // namespace weir::schedule
