#pragma once

#include <memory>

#include "os/disk.hpp"
#include "store/blobs.hpp"

namespace weir::store {

/// What blobs leave free of their disk, for the database.
inline Bytes room_for_commits(const os::Disk& disk) {
  return std::min(mebibytes(16), disk.size.part(1, 32));
}

/// Keeps each blob in a file under `directory`, with its key as its path.
std::unique_ptr<Blobs> file_blobs(std::string directory);

}  // namespace weir::store
