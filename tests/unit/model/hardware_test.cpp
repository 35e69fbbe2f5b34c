#include "model/hardware.hpp"

#include <gmock/gmock.h>

#include "model/demand.hpp"

namespace weir {
namespace {

TEST(Gpus, AreACountWithAnOptionalModel) {
  EXPECT_EQ(parse_gpus("0"), Gpus{});
  EXPECT_EQ(parse_gpus("Tesla T4 : 1024"), (Gpus{"Tesla T4", 1024}));
  EXPECT_EQ(print_gpus({"h100", 8}), "h100:8");
  for (const char* text : {"", "h100", "h100:", ":8", "-1", "1025"}) EXPECT_FALSE(parse_gpus(text)) << text;
}

TEST(GpuRequest, IsACountOrAShareWithAnOptionalModel) {
  EXPECT_EQ(parse_gpu_request("0.25"), GpuRequest{.count = GpuAmount(250)});
  EXPECT_EQ(parse_gpu_request("a100:Share"), (GpuRequest{.model = "a100", .share = true}));
  for (const char* text : {"8", "a100|h100:2", "0.5", "a100:share"}) {
    EXPECT_EQ(print_gpus(*parse_gpu_request(text)), text);
  }
  for (const char* text : {"", "h100", "h100:", ":8", "-1"}) EXPECT_FALSE(parse_gpu_request(text)) << text;
}

const Shape kNode{.gpus = {"h100", 8},
                  .cpus = whole_cpus(100),
                  .memory = gibibytes(1024),
                  .labels = {{"zone", "a"}, {"disk", "ssd"}}};

GpuRequest gpus(std::string_view text) {
  return *parse_gpu_request(text);
}

std::optional<GpuAmount> amount_on(const Shape& shape, const GpuRequest& wanted) {
  return claim_on(shape, {.gpus = wanted}).transform([](const Claim& claim) { return claim.gpus; });
}

TEST(Claim, TakesCpusAndMemoryInProportionUnlessTheyAreGiven) {
  EXPECT_EQ(claim_on(kNode, {.gpus = gpus("3")}), (Claim{whole_gpus(3), Cpus(37'500), gibibytes(384)}));
  EXPECT_EQ(claim_on(kNode, {.gpus = gpus("3"), .cpus = whole_cpus(1)}),
            (Claim{whole_gpus(3), whole_cpus(1), gibibytes(384)}));
  EXPECT_EQ(claim_on(kNode, {.gpus = gpus("0.25")}), (Claim{GpuAmount(250), Cpus(3125), gibibytes(32)}));
}

TEST(Claim, AShareByMemoryDependsOnTheModel) {
  const GpuRequest wanted{.share = true, .memory = gibibytes(20)};
  EXPECT_EQ(amount_on(kNode, wanted), GpuAmount(250));
  EXPECT_EQ(amount_on({.gpus = {"l4", 1}}, wanted), GpuAmount(834));
  EXPECT_EQ(amount_on({.gpus = {"t4", 1}}, wanted), std::nullopt);
  EXPECT_EQ(amount_on({.gpus = {"unheard-of", 1}}, wanted), std::nullopt);
}

TEST(Claim, AShareGivesBothItsMemoryAndItsTflops) {
  const Shape node{.gpus = {"a100-80gb", 1}};
  EXPECT_EQ(amount_on(node, {.share = true, .tflops = 156}), GpuAmount(500));
  EXPECT_EQ(amount_on(node, {.share = true, .memory = gibibytes(8), .tflops = 156}), GpuAmount(500));
  EXPECT_EQ(amount_on(node, {.share = true, .memory = gibibytes(60), .tflops = 156}), GpuAmount(750));
}

TEST(Claim, BesideACountMemoryIsTheLeastThatEachGpuMustGive) {
  EXPECT_EQ(amount_on(kNode, {.count = whole_gpus(2), .memory = gibibytes(80)}), whole_gpus(2));
  EXPECT_EQ(amount_on(kNode, {.count = whole_gpus(2), .memory = gibibytes(81)}), std::nullopt);
  EXPECT_EQ(amount_on(kNode, {.count = GpuAmount(500), .memory = gibibytes(41)}), std::nullopt);
}

TEST(Claim, WithoutAGpuTakesAnAuxiliaryPlace) {
  EXPECT_EQ(claim_on(kNode, {}), Claim{.auxiliary_places = 1});
  EXPECT_EQ(claim_on({.cpus = whole_cpus(4)}, {}), Claim{.auxiliary_places = 1});
}

TEST(Claim, DoesNotExistOnANodeThatIsTooSmallOrOfAnotherSort) {
  for (const Demand& demand :
       {Demand{.gpus = gpus("9")}, Demand{.gpus = gpus("a100:1")}, Demand{.cpus = Cpus(100'001)},
        Demand{.memory = gibibytes(1025)}, Demand{.architecture = Architecture::Arm64}}) {
    EXPECT_EQ(claim_on(kNode, demand), std::nullopt) << summary(demand);
  }
  EXPECT_TRUE(claim_on(kNode, {.gpus = gpus("hopper:1"), .architecture = Architecture::Amd64}));
}

TEST(Claim, NeedsEveryLabelOfItsSelector) {
  EXPECT_TRUE(claim_on(kNode, {.selector = {{"zone", "b|a"}, {"disk", "ssd"}}}));
  EXPECT_FALSE(claim_on(kNode, {.selector = {{"zone", "b"}, {"disk", "ssd"}}}));
  EXPECT_FALSE(claim_on(kNode, {.selector = {{"rack", "a"}}}));
}

TEST(Spread, RepeatsTheDemandOnEachNode) {
  const auto spread = spread_over(kNode, {.each = {.gpus = gpus("4")}, .nodes = 3});
  EXPECT_EQ(spread->each.gpus, whole_gpus(4));
  EXPECT_EQ(spread->all_nodes(), 3);
  EXPECT_FALSE(spread_over(kNode, {.each = {.gpus = gpus("9")}, .nodes = 3}));
}

TEST(Spread, ATotalTakesWholeNodesAndOneForTheRest) {
  const auto spread = spread_over(kNode, {.total_gpus = 20});
  EXPECT_EQ(spread->each.gpus, whole_gpus(8));
  EXPECT_EQ(spread->nodes, 2);
  EXPECT_EQ(spread->rest, (Claim{whole_gpus(4), whole_cpus(50), gibibytes(512)}));
  EXPECT_EQ(spread_over(kNode, {.total_gpus = 16})->all_nodes(), 2);
  EXPECT_EQ(spread_over(kNode, {.total_gpus = 3})->each.gpus, whole_gpus(3));
  EXPECT_FALSE(spread_over({.cpus = whole_cpus(4)}, {.total_gpus = 3}));
}

TEST(Summary, NamesOnlyWhatIsAskedFor) {
  EXPECT_THAT(summary(kNode), testing::StartsWith("8 h100 GPUs, 100 CPUs, 1Ti memory"));
  EXPECT_EQ(summary(Demand{.gpus = gpus("1")}), "1 GPU");
  EXPECT_EQ(summary(Demand{.gpus = gpus("a100:0.5")}), "0.5 of one a100 GPU");
  EXPECT_EQ(summary(Demand{.cpus = whole_cpus(1)}), "no GPU, 1 CPU");
}

}  // namespace
}  // namespace weir
