#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/messages.hpp"
#include "os/account.hpp"
#include "os/fd.hpp"

namespace weir::agent::container {

/// Where a container finds Weir's own files.
inline constexpr std::string_view kKitTarget = "/.weir";

/// A mount that a job chose. Its source is free of links.
struct Binding {
  Mount mount;
  /// The very file that was checked, whatever becomes of its path.
  os::Fd handle;
};

/// What a container sees of the node, besides the pool's own mounts.
struct Layout {
  std::vector<Binding> bindings;
  /// Nothing if the job's directory is not mounted.
  std::optional<std::string> directory;
};

/// Follows the job's mounts and its directory as `account`, if given, and only then asks what the pool
/// allows.
Result<Layout> lay_out(const message::Start& start, const std::optional<os::Account>& account);

}  // namespace weir::agent::container
