#include <gmock/gmock.h>

#include "schedule/node_index.hpp"
#include "sim/dice.hpp"

namespace weir::schedule {
namespace {

/// With 10 CPUs and 10Gi for each GPU, or in all if there is none.
Shape shape_of(int gpus, std::string model = "h100") {
  return {{std::move(model), gpus}, whole_cpus(10 * std::max(gpus, 1)), gibibytes(10 * std::max(gpus, 1))};
}

Demand wanting(std::string_view gpus, std::optional<int> cpus = {}) {
  return {.gpus = *parse_gpu_request(gpus), .cpus = cpus.transform(whole_cpus)};
}

struct Fittings : testing::Test {
  /// A node that runs `jobs`, each share on a GPU of its own.
  NodeId add(const Shape& shape, const std::vector<Demand>& jobs = {}) {
    const KindId kind = std::ranges::find(shapes, shape) - shapes.begin();
    if (kind == shapes.size()) index.add_kind(shapes.emplace_back(shape));
    Room room = Room::of(shape);
    for (const Demand& job : jobs) room.take(*claim_on(shape, job), kWholeGpu);
    index.put(NodeId{++nodes}, kind, room);
    return NodeId{nodes};
  }

  void seen(int times, const Demand& demand) {
    for (int time = 0; time < times; ++time) mix.note(demand);
  }

  std::optional<Fit> fit(Fitting fitting, const Demand& demand) {
    mix.note(demand);
    std::vector<Option> options;
    for (KindId kind = 0; kind < shapes.size(); ++kind) {
      if (const auto claim = claim_on(shapes[kind], demand)) options.push_back({kind, *claim});
    }
    return index.choose({.options = options, .fitting = fitting, .auxiliary_places = 100, .mix = mix});
  }

  std::optional<NodeId> choice(Fitting fitting, const Demand& demand) {
    return fit(fitting, demand).transform([](const Fit& found) { return found.node; });
  }

  /// The nodes that take `demand`, in the order of preference. It empties the index of them.
  std::vector<NodeId> preference(Fitting fitting, const Demand& demand) {
    std::vector<NodeId> order;
    while (const auto node = choice(fitting, demand)) index.erase(order.emplace_back(*node));
    return order;
  }

