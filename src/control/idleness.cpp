#include "control/idleness.hpp"

namespace weir::control {

void observe(State& state, const observation::GpusSampled& sampled) {
  LiveNode* node = find_node(state, state.nodes_by_connection, sampled.connection);
  if (node != nullptr) node->readings.latest = sampled.samples.gpus;
}

}  // namespace weir::control
