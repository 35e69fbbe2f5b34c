#pragma once

#include "providers/gcp/api.hpp"

namespace weir::providers::gcp {

/// The keys of `Offer::details`: the parts of a machine, each of which has a price of its own.
namespace detail {
inline constexpr const char* kCores = "cores";
inline constexpr const char* kMemoryMib = "memoryMib";
inline constexpr const char* kAccelerator = "accelerator";
inline constexpr const char* kAcceleratorCount = "acceleratorCount";
inline constexpr const char* kLocalSsds = "localSsds";
}  // namespace detail

/// Each of the group's types in each of its zones that has the machine type and its GPUs.
Outcome<std::vector<Offer>> find_offers(Api& api, const NodeGroupSpec& group, Deadline deadline);

/// Fails if the image or the network is certainly not there. The right to use them is not the right to see
/// them.
Outcome<> check_links(Api& api, const GcpSettings& gcp, Deadline deadline);

}  // namespace weir::providers::gcp
