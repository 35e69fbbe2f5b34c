#include "model/hardware.hpp"

#include <gmock/gmock.h>

namespace weir {
namespace {

TEST(GpuModel, MatchesItsOwnDeviceAndNoOther) {
  const std::map<std::string_view, std::vector<std::string_view>> spellings{
      {"NVIDIA H100 80GB HBM3",
       {"h100", "H100-80GB", "h10080gb", "h100 80 GB", "nvidia-h100", "NVIDIAH10080GBHBM3"}},
      {"NVIDIA H200 NVL", {"h200", "h200nvl", "h200141gb"}},
      {"NVIDIA GH200 480GB", {"gh200"}},
      {"NVIDIA GB200", {"gb200", "nvidia_gb200"}},
      {"NVIDIA A100-SXM4-80GB", {"a100", "A100_80GB", "a100-sxm", "a100sxm4", "a100sxm480gb"}},
      {"NVIDIA A10", {"a10", "a1024gb"}},
      {"NVIDIA A10G", {"a10g"}},
      {"NVIDIA L4", {"l4"}},
      {"NVIDIA L40", {"l40"}},
      {"NVIDIA L40S", {"l40s", "L40-S"}},
      {"Tesla T4", {"t4", "nvidia-tesla-t4", "t416gb"}},
      {"Tesla V100-PCIE-32GB", {"v100", "v100pcie", "V100-32GB"}},
      {"NVIDIA GeForce RTX 4080", {"rtx4080", "4080", "rtx408016gb"}},
      {"NVIDIA GeForce RTX 4080 SUPER", {"rtx4080super", "RTX 4080 Super", "4080-super"}},
      {"NVIDIA RTX A6000", {"a6000", "rtx-a6000"}},
      {"NVIDIA RTX 6000 Ada Generation", {"rtx6000ada"}},
      {"Quadro RTX 6000", {"rtx6000"}},
      {"AMD Instinct MI300X OAM", {"mi300x"}},
  };
  for (const auto& [meant, wishes] : spellings) {
    for (const auto& [device, unused] : spellings) {
      for (const std::string_view wish : wishes)
        EXPECT_EQ(gpu_model_matches(wish, device), device == meant) << wish << " and " << device;
    }
  }
}

TEST(GpuModel, DetailsCountOnlyWhenBothNamesGiveThem) {
  EXPECT_TRUE(gpu_model_matches("", "Tesla T4"));
  EXPECT_TRUE(gpu_model_matches("a100-40gb", "a100"));
  EXPECT_FALSE(gpu_model_matches("a100-40gb", "A100 80GB"));
  EXPECT_FALSE(gpu_model_matches("a100sxm440gb", "NVIDIA A100-SXM4-80GB"));
  EXPECT_FALSE(gpu_model_matches("a100pcie", "NVIDIA A100-SXM4-80GB"));
  EXPECT_FALSE(gpu_model_matches("a100", ""));
}

TEST(Gpus, AreACountWithAnOptionalModel) {
  EXPECT_EQ(parse_gpus("0"), Gpus{});
  EXPECT_EQ(parse_gpus("Tesla T4 : 1024"), (Gpus{"Tesla T4", 1024}));
  EXPECT_EQ(print_gpus({"h100", 8}), "h100:8");
  for (const char* text : {"", "h100", "h100:", ":8", "-1", "1025"}) EXPECT_FALSE(parse_gpus(text)) << text;
}

const Shape kNode{.gpus = {"h100", 8}, .cpus = whole_cpus(100), .memory = gibibytes(1024)};

TEST(Claim, TakesCpusAndMemoryInProportionUnlessTheyAreGiven) {
  EXPECT_EQ(claim_on(kNode, {.gpus = {"", 3}}), (Claim{3, Cpus(37'500), gibibytes(384)}));
  EXPECT_EQ(claim_on(kNode, {.gpus = {"", 3}, .cpus = whole_cpus(1)}),
            (Claim{3, whole_cpus(1), gibibytes(384)}));
}

TEST(Claim, WithoutAGpuTakesAnAuxiliaryPlace) {
  EXPECT_EQ(claim_on(kNode, {}), Claim{.auxiliary_places = 1});
  EXPECT_EQ(claim_on({.cpus = whole_cpus(4)}, {}), Claim{.auxiliary_places = 1});
}

TEST(Claim, DoesNotExistOnANodeThatIsTooSmallOrOfAnotherModel) {
  for (const Demand& demand : {Demand{.gpus = {"", 9}}, Demand{.gpus = {"a100", 1}},
                               Demand{.cpus = Cpus(100'001)}, Demand{.memory = gibibytes(1025)}}) {
    EXPECT_EQ(claim_on(kNode, demand), std::nullopt) << summary(demand);
  }
}

TEST(Claim, NeedsRoomInEveryDimensionThatItUses) {
  const Claim used{.gpus = 7, .cpus = whole_cpus(99), .memory = gibibytes(1023), .auxiliary_places = 2};
  EXPECT_TRUE(has_room(kNode, used, {1, whole_cpus(1), gibibytes(1), 1}, /*auxiliary_places=*/3));
  EXPECT_TRUE(has_room(kNode, used, {.gpus = 1}, /*auxiliary_places=*/0));
  for (const Claim& claim : {Claim{.gpus = 2}, Claim{.cpus = Cpus(1001)}, Claim{.memory = mebibytes(1025)},
                             Claim{.auxiliary_places = 1}}) {
    EXPECT_FALSE(has_room(kNode, used, claim, /*auxiliary_places=*/2));
  }
}

TEST(Summary, NamesOnlyWhatIsAskedFor) {
  EXPECT_EQ(summary(kNode), "8 h100 GPUs, 100 CPUs, 1Ti memory");
  EXPECT_EQ(summary(Demand{.gpus = {"", 1}}), "1 GPU");
  EXPECT_EQ(summary(Demand{.cpus = whole_cpus(1)}), "no GPU, 1 CPU");
}

}  // namespace
}  // namespace weir
