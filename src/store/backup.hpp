#pragma once

// A backup is a tar archive of a SQLite state directory, whatever the database: backup.json, master.key,
// weir.db and the blobs. After the archive's end, where tar does not look, comes a line with the SHA-256 of
// all before it.

#include "os/tar.hpp"
#include "store/database.hpp"

namespace weir::store {

/// Copies the database now, for which the state directory needs room, and reads the blobs as their turn
/// comes. So a log may be newer than its job's record, and is never older. `database` must outlive the
/// source.
Result<os::Source> open_backup(Database& database, const std::string& state_dir, Time now);

/// Fills an empty directory, durably, and says when the backup was taken. After a failure the directory is of
/// no use.
Result<Time> unpack_backup(const std::string& path, const std::string& directory);

}  // namespace weir::store
