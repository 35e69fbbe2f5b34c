#include "model/gpu_models.hpp"

#include <map>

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

TEST(GpuModel, AnyOfSeveralChoicesWillDo) {
  EXPECT_TRUE(gpu_model_matches("a100 | h100", "NVIDIA H100 PCIe"));
  EXPECT_TRUE(gpu_model_matches("G2|G3", "G3"));
  EXPECT_FALSE(gpu_model_matches("a100|h100", "Tesla T4"));
  EXPECT_FALSE(gpu_model_matches("a100|", "G3"));
}

TEST(GpuModel, AChoiceMayBeAnArchitectureOrAVendor) {
  for (const char* wish : {"cdna3", "CDNA 3", "cdna", "AMD", "hopper|cdna"}) {
    EXPECT_TRUE(gpu_model_matches(wish, "mi300x")) << wish;
  }
  for (const char* wish : {"cdna2", "rdna", "nvidia", "hopper", "blackwell"}) {
    EXPECT_FALSE(gpu_model_matches(wish, "mi300x")) << wish;
  }
  EXPECT_TRUE(gpu_model_matches("Ada Lovelace", "NVIDIA L40S"));
  EXPECT_TRUE(gpu_model_matches("blackwell", "NVIDIA B200"));
  EXPECT_FALSE(gpu_model_matches("nvidia", ""));
}

TEST(GpuModel, ABrandTellsTheVendorOfAModelThatIsNotInTheTable) {
  EXPECT_FALSE(find_gpu_model("Quadro P400"));
  EXPECT_TRUE(gpu_model_matches("nvidia", "Quadro P400"));
  EXPECT_FALSE(gpu_model_matches("amd", "Quadro P400"));
}

std::string figures(std::string_view name) {
  const auto model = find_gpu_model(name);
  return model ? fmt::format("{} {} {} {}", model->vendor, model->architecture, model->memory, model->tflops)
               : "unknown";
}

TEST(GpuTable, KnowsNamesAsToolsAndCloudsGiveThem) {
  EXPECT_EQ(figures("Tesla V100-SXM2-16GB"), "nvidia volta 16Gi 125");
  EXPECT_EQ(figures("V100 (NVlink)"), "nvidia volta 16Gi 112");
  EXPECT_EQ(figures("nvidia-tesla-t4"), "nvidia turing 16Gi 65");
  EXPECT_EQ(figures("NVIDIA A10G"), "nvidia ampere 24Gi 70");
  EXPECT_EQ(figures("NVIDIA RTX 4000 SFF Ada Generation"), "nvidia ada 20Gi 76");
  EXPECT_EQ(figures("NVIDIA H100 80GB HBM3"), "nvidia hopper 80Gi 989");
  EXPECT_EQ(figures("NVIDIA H100 NVL"), "nvidia hopper 94Gi 835");
  EXPECT_EQ(figures("NVIDIA GB200"), "nvidia blackwell 186Gi 2500");
  EXPECT_EQ(figures("NVIDIA RTX PRO 6000 Blackwell Server Edition"), "nvidia blackwell 96Gi 480");
  EXPECT_EQ(figures("Arcturus GL-XL [Instinct MI100]"), "amd cdna1 32Gi 184");
  EXPECT_EQ(figures("AMD Instinct MI250X/MI250"), "amd cdna2 64Gi 191");
  EXPECT_EQ(figures("AMD Instinct MI300X VF"), "amd cdna3 192Gi 1307");
  EXPECT_EQ(figures("Radeon Pro V520"), "amd rdna1 8Gi 14");
  EXPECT_EQ(figures("AMD Radeon RX 7900 XTX"), "amd rdna3 24Gi 122");
  for (const char* name : {"", "nvidia", "hopper", "80GB", "Graphics Device"})
    EXPECT_EQ(figures(name), "unknown");
}

TEST(GpuTable, ANameThatFitsSeveralVariantsGetsTheLeastOfEach) {
  EXPECT_EQ(figures("h100"), "nvidia hopper 80Gi 756");
  EXPECT_EQ(figures("nvidia-h100-mega-80gb"), "nvidia hopper 80Gi 756");
  EXPECT_EQ(figures("a100"), "nvidia ampere 40Gi 312");
}

TEST(GpuTable, ASizeInTheNameWinsIfItIsTheGpus) {
  for (const char* name : {"NVIDIA A100-SXM4-80GB", "a100-80g", "A100 80 GiB", "a10080gb"}) {
    EXPECT_EQ(figures(name), "nvidia ampere 80Gi 312") << name;
  }
  EXPECT_EQ(figures("NVIDIA GH200 144G HBM3e"), "nvidia hopper 144Gi 989");
  EXPECT_EQ(figures("NVIDIA GH200 480GB"), "nvidia hopper 96Gi 989");
}

TEST(GpuModels, AMigDeviceIsOnlyForThoseWhoAskForOne) {
  constexpr std::string_view kSlice = "NVIDIA A100-SXM4-40GB MIG 1g.5gb";
  for (const char* wanted :
       {"", "mig", "a100 mig", "A100-MIG", "1g.5gb", "mig-1g.5gb", "ampere mig", "t4|mig"})
    EXPECT_TRUE(gpu_model_matches(wanted, kSlice)) << wanted;
  for (const char* wanted : {"a100", "nvidia", "ampere", "h100 mig", "2g.10gb", "a100-80gb mig"})
    EXPECT_FALSE(gpu_model_matches(wanted, kSlice)) << wanted;
  EXPECT_FALSE(gpu_model_matches("mig", "NVIDIA A100-SXM4-40GB"));
  EXPECT_EQ(figures(kSlice), "nvidia ampere 5Gi 44");
  EXPECT_EQ(figures("NVIDIA H200 MIG 2c.3g.71gb"), "nvidia hopper 71Gi 238");
}

}  // namespace
}  // namespace weir
