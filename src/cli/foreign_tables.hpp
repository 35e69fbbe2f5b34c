#pragma once

// The columns that node classes, and other systems' kinds, are shown with.

#include "api/dialects/smarter/manifests.hpp"
#include "api/dialects/tensorfusion/manifest.hpp"
#include "cli/output.hpp"

namespace weir::cli {

Table tabulate(std::span<const NodeClassResource> classes);
Table tabulate(std::span<const api::tensorfusion::GpuNodeClass> classes);
Table tabulate(std::span<const api::smarter::Compute> computes);
Table tabulate(std::span<const api::smarter::Host> hosts);

}  // namespace weir::cli
