#include "schedule/mix.hpp"

#include <bit>
#include <numbers>

namespace weir::schedule {
namespace {

constexpr double kFading = 1 - std::numbers::ln2 / Mix::kHalfLife;
/// A weight under this becomes 0, and so never becomes a subnormal number, which is slow.
constexpr double kForgotten = 1e-3;

/// The length and the first three bits of an amount: four classes for each doubling, and 0 for none.
template <class Kind>
std::uint64_t class_of(std::optional<Quantity<Kind>> amount) {
  if (!amount) return 0;
  const auto units = static_cast<std::uint64_t>(amount->units());
  const int dropped = std::max(static_cast<int>(std::bit_width(units)) - 3, 0);
  return 1 + 4 * dropped + (units >> dropped);
}

std::uint64_t size_class_of(const Demand& demand) {
  return demand.gpus.count.units() << 32 | class_of(demand.cpus) << 16 | class_of(demand.memory);
}

bool want_the_same_nodes(const Demand& left, const Demand& right) {
  return left.gpus == right.gpus && left.architecture == right.architecture &&
         left.selector == right.selector;
}

}  // namespace

void Mix::note(const Demand& demand) {
  if (demand.is_auxiliary()) return;
  for (double& weight : weights_) weight = weight < kForgotten ? 0 : weight * kFading;
  const std::uint64_t size_class = size_class_of(demand);
  const auto known = std::ranges::find_if(sorts_, [&](const Sort& sort) {
    return sort.size_class == size_class && want_the_same_nodes(sort.demand, demand);
  });
  if (known != sorts_.end()) {
    weights_[known - sorts_.begin()] += 1;
    return;
  }
  const std::size_t index = make_way();
  sorts_[index] = {.size_class = size_class, .demand = demand, .revision = ++revision_};
  weights_[index] = 1;
}

std::size_t Mix::make_way() {
  std::size_t lightest = 0;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t index = 0; index < sorts_.size(); ++index) {
    const double gpus = weights_[index] * std::max(devices_of(sorts_[index].demand.gpus.count), 1);
    if (gpus >= least) continue;
    lightest = index;
    least = gpus;
  }
  if (least == 0 || sorts_.size() == kMostSorts) return lightest;
  sorts_.emplace_back();
  weights_.emplace_back();
  return sorts_.size() - 1;
}

std::span<const Claim> Mix::claims_on(KindId kind, const Shape& shape) const {
  if (kind >= claims_by_kind_.size()) claims_by_kind_.resize(kind + 1);
  Claims& claims = claims_by_kind_[kind];
  if (claims.revision == revision_) return claims.by_sort;
  claims.by_sort.resize(sorts_.size());
  for (std::size_t index = 0; index < sorts_.size(); ++index) {
    if (sorts_[index].revision <= claims.revision) continue;
    claims.by_sort[index] = claim_on(shape, sorts_[index].demand).value_or(Claim());
  }
  claims.revision = revision_;
  return claims.by_sort;
}

}  // namespace weir::schedule
