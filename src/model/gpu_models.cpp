#include "model/gpu_models.hpp"

#include <algorithm>
#include <array>

#include "model/gpu_name.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

struct Variant {
  GpuModel model;
  /// Given only where the figures depend on it.
  std::string_view form;
};

/// Vendors' nominal figures, for the smallest memory that each product is sold with. A board that shows as
/// several devices, as the A16 and the MI250 do, has those of one device. GeForce cards have their rate with
/// FP32 accumulation, which is what training gets.
constexpr auto kVariants = std::to_array<Variant>({
    {{"p100", "nvidia", "pascal", gibibytes(16), 18}},
    {{"v100", "nvidia", "volta", gibibytes(16), 125}, "sxm"},
    {{"v100", "nvidia", "volta", gibibytes(16), 112}, "pcie"},
    {{"v100s", "nvidia", "volta", gibibytes(32), 130}},
    {{"t4", "nvidia", "turing", gibibytes(16), 65}},
    {{"t4g", "nvidia", "turing", gibibytes(16), 65}},
    {{"2080ti", "nvidia", "turing", gibibytes(11), 53}},
    {{"6000", "nvidia", "turing", gibibytes(24), 130}},
    {{"8000", "nvidia", "turing", gibibytes(48), 130}},
    {{"a2", "nvidia", "ampere", gibibytes(16), 18}},
    {{"a10", "nvidia", "ampere", gibibytes(24), 125}},
    {{"a10g", "nvidia", "ampere", gibibytes(24), 70}},
    {{"a16", "nvidia", "ampere", gibibytes(16), 17}},
    {{"a30", "nvidia", "ampere", gibibytes(24), 165}},
    {{"a40", "nvidia", "ampere", gibibytes(48), 149}},
    {{"a100", "nvidia", "ampere", gibibytes(40), 312}},
    {{"a800", "nvidia", "ampere", gibibytes(40), 312}},
    {{"a4000", "nvidia", "ampere", gibibytes(16), 76}},
    {{"a4500", "nvidia", "ampere", gibibytes(20), 94}},
    {{"a5000", "nvidia", "ampere", gibibytes(24), 111}},
    {{"a6000", "nvidia", "ampere", gibibytes(48), 154}},
    {{"3060", "nvidia", "ampere", gibibytes(12), 25}},
    {{"3070", "nvidia", "ampere", gibibytes(8), 40}},
    {{"3080", "nvidia", "ampere", gibibytes(10), 59}},
    {{"3090", "nvidia", "ampere", gibibytes(24), 71}},
    {{"3090ti", "nvidia", "ampere", gibibytes(24), 80}},
    {{"l4", "nvidia", "ada", gibibytes(24), 121}},
    {{"l20", "nvidia", "ada", gibibytes(48), 119}},
    {{"l40", "nvidia", "ada", gibibytes(48), 181}},
    {{"l40s", "nvidia", "ada", gibibytes(48), 362}},
    {{"4000sffada", "nvidia", "ada", gibibytes(20), 76}},
    {{"5000ada", "nvidia", "ada", gibibytes(32), 261}},
    {{"6000ada", "nvidia", "ada", gibibytes(48), 364}},
    {{"4080", "nvidia", "ada", gibibytes(16), 97}},
    {{"4080super", "nvidia", "ada", gibibytes(16), 104}},
    {{"4090", "nvidia", "ada", gibibytes(24), 165}},
    {{"h20", "nvidia", "hopper", gibibytes(96), 148}},
    {{"h100", "nvidia", "hopper", gibibytes(80), 989}, "sxm"},
    {{"h100", "nvidia", "hopper", gibibytes(80), 756}, "pcie"},
    {{"h100", "nvidia", "hopper", gibibytes(94), 835}, "nvl"},
    {{"h800", "nvidia", "hopper", gibibytes(80), 989}, "sxm"},
    {{"h800", "nvidia", "hopper", gibibytes(80), 756}, "pcie"},
    {{"h200", "nvidia", "hopper", gibibytes(141), 989}, "sxm"},
    {{"h200", "nvidia", "hopper", gibibytes(141), 835}, "nvl"},
    {{"gh200", "nvidia", "hopper", gibibytes(96), 989}},
    {{"b200", "nvidia", "blackwell", gibibytes(180), 2250}},
    {{"b300", "nvidia", "blackwell", gibibytes(270), 2250}},
    {{"gb200", "nvidia", "blackwell", gibibytes(186), 2500}},
    {{"gb300", "nvidia", "blackwell", gibibytes(279), 2500}},
    {{"pro6000", "nvidia", "blackwell", gibibytes(96), 480}},
    {{"pro6000maxq", "nvidia", "blackwell", gibibytes(96), 438}},
    {{"5080", "nvidia", "blackwell", gibibytes(16), 112}},
    {{"5090", "nvidia", "blackwell", gibibytes(32), 209}},
    {{"mi50", "amd", "gcn5", gibibytes(16), 26}},
    {{"mi100", "amd", "cdna1", gibibytes(32), 184}},
    {{"mi210", "amd", "cdna2", gibibytes(64), 181}},
    {{"mi250", "amd", "cdna2", gibibytes(64), 181}},
    {{"mi250x", "amd", "cdna2", gibibytes(64), 191}},
    {{"mi300a", "amd", "cdna3", gibibytes(128), 980}},
    {{"mi300x", "amd", "cdna3", gibibytes(192), 1307}},
    {{"mi325x", "amd", "cdna3", gibibytes(256), 1307}},
    {{"mi350x", "amd", "cdna4", gibibytes(288), 2300}},
    {{"mi355x", "amd", "cdna4", gibibytes(288), 2500}},
    {{"v520", "amd", "rdna1", gibibytes(8), 14}},
    {{"v620", "amd", "rdna2", gibibytes(32), 40}},
    {{"w6800", "amd", "rdna2", gibibytes(32), 35}},
    {{"6700", "amd", "rdna2", gibibytes(10), 22}},
    {{"6700xt", "amd", "rdna2", gibibytes(12), 26}},
    {{"6900xt", "amd", "rdna2", gibibytes(16), 46}},
    {{"v710", "amd", "rdna3", gibibytes(28), 55}},
    {{"w7800", "amd", "rdna3", gibibytes(32), 90}},
    {{"w7900", "amd", "rdna3", gibibytes(48), 122}},
    {{"7900xt", "amd", "rdna3", gibibytes(20), 103}},
    {{"7900xtx", "amd", "rdna3", gibibytes(24), 122}},
    {{"9070xt", "amd", "rdna4", gibibytes(16), 194}},
    {{"r9700", "amd", "rdna4", gibibytes(32), 191}},
});