  std::vector<Shape> shapes;
  std::int64_t nodes = 0;
  NodeIndex index;
  Mix mix;
};

using Best = Fittings;
using Worst = Fittings;
using Tight = Fittings;
using testing::ElementsAre;

// Determined's case 12. It scores a full node highest, and filters it out elsewhere.
TEST_F(Best, PrefersFewerFreeGpus) {
  const NodeId nine_free = add(shape_of(10), {wanting("1")});
  const NodeId one_free = add(shape_of(10), {wanting("9")});
  add(shape_of(10), {wanting("10")});
  EXPECT_THAT(preference(Fitting::Best, wanting("1")), ElementsAre(one_free, nine_free));
}

// Determined's case 13.
TEST_F(Worst, PrefersMoreFreeGpus) {
  add(shape_of(1), {wanting("1")});
  const NodeId half_free = add(shape_of(10), {wanting("5")});
  const NodeId all_free = add(shape_of(10));
  EXPECT_THAT(preference(Fitting::Worst, wanting("1")), ElementsAre(all_free, half_free));
}

// Determined's case 14.
TEST_F(Best, PrefersTheSmallerOfTwoEmptyNodes) {
  add(shape_of(4));
  const NodeId small = add(shape_of(1));
  EXPECT_EQ(choice(Fitting::Best, wanting("1")), small);
}

// Determined's case 15.
TEST_F(Worst, GoesByTheFractionAndNotTheNumber) {
  add(shape_of(5), {wanting("3")});
  const NodeId half_free = add(shape_of(2), {wanting("1")});
  EXPECT_EQ(choice(Fitting::Worst, wanting("1")), half_free);
}

// Determined's case 16.
TEST_F(Best, GathersAuxiliaryJobsWhereWorstSpreadsThem) {
  const NodeId idle = add(shape_of(4));
  const NodeId busy = add(shape_of(4), {Demand{}});
  EXPECT_EQ(choice(Fitting::Best, {}), busy);
  EXPECT_EQ(choice(Fitting::Worst, {}), idle);
}

TEST_F(Best, ThenPrefersFewerCpusAndThenTheOlderNode) {
  const NodeId older = add(shape_of(4), {wanting("1", 1)});
  const NodeId newer = add(shape_of(4), {wanting("1", 1)});
  const NodeId fewer_cpus = add(shape_of(4), {wanting("1", 20)});
  EXPECT_THAT(preference(Fitting::Best, wanting("1")), ElementsAre(fewer_cpus, older, newer));
}

TEST_F(Best, PutsAShareOnTheFullestGpuThatHoldsIt) {
  add(shape_of(4), {wanting("0.2"), wanting("0.6"), wanting("0.8")});
  EXPECT_EQ(fit(Fitting::Best, wanting("0.3"))->level, GpuAmount(400));
}

TEST_F(Tight, LeavesALeftoverThatRequestsFit) {
  seen(100, wanting("0.3"));
  add(shape_of(2), {wanting("0.6"), wanting("0.4")});
  // Of 0.4 and 0.6 free, the second leaves room for one more.
  EXPECT_EQ(fit(Fitting::Tight, wanting("0.3"))->level, GpuAmount(600));
}

TEST_F(Tight, GivesASmallShareTheLeftoverThatNothingElseFits) {
  seen(100, wanting("0.5"));
  add(shape_of(1), {wanting("0.5")});
  const NodeId awkward = add(shape_of(8), {wanting("0.8")});
  EXPECT_EQ(choice(Fitting::Tight, wanting("0.1")), awkward);
}

TEST_F(Tight, SendsAHungryJobToTheNodeWithCpusToSpare) {
  seen(100, wanting("1", 10));
  add(shape_of(4), {wanting("1", 10)});
  const NodeId rich = add({{"h100", 4}, whole_cpus(100), gibibytes(40)});
  EXPECT_EQ(choice(Fitting::Tight, wanting("1", 30)), rich);
}

TEST_F(Tight, SparesTheModelThatOthersNeedForAsLongAsTheyDo) {
  const NodeId t4 = add(shape_of(4, "t4"));
  const NodeId h100 = add(shape_of(4, "h100"));
  seen(Mix::kHalfLife * 3, wanting("turing:1"));
  EXPECT_EQ(choice(Fitting::Tight, wanting("1")), h100);
  // Fewer than before, but later.
  seen(Mix::kHalfLife * 2, wanting("h100:1"));
  EXPECT_EQ(choice(Fitting::Tight, wanting("1")), t4);
}

TEST_F(Tight, KeepsALargeNodeIdleForLargeRequests) {
  seen(10, wanting("8", 8));
  seen(100, wanting("1", 12));
  add(shape_of(8));
  const NodeId opened = add(shape_of(8), {wanting("1", 12)});
  EXPECT_EQ(choice(Fitting::Tight, wanting("1", 12)), opened);
}

TEST_F(Tight, PutsAJobWithoutGpusWhereItStrandsNone) {
  seen(100, wanting("1"));
  add(shape_of(8));
  add(shape_of(8), {wanting("7")});
  const NodeId already_short = add(shape_of(8), {wanting("4"), wanting("0", 2)});
  const NodeId without_gpus = add(shape_of(0));
  const std::vector<NodeId> order = preference(Fitting::Tight, wanting("0", 2));
  EXPECT_THAT(std::span(order).first(2), ElementsAre(without_gpus, already_short));
}

TEST_F(Tight, IsBestFitForWholeGpusOnIdenticalNodesAsJobsComeAndGo) {
  const Shape shape{{"h100", 8}, whole_cpus(100), gibibytes(1000)};
  std::vector<Claim> used(20);
  for (std::size_t node = 0; node < used.size(); ++node) add(shape);
  const auto refresh = [&](NodeId node) {
    Room room = Room::of(shape);
    room.take(used[node.value - 1], kWholeGpu);
    index.put(node, 0, room);
  };
  sim::Dice dice(1);
  std::vector<Fit> running;
  for (int step = 0; step < 3000; ++step) {
    const Demand demand = wanting(dice.one_of(std::array{"1", "1", "1", "2", "3", "4", "8"}));
    const auto placed = fit(Fitting::Tight, demand);
    ASSERT_EQ(placed ? std::optional(placed->node) : std::nullopt, choice(Fitting::Best, demand)) << step;
    if (placed) {
      used[placed->node.value - 1] += running.emplace_back(*placed).claim;
      refresh(placed->node);
    }
    if (running.size() < 45) continue;
    std::swap(dice.one_of(running), running.back());
    used[running.back().node.value - 1] -= running.back().claim;
    refresh(running.back().node);
    running.pop_back();
  }
}

TEST(Mix, StaysBoundedAndKeepsWhatIsCommon) {
  const Shape shape = shape_of(8);
  Mix mix;
  for (int job = 0; job < 5000; ++job) {
    mix.note(job % 10 == 0
                 ? wanting("8")
                 : Demand{.gpus = {.count = kWholeGpu}, .selector = {{"host", std::to_string(job)}}});
  }
  EXPECT_EQ(mix.weights().size(), Mix::kMostSorts);
  const auto heaviest = std::ranges::max_element(mix.weights());
  EXPECT_GT(*heaviest, 200);
  EXPECT_EQ(mix.claims_on(0, shape)[heaviest - mix.weights().begin()].gpus, whole_gpus(8));
}

TEST(Mix, CountsDemandsThatDifferALittleAsOne) {
  Mix mix;
  for (const int cpus : {100, 101, 102, 200}) mix.note(wanting("1", cpus));
  mix.note(wanting("0", 100));
  EXPECT_THAT(mix.weights(), ElementsAre(testing::DoubleNear(3, 0.01), 1));
}

TEST(Mix, ASortThatHasFadedMakesWayAndLeavesNoClaimBehind) {
  const Shape shape = shape_of(8);
  Mix mix;
  mix.note(wanting("8"));
  const Mix copy = mix;
  EXPECT_EQ(mix.claims_on(0, shape).front().gpus, whole_gpus(8));
  const Demand small = wanting("1");
  for (int job = 0; job < 11 * Mix::kHalfLife; ++job) mix.note(small);
  mix.note(wanting("2"));
  EXPECT_EQ(mix.claims_on(0, shape).front().gpus, whole_gpus(2));
  EXPECT_EQ(copy.claims_on(0, shape).front().gpus, whole_gpus(8));
}

}  // namespace
}  // namespace weir::schedule
