#include "schedule/tight.hpp"

#include <cmath>

namespace weir::schedule {
namespace {

/// How many GPUs may wait with one leftover, if every share fits it, before that is half waste. It is a
/// multiple of the root of the free GPUs, since that is how far chance lets arrivals stray while those fill.
constexpr double kPatience = 2;
/// A node is at ease with this many times the CPUs, and the memory, that its free GPUs need on average.
constexpr double kCpuEase = 1.5;
constexpr double kMemoryEase = 1;

// What each charge counts for, where leftovers count for 1.
constexpr double kStranding = 0.5;
constexpr double kScarcity = 0.3;
constexpr double kOpening = 0.06;
constexpr double kPinning = 2;

/// Added to a divisor that may be 0.
constexpr double kTiny = 1e-9;

template <class Kind>
constexpr double real(Quantity<Kind> amount) {
  return static_cast<double>(amount.units());
}

constexpr double kGpu = real(kWholeGpu);

constexpr double squared(double value) {
  return value * value;
}

/// What a claim on whole GPUs brings with each.
Claim per_gpu(const Claim& claim) {
  const int gpus = devices_of(claim.gpus);
  if (gpus == 1) return claim;
  return {.gpus = kWholeGpu, .cpus = claim.cpus.part(1, gpus), .memory = claim.memory.part(1, gpus)};
}

}  // namespace

/// Supply and demand over all the kinds that compete for a job.
struct Tariff::Market {
  /// One sort of request in the Mix.
  struct Sort {
    /// The most that it comes to on any of the kinds.
    double gpus = 0;
    /// What is free on the kinds that can run it, and how much of that is on idle nodes.
    double usable = 0;
    double usable_idle = 0;
    /// Its part of all the GPUs asked for.
    double part = 0;
    /// What a GPU that it can use is worth to it, and one on an idle node besides.
    double stake = 0;
    double idle_stake = 0;
  };

  Market(std::span<const Option> options, std::span<const Stock> stocks, const Mix& mix)
      : weights(mix.weights()), sorts(weights.size()) {
    for (const Option& option : options) {
      const Stock& stock = stocks[option.kind];
      add_supply(stock, mix.claims_on(option.kind, stock.shape()));
    }
    set_stakes();
  }

  void add_supply(const Stock& stock, std::span<const Claim> claims) {
    const double free = real(stock.free_gpus());
    const double idle = kGpu * stock.idle_nodes() * stock.shape().gpus.count;
    free_gpus += free;
    std::ranges::transform(open_gpus, stock.open_gpus(), open_gpus.begin(), std::plus());
    for (std::size_t index = 0; index < claims.size(); ++index) {
      if (claims[index].gpus == GpuAmount()) continue;
      Sort& sort = sorts[index];
      sort.gpus = std::max(sort.gpus, real(claims[index].gpus));
      sort.usable += free;
      sort.usable_idle += idle;
    }
  }

  void set_stakes() {
    double asked = kTiny;
    for (std::size_t index = 0; index < sorts.size(); ++index) asked += weights[index] * sorts[index].gpus;
    for (std::size_t index = 0; index < sorts.size(); ++index) {
      Sort& sort = sorts[index];
      sort.part = weights[index] * sort.gpus / asked;
      sort.stake = sort.part * free_gpus / (sort.usable + kGpu);
      // Under a root, or the last idle nodes would be kept at any cost to the rest.
      if (sort.gpus > kGpu) sort.idle_stake = sort.part * std::sqrt(free_gpus / (sort.usable_idle + kGpu));
    }
  }

  std::span<const double> weights;
  std::vector<Sort> sorts;
  double free_gpus = 0;
  ByLevel<int> open_gpus{};
};

std::vector<Tariff> Tariff::for_options(std::span<const Option> options, std::span<const Stock> stocks,
                                        const Mix& mix) {
  const Market market(options, stocks, mix);
  std::vector<Tariff> tariffs;
  tariffs.reserve(options.size());
  for (const auto& [kind, claim] : options) {
    const Shape& shape = stocks[kind].shape();
    const std::span<const Claim> claims = mix.claims_on(kind, shape);
    Tariff& tariff = tariffs.emplace_back(Tariff(claim, shape));
    if (is_share(claim.gpus)) tariff.price_leftovers(claims, market);
    tariff.price_stranding(claims, market);
    if (claim.gpus > GpuAmount()) tariff.price_scarcity(claims, market);
  }
  return tariffs;
}

Tariff::Tariff(const Claim& claim, const Shape& shape)
    : claim_(claim),
      node_gpus_(kGpu * shape.gpus.count),
      // Until requests say otherwise, they are taken to come in the node's own proportions.
      gpus_per_cpu_(node_gpus_ / (kCpuEase * real(shape.cpus) + kTiny)),
      gpus_per_byte_(node_gpus_ / (kMemoryEase * real(shape.memory) + kTiny)) {}

void Tariff::price_leftovers(std::span<const Claim> claims, const Market& market) {
  ByLevel<double> asked{};
  double all_asked = kTiny;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    if (!is_share(claims[index].gpus)) continue;
    asked[level_index(claims[index].gpus)] += market.weights[index];
    all_asked += market.weights[index];
  }
  const double takers_per_request = kPatience * std::sqrt(market.free_gpus / kGpu) / all_asked;
  double takers = kTiny;
  for (std::size_t level = 0; level < asked.size(); ++level) {
    takers += takers_per_request * asked[level];
    const double waiting = market.open_gpus[level];
    waste_of_last_[level] = waiting / (waiting + takers);
    waste_of_next_[level] = (waiting + 1) / (waiting + 1 + takers);
  }
}

