#pragma once

// Determined's master.yaml as node groups and pools. Where the file is silent, they get Determined's
// defaults.

#include "cli/import/settings.hpp"
#include "model/node_group.hpp"
#include "model/pool.hpp"

namespace weir::cli {

struct Imported {
  std::vector<Declared<NodeGroupSpec>> groups;
  std::vector<Pool> pools;
};

/// What is wrong, and what is left over, is for `master` to tell afterwards.
Imported import_determined(Settings& master);

/// For a pool's `provider` of the type aws or gcp.
NodeGroupSpec rented_group_for(const Settings::Section& provider);

}  // namespace weir::cli
