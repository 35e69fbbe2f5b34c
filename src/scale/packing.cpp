#include "scale/packing.hpp"

namespace weir::scale {
namespace {

/// Best fit prefers the least, in this order.
auto slack_of(const schedule::Room& room) {
  return std::tuple(room.gpus(), room.cpus, room.memory);
}

}  // namespace

Packing::Packing(std::span<const Need> needs, const ByName<Supply>& supplies) : needs_(needs) {
  for (const Need& need : needs) unserved_.push_back(need.jobs);
  for (const auto& [group, supply] : supplies) {
    headroom_[group] = supply.headroom;
    for (const OpenNode& node : supply.coming)
      bins_.push_back({.group = group, .shape = &node.shape, .room = node.room, .coming = &node});
  }
  std::ranges::sort(bins_, {}, [](const Bin& bin) { return bin.coming->id; });
}

void Packing::seat(std::size_t need, Seating seating) {
  const auto slack = [](const Bin* bin) { return slack_of(bin->room); };
  std::vector<Bin*> usable;
  for (Bin& bin : bins_) {
    if (bin.room.gpus() >= needs_[need].demand.gpus.count &&
        needs_[need].pool->find_group(bin.group) != nullptr)
      usable.push_back(&bin);
  }
  if (seating == Seating::BestFit) std::ranges::stable_sort(usable, {}, slack);
  for (Bin* bin : usable) unserved_[need] -= put(*bin, need, unserved_[need]);
}

void Packing::launch(std::size_t need, const Choice& choice) {
  for (int& headroom = headroom_.at(choice.group); headroom > 0 && unserved_[need] > 0; --headroom) {
    Bin bin = new_bin(choice);
    const int placed = put(bin, need, unserved_[need]);
    if (placed == 0) return;
    unserved_[need] -= placed;
    bins_.push_back(std::move(bin));
  }
}

void Packing::economise(std::size_t first, std::span<const Choice> choices) {
  // The newest nodes are the emptiest, so they gain most from what headroom is left.
  for (std::size_t position = bins_.size(); position-- > first;) {
    ++headroom_.at(bins_[position].group);
    const std::vector<Bin> cheapest = cheapest_for(bins_[position], choices);
    headroom_.at(cheapest.front().group) -= static_cast<int>(cheapest.size());
    bins_.insert(bins_.erase(bins_.begin() + position), cheapest.begin(), cheapest.end());
  }
}

void Packing::drop_unused_launches() {
  const auto is_unused = [](const Bin& bin) { return bin.offer != nullptr && bin.jobs.empty(); };
  for (const Bin& bin : bins_) {
    if (is_unused(bin)) ++headroom_.at(bin.group);
  }
  std::erase_if(bins_, is_unused);
}

Packing Packing::emptied() const {
  Packing empty = *this;
  std::ranges::transform(needs_, empty.unserved_.begin(), &Need::jobs);
  for (Bin& bin : empty.bins_) {
    bin.room = bin.coming != nullptr ? bin.coming->room : schedule::Room::of(*bin.shape);
    bin.jobs.clear();
  }
  return empty;
}

bool Packing::serves_all() const {
  return std::ranges::all_of(unserved_, [](int jobs) { return jobs == 0; });
}

bool Packing::is_better_than(const Packing& other) const {
  if (unserved_ != other.unserved_) return unserved_ < other.unserved_;
  return std::pair(price_of(bins_), nodes()) < std::pair(price_of(other.bins_), other.nodes());
}

Plan Packing::to_plan() const {
  Plan plan{.awaited = std::vector<std::map<NodeId, int>>(needs_.size()), .serves_all = serves_all()};
  for (const Bin& bin : bins_) {
    if (bin.offer != nullptr) {
      plan.launches.push_back(
          {.group = std::string(bin.group), .offer = *bin.offer, .need = bin.jobs.begin()->first});
      continue;
    }
    for (const auto& [need, jobs] : bin.jobs) plan.awaited[need][bin.coming->id] = jobs;
  }
  return plan;
}

Packing::Bin Packing::new_bin(const Choice& choice) {
  return {.group = choice.group,
          .shape = &choice.shape,
          .room = schedule::Room::of(choice.shape),
          .offer = choice.offer,
          .price = choice.price};
}

Money Packing::price_of(std::span<const Bin> bins) {
  Money price;
  for (const Bin& bin : bins) price += bin.price;
  return price;
}

/// Adds up to `jobs` jobs of the need to `bin`, and says how many fitted.
int Packing::put(Bin& bin, std::size_t need, int jobs) const {
  const auto claim = jobs > 0 ? claim_on(*bin.shape, needs_[need].demand) : std::nullopt;
  if (!claim) return 0;
  int placed = 0;
  for (; placed < jobs && bin.room.holds(*claim, needs_[need].pool->auxiliary_places); ++placed)
    bin.room.take(*claim, bin.room.tightest_for(claim->gpus));
  if (placed > 0) bin.jobs[need] += placed;
  return placed;
}

/// New nodes of one offer that hold all of `jobs`, if `most_nodes` are enough.
std::optional<std::vector<Packing::Bin>> Packing::spread(const Jobs& jobs, const Choice& choice,
                                                         int most_nodes) const {
  std::vector<Bin> bins;
  for (auto [need, left] : jobs) {
    for (Bin& bin : bins) left -= put(bin, need, left);
    while (left > 0) {
      if (std::ssize(bins) >= most_nodes) return std::nullopt;
      const int placed = put(bins.emplace_back(new_bin(choice)), need, left);
      if (placed == 0) return std::nullopt;
      left -= placed;
    }
  }
  return bins;
}

std::vector<Packing::Bin> Packing::cheapest_for(const Bin& bin, std::span<const Choice> choices) const {
  std::vector<Bin> cheapest{bin};
  for (const Choice& choice : choices) {
    if (choice.price >= price_of(cheapest)) continue;
    auto others = spread(bin.jobs, choice, headroom_.at(choice.group));
    if (others && price_of(*others) < price_of(cheapest)) cheapest = *std::move(others);
  }
  return cheapest;
}

}  // namespace weir::scale
