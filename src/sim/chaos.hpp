#pragma once

#include "sim/world.hpp"

namespace weir::sim {

/// Makes up a cluster, a workload and a mix of faults from the world's seed, and lets them loose. Then it
/// mends everything, and checks that the installation comes to rest and stays there. What it finds is in
/// `world.stage.violations`.
void run_chaos(World& world);

}  // namespace weir::sim
