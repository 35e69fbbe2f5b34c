#pragma once

// How each engine is told to serve a model.

#include "model/service.hpp"

namespace weir {

/// Refuses what the service's engine has no way to be told.
Result<> check_preset(const ServiceSpec& spec);

/// The fields of the preset that are set, and that its engine has no way to be told.
std::vector<std::string_view> unknown_settings(const Preset& preset);

/// Gives the job its command and variables.
void apply_preset(const Preset& preset, JobSpec& job);

std::string_view health_path(PresetEngine engine);

}  // namespace weir
