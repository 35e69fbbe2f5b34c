#pragma once

// The fitting `tight`: put a job where it adds least to the GPU capacity that is likely to stay unused.
//
// Assumptions
//   - The next requests will be like those in the pool's Mix. Nothing is known of when jobs will end.
//   - Every price follows from the Mix and from what is free now, so a job that leaves needs no bookkeeping.
//   - The kinds that a job has options on are those that compete for it. Others are left out of account.
//
// Steps. Each room that holds the job is charged, in thousandths of a GPU, for:
//   1. Leftovers. What is free on a partly used GPU is waste to the degree that other GPUs already wait with
//      as much free, and that few requests would fit it. The charge is the change in that waste, on the
//      device where it is least.
//   2. Stranding. Free GPUs are waste to the degree that their node lacks the CPUs or memory that requests
//      bring. The charge is the change in that waste. It is the main one for a job without GPUs.
//   3. Scarcity. Each sort of request has a stake in the free GPUs that it can use, and the fewer those are,
//      the more each is worth. The charge is the worth of the GPUs taken.
//   4. Opening. Requests for several GPUs have such a stake in idle nodes, so breaking into one costs extra.
//   5. Pinning. A job on a nearly idle node keeps it from falling idle. The charge grows with the node's free
//      part, and with the part of all demand that is for several GPUs.
//
// Ties go to the fitting `best`. So on identical nodes, with whole GPUs and all else in proportion, the two
// make the same choices.

#include <span>

#include "schedule/mix.hpp"
#include "schedule/stock.hpp"

namespace weir::schedule {

/// What `tight` charges one job for the rooms of one kind.
class Tariff {
 public:
  struct Quote {
    GpuAmount charge;
    /// For a share: what is free, before it, on the GPU to take.
    GpuAmount level;
  };

  /// One for each option. `stocks` are by KindId.
  static std::vector<Tariff> for_options(std::span<const Option> options, std::span<const Stock> stocks,
                                         const Mix& mix);

  /// The room must hold the option's claim.
  Quote quote(const Peers& peers) const;

 private:
  struct Market;
  /// In the units of each Quantity.
  struct Amounts {
    double gpus = 0;
    double cpus = 0;
    double memory = 0;
  };

  Tariff(const Claim& claim, const Shape& shape);

  // `claims` are those of the Mix's sorts on this kind.
  void price_leftovers(std::span<const Claim> claims, const Market& market);
  void price_stranding(std::span<const Claim> claims, const Market& market);
  void price_scarcity(std::span<const Claim> claims, const Market& market);

  double stranded(const Amounts& free) const;
  double leftover_charge(GpuAmount level) const;
  /// The least charge for leftovers, and the level of the GPU that has it.
  std::pair<double, GpuAmount> cheapest_gpu(const Room& room) const;

  Claim claim_;
  double node_gpus_;

  /// The part of a leftover that is waste, for a GPU that has it now and for one more.
  ByLevel<double> waste_of_last_{};
  ByLevel<double> waste_of_next_{};

  /// The GPUs that a unit of each keeps busy with ease, going by the mean request.
  double gpus_per_cpu_;
  double gpus_per_byte_;
  /// The whole GPUs that a unit of each serves, going by the commonest request for those.
  double usual_per_cpu_ = 0;
  double usual_per_byte_ = 0;
  /// From 0 to 1: how surely the next requests will be in those proportions.
  double usual_certainty_ = 0;

  double scarcity_charge_ = 0;
  double opening_charge_ = 0;
  /// For each thousandth of a GPU that is free on the node.
  double pinning_rate_ = 0;
};

}  // namespace weir::schedule
