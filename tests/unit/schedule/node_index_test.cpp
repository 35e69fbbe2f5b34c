#include "schedule/node_index.hpp"

#include <gmock/gmock.h>

#include "sim/dice.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;

constexpr int kPlaces = 3;

const Shape kLarge{.gpus = {"h100", 8}, .cpus = whole_cpus(8), .memory = gibibytes(8)};

Room with_gpus(int whole, std::vector<GpuAmount> shares = {}) {
  return {.whole_gpus = whole, .shares = std::move(shares), .cpus = kLarge.cpus, .memory = kLarge.memory};
}

TEST(NodeIndex, ANodeIsWhereItWasLastPut) {
  NodeIndex index;
  const Option one{index.add_kind(kLarge), {.gpus = kWholeGpu}};
  const Option other{index.add_kind(kLarge), {.gpus = kWholeGpu}};
  index.put(NodeId{1}, one.kind, with_gpus(8));
  index.put(NodeId{1}, other.kind, with_gpus(1));
  EXPECT_EQ(index.count(one, kPlaces, 10), 0);
  EXPECT_EQ(index.count(other, kPlaces, 10), 1);

  index.erase(NodeId{1});
  index.erase(NodeId{1});
  EXPECT_EQ(index.count(other, kPlaces, 10), 0);
}

TEST(NodeIndex, SharesOfSeveralGpusDoNotAddUp) {
  NodeIndex index;
  const KindId kind = index.add_kind(kLarge);
  index.put(NodeId{1}, kind, with_gpus(0, {GpuAmount(600), GpuAmount(700)}));
  EXPECT_EQ(index.count({kind, {.gpus = GpuAmount(700)}}, kPlaces, 10), 1);
  EXPECT_EQ(index.count({kind, {.gpus = GpuAmount(701)}}, kPlaces, 10), 0);
  EXPECT_EQ(index.count({kind, {.gpus = kWholeGpu}}, kPlaces, 10), 0);
}

TEST(NodeIndex, TheEmptiestHaveTheMostWholeGpusFree) {
  NodeIndex index;
  const KindId kind = index.add_kind(kLarge);
  index.put(NodeId{5}, kind, with_gpus(8));
  index.put(NodeId{4}, kind, with_gpus(8));
  index.put(NodeId{3}, kind, with_gpus(0, {GpuAmount(900), GpuAmount(900), GpuAmount(900)}));
  index.put(NodeId{2}, kind, with_gpus(1, {GpuAmount(100)}));
  index.put(NodeId{1}, kind, with_gpus(1));
  EXPECT_THAT(index.emptiest(kind, 1), ElementsAre(NodeId{4}));
  EXPECT_THAT(index.emptiest(kind, 9), ElementsAre(NodeId{4}, NodeId{5}, NodeId{2}, NodeId{1}, NodeId{3}));
}

TEST(NodeIndex, ACopySharesNothing) {
  NodeIndex index;
  const KindId kind = index.add_kind(kLarge);
  index.put(NodeId{1}, kind, with_gpus(8));
  NodeIndex copy = index;
  copy.erase(NodeId{1});
  EXPECT_THAT(index.emptiest(kind, 1), ElementsAre(NodeId{1}));
}

/// An index under random changes, beside a plain list of the same nodes.
struct AgainstBruteForce : testing::TestWithParam<int> {
  struct Node {
    KindId kind;
    Room room;
  };

  NodeIndex rebuilt() const {
    NodeIndex fresh;
    for (const Shape& shape : shapes) fresh.add_kind(shape);
    for (const auto& [id, node] : nodes) fresh.put(id, node.kind, node.room);
    return fresh;
  }

  void change_a_node() {
    const NodeId id{dice.between(1, 60)};
    if (dice.percent(20)) {
      nodes.erase(id);
      return index.erase(id);
    }
    const KindId kind = dice.between(0, 2);
    const int gpus = shapes[kind].gpus.count;
    Room room{.whole_gpus = dice.between(0, dice.between(0, gpus)),
              .cpus = whole_cpus(dice.between(0, 4)),
              .memory = gibibytes(dice.between(0, 4)),
              .auxiliary_jobs = dice.between(0, kPlaces)};
    room.shares.resize(dice.between(0, std::min(gpus - room.whole_gpus, 3)));
    std::ranges::generate(room.shares, [&] { return GpuAmount(250 * dice.between(1, 3)); });
    std::ranges::sort(room.shares);
    nodes[id] = {kind, room};
    index.put(id, kind, room);
  }

