#pragma once

// What `weir agent` and `weir up` share.

#include "agent/agent.hpp"
#include "cli/command.hpp"

namespace weir::cli {

inline std::vector<Parameter> node_flags() {
  return {{"--name", "NAME", "The node's name. Default: the short host name."},
          {"--simulate-gpus", "MODEL:N",
           "Pretend to have these GPUs, such as h100:8. The jobs on them are real processes."},
          {"--devices", "LIST",
           "Offer only these GPUs: indexes, UUIDs or models, joined by commas. Default: all."},
          {"--sample-every", "DURATION", "How often to look at the GPUs. Default 10s."},
          {"--gpu-tool-timeout", "DURATION", "How long nvidia-smi or rocm-smi may take. Default 30s."},
          {"--work-dir", "DIR",
           "Where jobs with an upload run. All accounts must be able to reach it. Default /var/tmp."},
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
  options.devices = arguments.text("--devices");
  if (options.simulate_gpus && arguments.has("--devices"))
    return wrong_usage("give --devices or --simulate-gpus, not both");
  options.sample_every = WEIR_TRY(arguments.get<Duration>("--sample-every")).value_or(options.sample_every);
  if (options.sample_every < 50ms || options.sample_every > 10min)
    return wrong_usage("--sample-every: must be from 50ms to 10m");
  options.gpu_tool_timeout =
      WEIR_TRY(arguments.get<Duration>("--gpu-tool-timeout")).value_or(options.gpu_tool_timeout);
  if (options.gpu_tool_timeout == 0ms) return wrong_usage("--gpu-tool-timeout: must be more than 0");
  if (arguments.has("--work-dir")) options.work_dir = arguments.text("--work-dir");
  if (!options.work_dir.starts_with('/')) return wrong_usage("--work-dir: must be an absolute path");
  return options;
}

}  // namespace weir::cli
