#pragma once

#include <memory>

#include "store/blobs.hpp"

namespace weir::store {

/// Keeps each blob in a file under `directory`, with its key as its path.
std::unique_ptr<Blobs> file_blobs(std::string directory);

}  // namespace weir::store
