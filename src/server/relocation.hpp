#pragma once

// Putting an installation somewhere else, while no server runs on it.

#include <string>

#include "model/time.hpp"

namespace weir::server {

struct Destination {
  std::string state_dir;
  /// PostgreSQL's URL. Empty for SQLite.
  std::string database;
};

/// Both must hold no installation, and still hold none after a failure. Says when the backup was taken.
Result<Time> restore(const std::string& backup, const Destination& destination);

/// Copies the directory's SQLite store into an empty database. The old files stay, and are no longer used.
Result<> move_store(const Destination& destination);

}  // namespace weir::server
