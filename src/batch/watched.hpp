#pragma once

#include <functional>

#include "os/spawn.hpp"

namespace weir::batch {

struct Watch {
  std::function<void(std::string_view)> on_output;
  std::function<void(std::string_view)> on_errors;
  /// Called while `also` is readable. It returns whether to go on watching that.
  std::function<bool(int pid)> on_readable;
  std::optional<int> also;
  /// Asked when the child has ended: whether to wait for what it left running to close its output too.
  std::function<bool()> awaits_rest;
  /// Keeps the order of the two, and calls only `on_output`.
  bool merges_errors = false;
};

/// Runs a child to its end, and gives its exit code. `options.descriptors` has only its input. A failure to
/// start goes to its errors, as in a shell.
Result<int> run_watched(os::SpawnOptions options, const Watch& watch);

}  // namespace weir::batch
