#pragma once

#include "store/database.hpp"
#include "store/sql/connection.hpp"

namespace weir::store::sqlite {

struct Options {
  std::string path;
  /// Blobs are files under it.
  std::string directory;
  /// Without this a commit survives the death of the process but not of the machine. Only simulations turn it
  /// off.
  bool fsync = true;
};

/// It touches nothing until it is used. Only the state directory's lock keeps a second server from taking
/// over.
std::unique_ptr<Database> open(Options options);

/// A connection for writing, to a database that is created or migrated if need be.
Result<std::unique_ptr<sql::Connection>> open_tables(const Options& options);

}  // namespace weir::store::sqlite
