#pragma once

#include <optional>
#include <string_view>

#include "model/units.hpp"

namespace weir {

/// What one GPU of a model gives.
struct GpuModel {
  /// The product without its brands, such as "h100" or "4090".
  std::string_view name;
  /// "nvidia" or "amd".
  std::string_view vendor;
  /// Such as "hopper" or "cdna3".
  std::string_view architecture;
  Bytes memory;
  /// Dense FP16, rounded down.
  int tflops = 0;
};

/// The table's entry for a GPU of this name. Where the name fits several variants, the least of each figure.
/// A size in the name wins over the table's, and a MIG device has its part of each figure.
std::optional<GpuModel> find_gpu_model(std::string_view name);

/// Whether a GPU called `actual` is what someone asking for `wanted` means. Case, vendor prefixes and
/// separators do not count. Details such as the memory size count only when both names give them: "h100" and
/// "H100-80GB" both match "NVIDIA H100 80GB HBM3", while "a100-40gb" does not match "A100 80GB", nor "l4"
/// "L40S".
///
/// `wanted` may be several choices joined by |. Each may also be an architecture ("hopper", "cdna3", "cdna")
/// or a vendor. A MIG device is matched only by a choice that asks for one: "mig", "a100 mig" or "1g.5gb".
bool gpu_model_matches(std::string_view wanted, std::string_view actual);

}  // namespace weir
