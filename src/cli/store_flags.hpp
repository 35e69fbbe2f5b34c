#pragma once

// The commands that work on a store, which only `weir-server` can run, and their flags.

#include "cli/command.hpp"

namespace weir::cli {

inline constexpr Parameter kStateDirFlag{
    "--state-dir", "DIR", "Default: the one that `weir up` last used, or else ~/.local/state/weir."};
inline constexpr Parameter kDatabaseFlag{"--database", "URL",
                                         "Keep the store in PostgreSQL: postgresql://USER@HOST/NAME, with "
                                         "the password in ~/.pgpass or PGPASSWORD."};

Result<std::string> state_dir_of(const Arguments& arguments);
/// Empty for SQLite.
Checked<std::string> database_of(const Arguments& arguments);

/// Without their `run`.
Command restore_command();
Command move_store_command();

}  // namespace weir::cli
