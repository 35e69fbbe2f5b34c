#pragma once

// Lists of nodes and pods, with the columns of Alibaba's openb trace.

#include "model/demand.hpp"
#include "replay/table.hpp"

namespace weir::replay {

/// From cpu_milli, memory_mib, gpu and model. At least one node has a GPU.
Result<std::vector<Shape>> nodes_in(const Table& table);
Result<std::vector<Shape>> read_nodes(const std::string& path);

/// From cpu_milli, memory_mib, num_gpu, gpu_milli and perhaps gpu_spec. Each states its CPUs and memory.
Result<std::vector<Demand>> pods_in(const Table& table);
Result<std::vector<Demand>> read_pods(const std::string& path);

}  // namespace weir::replay
