#include "schedule/node_index.hpp"

#include "schedule/tight.hpp"

namespace weir::schedule {
namespace {

using Order = Stock::Order;

/// The lower the better, by the first term that differs.
using Rank = std::array<std::int64_t, 5>;

/// Keeps the best of the rooms that it is shown.
class Contest {
 public:
  explicit Contest(const Search& search) : search_(search) {}

  void enter(const Rank& rank, const Peers& peers, const Claim& claim, GpuAmount level) {
    if (winner_ && rank > rank_) return;
    const bool is_tied = winner_ && rank == rank_;
    for (const NodeId node : peers.nodes) {
      if (is_tied && node >= winner_->node) return;
      if (search_.allows && !search_.allows(node)) continue;
      winner_ = {.node = node, .claim = claim, .level = level};
      rank_ = rank;
      return;
    }
  }

  /// Whether a rank that starts with `first` could win.
  bool is_open_to(std::int64_t first) const { return !winner_ || first <= rank_.front(); }
  const std::optional<Fit>& winner() const { return winner_; }

 private:
  const Search& search_;
  std::optional<Fit> winner_;
  Rank rank_{};
};

/// The order of `best`, after a term that outranks it.
Rank best_fit_rank(GpuAmount first, const Peers& peers, const Claim& claim) {
  return {first.units(), (peers.gpus - claim.gpus).units(), (peers.room.cpus - claim.cpus).units(),
          (peers.room.memory - claim.memory).units(), -claim.auxiliary_places * peers.room.auxiliary_jobs};
}

GpuAmount fullest_level(const Room& room, const Claim& claim) {
  return is_share(claim.gpus) ? room.tightest_for(claim.gpus) : kWholeGpu;
}

void enter_best(Contest& contest, const Stock& stock, const Claim& claim, int auxiliary_places) {
  stock.for_each_holding(claim, auxiliary_places, Order::FullestFirst, [&](const Peers& peers) {
    const GpuAmount left = peers.gpus - claim.gpus;
    if (contest.is_open_to(left.units())) {
      contest.enter(best_fit_rank(left, peers, claim), peers, claim, fullest_level(peers.room, claim));
    }
    // The rooms to come have at least as many whole GPUs.
    return contest.is_open_to((whole_gpus(peers.room.whole_gpus) - claim.gpus).units());
  });
}

void enter_worst(Contest& contest, const Stock& stock, const Claim& claim, int auxiliary_places) {
  // Fine enough that no two different fractions of a node's GPUs round to the same.
  constexpr std::int64_t kParts = 4'000'000'000;
  const GpuAmount all = whole_gpus(stock.shape().gpus.count);
  const std::int64_t devices = std::max(stock.shape().gpus.count, 1);
  stock.for_each_holding(claim, auxiliary_places, Order::EmptiestFirst, [&](const Peers& peers) {
    const std::int64_t used = (all - peers.gpus).units() * kParts / devices;
    if (contest.is_open_to(used)) {
      contest.enter({used, claim.auxiliary_places * peers.room.auxiliary_jobs}, peers, claim,
                    fullest_level(peers.room, claim));
    }
    // The rooms to come have at least as many GPUs in use, if only by a thousandth each.
    return contest.is_open_to((stock.shape().gpus.count - peers.room.whole_gpus) * kParts / devices);
  });
}

void enter_tight(Contest& contest, std::span<const Stock> stocks, const Search& search) {
  // Left until a room is found, so that a search that fails costs next to nothing.
  std::vector<Tariff> tariffs;
  for (std::size_t index = 0; index < search.options.size(); ++index) {
    const auto& [kind, claim] = search.options[index];
    stocks[kind].for_each_holding(claim, search.auxiliary_places, Order::FullestFirst,
                                  [&](const Peers& peers) {
                                    if (tariffs.empty())
                                      tariffs = Tariff::for_options(search.options, stocks, search.mix);
                                    const auto [charge, level] = tariffs[index].quote(peers);
                                    if (contest.is_open_to(charge.units())) {
                                      contest.enter(best_fit_rank(charge, peers, claim), peers, claim, level);
                                    }
                                    return true;
                                  });
  }
}

}  // namespace

KindId NodeIndex::add_kind(const Shape& shape) {
  stocks_.emplace_back(shape);
  return stocks_.size() - 1;
}

void NodeIndex::put(NodeId node, KindId kind, Room room) {
  const auto [found, is_new] = nodes_.try_emplace(node.value);
  Entry& entry = found->second;
  if (!is_new) stocks_[entry.kind].remove(node, entry.place);
  entry = {.kind = kind, .place = stocks_.at(kind).add(node, std::move(room))};
}

void NodeIndex::erase(NodeId node) {
  const auto removed = nodes_.extract(node.value);
  if (removed) stocks_[removed.mapped().kind].remove(node, removed.mapped().place);
}

std::optional<Fit> NodeIndex::choose(const Search& search) const {
  for (const Option& option : search.options)
    ensure(option.kind < stocks_.size(), "an option's kind is known");
  Contest contest(search);
  if (search.fitting == Fitting::Tight) {
    enter_tight(contest, stocks_, search);
  } else {
    const auto enter = search.fitting == Fitting::Best ? enter_best : enter_worst;
    for (const auto& [kind, claim] : search.options)
      enter(contest, stocks_[kind], claim, search.auxiliary_places);
  }
  return contest.winner();
}

int NodeIndex::count(const Option& option, int auxiliary_places, int enough) const {
  int found = 0;
  stocks_.at(option.kind)
      .for_each_holding(option.claim, auxiliary_places, Order::EmptiestFirst, [&](const Peers& peers) {
        found += static_cast<int>(peers.nodes.size());
        return found < enough;
      });
  return std::min(found, enough);
}

std::vector<NodeId> NodeIndex::emptiest(KindId kind, int count) const {
  return stocks_.at(kind).emptiest(count);
}

}  // namespace weir::schedule
