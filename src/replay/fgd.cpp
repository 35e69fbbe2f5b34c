#include "replay/fgd.hpp"

#include <cmath>
#include <numeric>

namespace weir::replay {
namespace {

constexpr std::int64_t kTypicalPercent = 95;
constexpr std::size_t kMostRememberedShapes = 512;

}  // namespace

Fgd::Fgd(Bins& bins, std::span<const Demand> pods) : bins_(&bins) {
  std::map<PodShape, std::int64_t> counts;
  for (const Demand& pod : pods) ++counts[shape_of(pod)];
  std::vector<std::pair<std::int64_t, PodShape>> commonest;
  for (const auto& [shape, count] : counts) commonest.emplace_back(count, shape);
  std::ranges::sort(commonest, std::greater());

  for (const auto& [count, shape] : commonest) {
    if (remembered_.size() < kMostRememberedShapes) remembered_.emplace(shape, Scores(bins.all().size()));
    if (typical_pods_ * 100 >= std::ssize(pods) * kTypicalPercent) continue;
    const auto& [cpus, each, devices, models] = shape;
    typical_.push_back({.claim = {.gpus = each.part(devices, 1), .cpus = cpus},
                        .allowed_kinds = bins.kinds_allowed_by(models),
                        .pods = count});
    typical_pods_ += count;
  }
}

std::optional<Choice> Fgd::choose(const Demand& pod) {
  const Claim claim = claim_of(pod);
  const std::vector<bool>& allowed = bins_->kinds_allowed_by(pod.gpus.model);
  const std::span<const Bin> bins = bins_->all();
  const auto remembered = remembered_.find(shape_of(pod));
  Scores fresh(remembered == remembered_.end() ? bins.size() : 0);
  Scores& scores = fresh.empty() ? remembered->second : fresh;

  std::optional<Choice> best;
  for (std::size_t index = 0; index < bins.size(); ++index) {
    const Bin& bin = bins[index];
    if (!allowed[bin.kind] || !bin.room.holds(claim, /*auxiliary_places=*/0)) continue;
    if (!scores[index]) scores[index] = score(bin, claim);
    if (best && scores[index]->points <= scores[best->bin]->points) continue;
    best = {.bin = index, .level = scores[index]->level};
  }
  return best;
}

void Fgd::refresh(std::size_t bin) {
  for (auto& [shape, scores] : remembered_) scores[bin].reset();
}

Fgd::PodShape Fgd::shape_of(const Demand& pod) {
  const Claim claim = claim_of(pod);
  return {claim.cpus, std::min(claim.gpus, kWholeGpu), devices_of(claim.gpus), pod.gpus.model};
}

std::int64_t Fgd::fragmentation(schedule::KindId kind, const schedule::Room& room) const {
  const GpuAmount free = room.gpus();
  std::int64_t total = 0;
  for (const auto& [claim, allowed_kinds, pods] : typical_) {
    const bool can_use =
        claim.gpus > GpuAmount() && allowed_kinds[kind] && room.holds(claim, /*auxiliary_places=*/0);
    const GpuAmount waste =
        can_use ? std::accumulate(room.shares.begin(), std::ranges::lower_bound(room.shares, claim.gpus),
                                  GpuAmount())
                : free;
    total += pods * waste.units();
  }
  return total;
}

Fgd::Score Fgd::score(const Bin& bin, const Claim& claim) const {
  const std::int64_t before = fragmentation(bin.kind, bin.room);
  const auto score_at = [&](GpuAmount level) {
    schedule::Room after = bin.room;
    after.take(claim, level);
    const double fall_in_gpus = static_cast<double>(before - fragmentation(bin.kind, after)) /
                                static_cast<double>(typical_pods_ * kWholeGpu.units());
    return Score{.points = static_cast<int>(100 / (1 + std::exp(-fall_in_gpus))), .level = level};
  };
  if (!is_share(claim.gpus)) return score_at(kWholeGpu);

  std::optional<Score> best;
  for (auto gpu = bin.gpus.begin(); gpu != bin.gpus.end(); ++gpu) {
    const bool was_tried = std::find(bin.gpus.begin(), gpu, *gpu) != gpu;
    if (*gpu < claim.gpus || was_tried) continue;
    const Score here = score_at(*gpu);
    if (!best || here.points > best->points) best = here;
  }
  return *best;
}

}  // namespace weir::replay
