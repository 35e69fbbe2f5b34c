#pragma once

// Archives in GNU tar's format, written and read as streams. They hold no owners.

#include <span>

#include "os/tree.hpp"

namespace weir::os {

using Sink = std::function<Result<>(std::string_view)>;
/// Gives the next part, of any size, and an empty one at the end.
using Source = std::function<Result<std::string>()>;

/// Exactly what `pack` would write.
Bytes packed_size(std::span<const Entry> entries);

/// Equal entries with equal contents give equal bytes. Conflict if a file has shrunk or gone since it was
/// listed.
Result<> pack(const std::string& root, std::span<const Entry> entries, const Sink& sink);

/// For those who have the content elsewhere than in files. An entry is its headers, its content and the
/// padding, and an archive is its entries and the end.
std::string tar_headers(const Entry& entry);
std::string tar_padding(const Entry& entry);
std::string tar_end();

/// Writes the entries that `keeps` accepts under `root`, in the place of any files and links there. It
/// follows no link below `root`, so nothing is written outside it. A time of zero stands for now.
Result<> unpack(const std::string& root, const Source& source, const EntryFilter& keeps);

}  // namespace weir::os
