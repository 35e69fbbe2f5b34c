#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// A slice of a GPU, such as "3g.40gb" or "1c.3g.40gb".
struct MigProfile {
  std::string text;
  /// Of the GPU's compute.
  int slices = 0;
  int gigabytes = 0;
};

/// A GPU's name taken apart: "NVIDIA A100-SXM4-80GB" is the product "a100", with a size and a form.
struct GpuName {
  /// Empty unless the name has a brand in it.
  std::string_view vendor;
  /// In lower case, without brands or separators.
  std::string product;
  std::optional<int> gigabytes;
  /// "sxm", "pcie", "nvl", "oam" or empty.
  std::string_view form;
  /// A MIG device is named as CUDA does: "NVIDIA A100-SXM4-40GB MIG 1g.5gb". People may leave out any part.
  bool is_mig = false;
  std::optional<MigProfile> profile;

  /// Reads names as nvidia-smi, rocm-smi, clouds and people write them.
  static GpuName of(std::string_view text);

  /// Whether both could name one device. A detail counts only if both give it, but a MIG device is
  /// never its whole GPU.
  bool agrees_with(const GpuName& other) const;
};

}  // namespace weir
