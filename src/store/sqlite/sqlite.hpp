#pragma once

#include "store/history.hpp"
#include "store/store.hpp"

namespace weir::store::sqlite {

struct Options {
  std::string path;
  /// Used only if the database is new.
  std::string installation;
  /// Without this a commit survives the death of the process but not of the machine. Only simulations turn it
  /// off.
  bool fsync = true;
};

/// Creates or migrates the database, and takes the next epoch.
Result<std::unique_ptr<Store>> open_store(const Options& options);

/// For a database that `open_store` has opened.
std::unique_ptr<History> open_history(std::string path);

}  // namespace weir::store::sqlite