std::optional<GpuModel> look_up(const GpuName& name) {
  const auto has_form = [&](const Variant& variant) {
    return variant.model.name == name.product && variant.form == name.form;
  };
  const bool form_tells = std::ranges::any_of(kVariants, has_form);
  std::optional<GpuModel> least;
  for (const auto& [model, form] : kVariants) {
    if (model.name != name.product || (form_tells && form != name.form)) continue;
    if (!least) least = model;
    least->memory = std::min(least->memory, model.memory);
    least->tflops = std::min(least->tflops, model.tflops);
  }
  if (least && name.gigabytes) least->memory = gibibytes(*name.gigabytes);
  if (least && name.profile) {
    least->memory = gibibytes(name.profile->gigabytes);
    least->tflops = std::max(least->tflops * name.profile->slices / (name.product == "a30" ? 4 : 7), 1);
  }
  return least;
}

/// Whether `wanted` is the vendor of `device`, its architecture, or that without its generation.
bool is_family_of(std::string_view wanted, const GpuName& device) {
  const GpuName name = GpuName::of(wanted);
  if (name.is_mig != device.is_mig) return false;
  if (name.profile && device.profile && name.profile->text != device.profile->text) return false;
  std::string family = name.is_mig ? name.product : lower(wanted);
  std::erase_if(family, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  if (family == "lovelace" || family == "adalovelace") family = "ada";
  const auto model = look_up(device);
  if (!model) return !family.empty() && family == device.vendor;
  const std::string_view architecture = model->architecture;
  return family == model->vendor || family == architecture ||
         family == architecture.substr(0, architecture.find_first_of("123456789"));
}

}  // namespace

std::optional<GpuModel> find_gpu_model(std::string_view name) {
  return look_up(GpuName::of(name));
}

bool gpu_model_matches(std::string_view wanted, std::string_view actual) {
  if (wanted.empty() || wanted == actual) return true;
  const GpuName device = GpuName::of(actual);
  if (device.product.empty()) return false;
  return std::ranges::any_of(split(wanted, '|'), [&](std::string_view choice) {
    return GpuName::of(choice).agrees_with(device) || (!trim(choice).empty() && is_family_of(choice, device));
  });
}

}  // namespace weir
