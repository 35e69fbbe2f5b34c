#include "replay/pack.hpp"

#include "replay/fgd.hpp"
#include "schedule/node_index.hpp"

namespace weir::replay {
namespace {

/// Chooses as the server does: with its index, and a mix of the pods that have arrived.
class Fitter {
 public:
  /// `bins` must outlive it.
  Fitter(Bins& bins, Fitting fitting) : bins_(&bins), fitting_(fitting) {
    for (const Shape& kind : bins.kinds()) index_.add_kind(kind);
    for (std::size_t bin = 0; bin < bins.all().size(); ++bin) refresh(bin);
  }

  std::optional<Choice> choose(const Demand& pod) {
    mix_.note(pod);
    const Claim claim = claim_of(pod);
    const std::vector<bool>& allowed = bins_->kinds_allowed_by(pod.gpus.model);
    std::vector<schedule::Option> options;
    for (schedule::KindId kind = 0; kind < allowed.size(); ++kind) {
      if (allowed[kind] && is_within(bins_->kinds()[kind], claim)) options.push_back({kind, claim});
    }
    const auto fit = index_.choose({.options = options, .fitting = fitting_, .mix = mix_});
    if (!fit) return std::nullopt;
    return Choice{.bin = static_cast<std::size_t>(fit->node.value - 1), .level = fit->level};
  }

  void refresh(std::size_t bin) {
    const Bin& changed = bins_->all()[bin];
    index_.put(NodeId{static_cast<std::int64_t>(bin) + 1}, changed.kind, changed.room);
  }

 private:
  Bins* bins_;
  Fitting fitting_;
  schedule::NodeIndex index_;
  schedule::Mix mix_;
};

/// The given part of `whole` as a percentage, to the nearest thousandth.
Figure percent(GpuAmount part, GpuAmount whole) {
  return Figure((scaled(part.units(), 200'000, whole.units()) + 1) / 2);
}

}  // namespace

Packing pack(std::span<const Shape> nodes, std::span<const Demand> pods, Packer packer,
             const std::function<void(std::size_t)>& on_progress) {
  Bins bins(nodes);
  const auto pack_with = [&](auto chooser) {
    Packing packing(pods.size());
    for (std::size_t pod = 0; pod < pods.size(); ++pod) {
      if (const auto choice = chooser.choose(pods[pod])) {
        packing[pod] = PodPlace{.node = choice->bin, .gpus = bins.put(claim_of(pods[pod]), *choice)};
        chooser.refresh(choice->bin);
      }
      if (on_progress) on_progress(pod + 1);
    }
    return packing;
  };
  switch (packer) {
    case Packer::Tight: return pack_with(Fitter(bins, Fitting::Tight));
    case Packer::Best: return pack_with(Fitter(bins, Fitting::Best));
    case Packer::Worst: return pack_with(Fitter(bins, Fitting::Worst));
    case Packer::Fgd: return pack_with(Fgd(bins, pods));
  }
  std::unreachable();
}

PackingSummary summarise(std::span<const Shape> nodes, std::span<const Demand> pods, Packer packer,
                         const Packing& packing) {
  PackingSummary summary{.fitting = packer, .nodes = std::ssize(nodes), .pods = std::ssize(pods)};
  for (const Shape& node : nodes) summary.gpus += node.gpus.count;
  const GpuAmount capacity = whole_gpus(summary.gpus);
  const GpuAmount half_percent = capacity.part(1, 200);

  GpuAmount arrived;
  GpuAmount allocated;
  GpuAmount sum_at_100;
  std::int64_t arrivals_at_100 = 0;
  for (std::size_t pod = 0; pod < pods.size(); ++pod) {
    arrived += pods[pod].gpus.count;
    if (packing[pod]) allocated += pods[pod].gpus.count;
    ++(packing[pod] ? summary.placed : summary.dropped);
    if (arrived >= capacity - half_percent && (arrived < capacity + half_percent || arrivals_at_100 == 0)) {
      sum_at_100 += allocated;
      ++arrivals_at_100;
    }
  }
  summary.arrived_percent = percent(arrived, capacity);
  summary.allocated_percent = percent(allocated, capacity);
  if (arrivals_at_100 > 0)
    summary.allocated_at_100_percent = percent(sum_at_100, capacity.part(arrivals_at_100, 1));
  return summary;
}

}  // namespace weir::replay
