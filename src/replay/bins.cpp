#include "replay/bins.hpp"

#include "model/gpu_models.hpp"

namespace weir::replay {

Claim claim_of(const Demand& pod) {
  return {.gpus = pod.gpus.count, .cpus = pod.cpus.value_or(Cpus()), .memory = pod.memory.value_or(Bytes())};
}

Bins::Bins(std::span<const Shape> nodes) {
  std::map<Shape, schedule::KindId> ids;
  for (const Shape& node : nodes) {
    const auto [id, is_new] = ids.emplace(node, kinds_.size());
    if (is_new) kinds_.push_back(node);
    bins_.push_back({.kind = id->second,
                     .gpus = std::vector(node.gpus.count, kWholeGpu),
                     .room = schedule::Room::of(node)});
  }
}

const std::vector<bool>& Bins::kinds_allowed_by(const std::string& models) {
  const auto [known, is_new] = allowed_kinds_.try_emplace(models);
  if (is_new) {
    for (const Shape& kind : kinds_) known->second.push_back(gpu_model_matches(models, kind.gpus.model));
  }
  return known->second;
}

std::vector<int> Bins::put(const Claim& claim, Choice choice) {
  Bin& bin = bins_.at(choice.bin);
  std::vector<int> taken;
  while (std::ssize(taken) < devices_of(claim.gpus)) {
    const auto gpu = std::ranges::find(bin.gpus, choice.level);
    ensure(gpu != bin.gpus.end(), "a chosen node has the GPUs");
    *gpu -= std::min(claim.gpus, kWholeGpu);
    taken.push_back(static_cast<int>(gpu - bin.gpus.begin()));
  }
  bin.room.take(claim, choice.level);
  return taken;
}

}  // namespace weir::replay