  std::vector<Option> note_a_demand() {
    const Demand demand{
        .gpus = {.model = dice.percent(20) ? "t4" : "",
                 .count = GpuAmount(dice.one_of(std::array{0, 250, 500, 750, 1000, 2000, 5000}))},
        .cpus = whole_cpus(dice.between(0, 4)),
        .memory = gibibytes(dice.between(0, 4))};
    mix.note(demand);
    std::vector<Option> options;
    for (KindId kind = 0; kind < shapes.size(); ++kind) {
      if (const auto claim = claim_on(shapes[kind], demand)) options.push_back({kind, *claim});
    }
    return options;
  }

  /// For `best` and `worst`, as they are described.
  std::array<double, 4> rank(const Node& node, const Claim& claim, Fitting fitting) const {
    const auto real = [](auto amount) { return static_cast<double>(amount.units()); };
    const double company = claim.auxiliary_places * node.room.auxiliary_jobs;
    if (fitting == Fitting::Best) {
      return {real(node.room.gpus()), real(node.room.cpus), real(node.room.memory), -company};
    }
    const double all = real(whole_gpus(shapes[node.kind].gpus.count));
    return {all == 0 ? -1 : -real(node.room.gpus()) / all, company};
  }

  std::optional<NodeId> brute_force(const Search& search) const {
    std::set<std::pair<std::array<double, 4>, NodeId>> ranked;
    for (const auto& [kind, claim] : search.options) {
      for (const auto& [id, node] : nodes) {
        if (node.kind != kind || !node.room.holds(claim, kPlaces) || !search.allows(id)) continue;
        ranked.emplace(rank(node, claim, search.fitting), id);
      }
    }
    return ranked.empty() ? std::nullopt : std::optional(ranked.begin()->second);
  }

  sim::Dice dice{static_cast<std::uint64_t>(GetParam())};
  std::vector<Shape> shapes{
      kLarge, {{"t4", 3}, whole_cpus(4), gibibytes(4)}, {{}, whole_cpus(4), gibibytes(4)}};
  std::map<NodeId, Node> nodes;
  NodeIndex index = rebuilt();
  Mix mix;
};

TEST_P(AgainstBruteForce, CountsTheSame) {
  for (int step = 0; step < 500; ++step) {
    change_a_node();
    for (const Option& option : note_a_demand()) {
      const auto holds = [&](const auto& entry) {
        return entry.second.kind == option.kind && entry.second.room.holds(option.claim, kPlaces);
      };
      const int enough = dice.between(0, 12);
      ASSERT_EQ(index.count(option, kPlaces, enough),
                std::min<std::int64_t>(std::ranges::count_if(nodes, holds), enough));
    }
  }
}

TEST_P(AgainstBruteForce, BestAndWorstChooseTheSame) {
  for (int step = 0; step < 500; ++step) {
    change_a_node();
    const int stride = dice.between(1, 4);
    const std::vector<Option> options = note_a_demand();
    for (const Fitting fitting : {Fitting::Best, Fitting::Worst}) {
      const Search search{options, fitting, kPlaces, mix, [&](NodeId id) { return id.value % stride == 0; }};
      const auto fit = index.choose(search);
      ASSERT_EQ(fit ? std::optional(fit->node) : std::nullopt, brute_force(search)) << "step " << step;
      if (!fit) continue;
      const Room& room = nodes.at(fit->node).room;
      ASSERT_EQ(fit->level, is_share(fit->claim.gpus) ? room.tightest_for(fit->claim.gpus) : kWholeGpu);
    }
  }
}

TEST_P(AgainstBruteForce, TightFindsRoomIfThereIsAnyAndForgetsHowItCameToBe) {
  for (int step = 0; step < 300; ++step) {
    change_a_node();
    const int stride = dice.between(1, 4);
    const std::vector<Option> options = note_a_demand();
    const Search search{options, Fitting::Tight, kPlaces, mix,
                        [&](NodeId id) { return id.value % stride == 0; }};
    const auto fit = index.choose(search);
    ASSERT_EQ(fit.has_value(), brute_force(search).has_value()) << "step " << step;
    if (!fit) continue;
    const Room& room = nodes.at(fit->node).room;
    ASSERT_TRUE(search.allows(fit->node) && room.holds(fit->claim, kPlaces));
    ASSERT_TRUE(fit->level == kWholeGpu
                    ? room.whole_gpus >= devices_of(fit->claim.gpus)
                    : fit->level >= fit->claim.gpus && std::ranges::count(room.shares, fit->level) > 0);
    const auto again = rebuilt().choose(search);
    ASSERT_EQ(std::pair(again->node, again->level), std::pair(fit->node, fit->level));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgainstBruteForce, testing::Range(1, 6));

}  // namespace
}  // namespace weir::schedule
