#pragma once

// Smarter's own rules for its manifests.

#include "api/dialects/smarter/manifests.hpp"

namespace weir::api::smarter {

/// "gpu_l4" for "gpu-l4", "GPU L4" or "gpuL4".
std::string snake_case(std::string_view name);

/// A Kubernetes quantity such as "500m" or "8Gi", rounded up to a thousandth of a CPU or to a MiB.
Result<Cpus> cpus_in(std::string_view quantity, std::string field);
Result<Bytes> bytes_in(std::string_view quantity, std::string field);

/// Each fills in the defaults that depend on other fields.
Result<> complete(Header& header);
Result<> complete(ComputeSpec& spec);
Result<> complete(HostSpec& spec);

}  // namespace weir::api::smarter
