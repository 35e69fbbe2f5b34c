#pragma once

#include "auth/sealer.hpp"
#include "model/server_files.hpp"
#include "os/lock.hpp"
#include "store/database.hpp"

namespace weir::server {

/// A server's state directory, and the sole right to it.
struct StateDirectory {
  /// Creates it if need be. `database` is PostgreSQL's URL, or empty for SQLite.
  static Result<StateDirectory> claim(const std::string& path, const std::string& database);

  /// Refuses a database of the other kind than the directory has, which would start a second installation
  /// beside the first.
  Result<std::unique_ptr<store::Database>> open_database(const std::string& url) const;

  /// Makes one for a new installation. Any other that lacks it is refused.
  Result<auth::Sealer> load_master_key(bool is_new) const;

  Result<> mark_as_in_postgres() const;

  ServerFiles files;
  os::DirectoryLock lock;
};

}  // namespace weir::server
