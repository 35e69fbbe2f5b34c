#pragma once

// What `weir agent` and `weir up` share.

#include "agent/agent.hpp"
#include "cli/command.hpp"

namespace weir::cli {

inline std::vector<Parameter> node_flags() {
  return {{"--name", "NAME", "The node's name. Default: the short host name."},
          {"--simulate-gpus", "MODEL:N",
           "Pretend to have these GPUs, such as h100:8. The jobs on them are real processes."},
          {"--cpus", "N", "Offer this many CPUs. Default: all."},
          {"--memory", "SIZE", "Offer this much memory, such as 64Gi. Default: all."}};
}

inline Checked<agent::Options> node_options(const Arguments& arguments) {
  agent::Options options{.name = arguments.text("--name")};
  options.simulate_gpus = WEIR_TRY(arguments.get("--simulate-gpus", parse_gpus));
  options.cpus = WEIR_TRY(arguments.get<Cpus>("--cpus"));
  options.memory = WEIR_TRY(arguments.get<Bytes>("--memory"));
  if (options.simulate_gpus && options.simulate_gpus->model.empty())
    return wrong_usage("--simulate-gpus: name a model too, as in h100:8");
  return options;
}

}  // namespace weir::cli