void Tariff::price_stranding(std::span<const Claim> claims, const Market& market) {
  Amounts asked;
  Claim usual;
  double most_gpus = 0;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    const Claim& claim = claims[index];
    const double gpus = market.weights[index] * real(claim.gpus);
    asked.gpus += gpus;
    asked.cpus += market.weights[index] * real(claim.cpus);
    asked.memory += market.weights[index] * real(claim.memory);
    if (gpus <= most_gpus || is_share(claim.gpus)) continue;
    most_gpus = gpus;
    usual = per_gpu(claim);
  }
  if (asked.gpus == 0) return;
  gpus_per_cpu_ = asked.gpus / (kCpuEase * asked.cpus + kTiny);
  gpus_per_byte_ = asked.gpus / (kMemoryEase * asked.memory + kTiny);

  double usual_gpus = 0;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    if (claims[index].gpus < kWholeGpu || per_gpu(claims[index]) != usual) continue;
    usual_gpus += market.weights[index] * real(claims[index].gpus);
  }
  usual_per_cpu_ = 1 / (real(usual.cpus) + kTiny);
  usual_per_byte_ = 1 / (real(usual.memory) + kTiny);
  usual_certainty_ = squared(usual_gpus / (asked.gpus + kTiny));
}

void Tariff::price_scarcity(std::span<const Claim> claims, const Market& market) {
  double part_for_several = 0;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    if (claims[index].gpus == GpuAmount()) continue;
    const Market::Sort& sort = market.sorts[index];
    scarcity_charge_ += kScarcity * sort.stake * real(claim_.gpus);
    opening_charge_ += kOpening * sort.idle_stake * sort.gpus;
    if (sort.gpus > kGpu) part_for_several += sort.part;
  }
  pinning_rate_ = kPinning * squared(part_for_several) * kGpu / node_gpus_;
}

/// The sum of two estimates. One is smooth, suits requests of many shapes, and keeps nodes in balance. The
/// other is exact if all requests are alike: a node that is one CPU short then loses a whole GPU, and loses
/// no more by being two short.
inline double Tariff::stranded(const Amounts& free) const {
  // Half a unit more guards against rounding, and is plenty of what no request asks for.
  const double cpus = free.cpus + 0.5;
  const double memory = free.memory + 0.5;
  const double lacking_cpus = free.gpus - std::min(free.gpus, cpus * gpus_per_cpu_);
  const double lacking_memory = free.gpus - std::min(free.gpus, memory * gpus_per_byte_);
  const double smooth = kStranding * (squared(lacking_cpus) + squared(lacking_memory)) / (free.gpus + kTiny);

  const double gpus = (free.gpus + 0.5) * (1 / kGpu);
  const double served = std::min({gpus, cpus * usual_per_cpu_, memory * usual_per_byte_});
  return smooth + usual_certainty_ * kGpu * (static_cast<int>(gpus) - static_cast<int>(served));
}

inline double Tariff::leftover_charge(GpuAmount level) const {
  const GpuAmount left = level - claim_.gpus;
  const double added = real(left) * waste_of_next_[level_index(left)];
  return level == kWholeGpu ? added : added - real(level) * waste_of_last_[level_index(level)];
}

std::pair<double, GpuAmount> Tariff::cheapest_gpu(const Room& room) const {
  double least = room.whole_gpus > 0 ? leftover_charge(kWholeGpu) : std::numeric_limits<double>::max();
  GpuAmount cheapest = kWholeGpu;
  for (auto level = room.shares.rbegin(); level != room.shares.rend() && *level >= claim_.gpus; ++level) {
    const double charge = leftover_charge(*level);
    // Among equals, the fullest.
    cheapest = charge <= least ? *level : cheapest;
    least = std::min(least, charge);
  }
  return {least, cheapest};
}

Tariff::Quote Tariff::quote(const Peers& peers) const {
  const Amounts before{real(peers.gpus), real(peers.room.cpus), real(peers.room.memory)};
  const Amounts after{before.gpus - real(claim_.gpus), before.cpus - real(claim_.cpus),
                      before.memory - real(claim_.memory)};
  const auto [leftovers, level] =
      is_share(claim_.gpus) ? cheapest_gpu(peers.room) : std::pair(0.0, kWholeGpu);
  const double stranding = stranded(after) - stranded(before);
  const double opening = before.gpus == node_gpus_ ? opening_charge_ : 0;
  const double pinning = pinning_rate_ * before.gpus;
  return {.charge = GpuAmount(std::lround(leftovers + stranding + scarcity_charge_ + opening + pinning)),
          .level = level};
}

}  // namespace weir::schedule
