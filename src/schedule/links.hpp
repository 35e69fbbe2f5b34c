#pragma once

// Which of a node's free GPUs a job gets, where only some pairs are joined by NVLink.
//
// It gets those with the most links among them. Of equal sets it gets the one that cuts the fewest links to
// the GPUs that stay free, so that a job on one GPU does not break up a pair. Sets are grown greedily from
// each GPU in turn. Links never decide between nodes.

#include <cstdint>
#include <span>
#include <vector>

#include "model/hardware.hpp"

namespace weir::schedule {

/// By a device's index: a bit for the index of each that it is joined to.
using Links = std::vector<std::uint64_t>;

/// Empty if they make no difference, as where all GPUs are joined or none are.
Links links_of(std::span<const Device> gpus);

/// `count` of `free`, in rising order.
std::vector<int> best_linked(const Links& links, std::span<const int> free, int count);

}  // namespace weir::schedule
