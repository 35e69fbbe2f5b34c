#pragma once

#include "os/tree.hpp"

namespace weir::cli {

/// What is under `root`, an absolute path, less `.git` and what git would ignore. The rules come from each
/// .gitignore in it and, within a repository, from those above it and from .git/info/exclude.
Result<std::vector<os::Entry>> list_unignored(const std::string& root);

}  // namespace weir::cli
