#pragma once

// How each engine is told to serve a model.

#include "model/service.hpp"

namespace weir {

/// Refuses what the service's engine has no way to be told.
Result<> check_preset(const ServiceSpec& spec);

/// Gives the job its command and variables and, unless it has one or runs `on_node`, its image.
void apply_preset(const Preset& preset, bool on_node, JobSpec& job);

std::string_view health_path(PresetEngine engine);

}  // namespace weir
