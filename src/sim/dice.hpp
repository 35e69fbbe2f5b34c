#pragma once

#include <cstdint>
#include <iterator>

#include "model/time.hpp"

namespace weir::sim {

/// Seeded randomness that is the same with every standard library, which <random>'s distributions are not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  /// Both bounds are included.
  int between(int least, int most) { return least + static_cast<int>(next() % (most - least + 1)); }
  Duration between(Duration least, Duration most) {
    return least + Duration(next() % ((most - least).count() + 1));
  }

  bool percent(int chance) { return between(1, 100) <= chance; }

  /// `choices` must not be empty.
  decltype(auto) one_of(auto&& choices) {
    return *std::next(std::begin(choices), between(0, static_cast<int>(std::size(choices)) - 1));
  }

 private:
  /// SplitMix64, by Steele, Lea and Flood.
  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  std::uint64_t state_;
};

}  // namespace weir::sim
