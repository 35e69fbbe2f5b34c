#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// A GPU's name taken apart: "NVIDIA A100-SXM4-80GB" is the product "a100", with a size and a form.
struct GpuName {
  /// Empty unless the name has a brand in it.
  std::string_view vendor;
  /// In lower case, without brands or separators.
  std::string product;
  std::optional<int> gigabytes;
  /// "sxm", "pcie", "nvl", "oam" or empty.
  std::string_view form;

  /// Reads names as nvidia-smi, rocm-smi, clouds and people write them.
  static GpuName of(std::string_view text);

  /// Whether both could name one device. A detail counts only if both give it.
  bool agrees_with(const GpuName& other) const;
};

}  // namespace weir
