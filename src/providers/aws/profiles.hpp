#pragma once

#include "providers/cloud/outcome.hpp"

namespace weir::providers::aws {

/// The settings of each profile, by its name.
using Profiles = std::map<std::string, Labels>;

/// From AWS's shared config and credentials files. Either may be missing.
Outcome<Profiles> read_profiles();

}  // namespace weir::providers::aws
