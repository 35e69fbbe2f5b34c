#include "schedule/links.hpp"

#include <algorithm>
#include <bit>

namespace weir::schedule {
namespace {

using Set = std::uint64_t;
constexpr int kMostDevices = 64;

Set only(int device) {
  return Set{1} << device;
}

Set grown(const Links& links, std::span<const int> free, int seed, int count) {
  Set chosen = only(seed);
  const auto pull = [&](int device) {
    return (chosen & only(device)) != 0 ? -1 : std::popcount(links[device] & chosen);
  };
  while (std::popcount(chosen) < count) chosen |= only(std::ranges::max(free, {}, pull));
  return chosen;
}

}  // namespace

Links links_of(std::span<const Device> gpus) {
  const auto has_all = [&](const Device& gpu) { return gpu.links.size() + 1 == gpus.size(); };
  const auto has_none = [](const Device& gpu) { return gpu.links.empty(); };
  if (std::ranges::all_of(gpus, has_none) || std::ranges::all_of(gpus, has_all)) return {};
  const int devices = std::ranges::max_element(gpus, {}, &Device::index)->index + 1;
  if (devices > kMostDevices) return {};
  Links links(devices);
  for (const Device& gpu : gpus) {
    for (const int other : gpu.links) links[gpu.index] |= other >= 0 && other < devices ? only(other) : 0;
  }
  return links;
}

std::vector<int> best_linked(const Links& links, std::span<const int> free, int count) {
  Set all = 0;
  for (const int device : free) all |= only(device);
  std::vector<int> best;
  std::pair<int, int> best_score;
  for (const int seed : free) {
    const Set chosen = grown(links, free, seed, count);
    std::vector<int> devices;
    std::pair score(0, 0);
    for (const int device : free) {
      if ((chosen & only(device)) == 0) continue;
      devices.push_back(device);
      score.first += std::popcount(links[device] & chosen);
      score.second -= std::popcount(links[device] & all & ~chosen);
    }
    if (!best.empty() && score <= best_score) continue;
    best = std::move(devices);
    best_score = score;
  }
  return best;
}

}  // namespace weir::schedule
