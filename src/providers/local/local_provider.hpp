#pragma once

#include <memory>

#include "providers/provider.hpp"

namespace weir::providers {

/// The subcommand of `weir` that does to an agent's state directory what powering off does to a node.
inline constexpr std::string_view kHaltCommand = "halt";

struct LocalOptions {
  /// The server's. Instances live in a folder within it, which is what makes them this installation's.
  std::string state_dir;
  /// The path of `weir`.
  std::string program;
  /// Whether listing also forgets what was terminated long ago. Only the server may: it must see when that
  /// was.
  bool prunes = false;
};

/// A provider whose instances are real agents on this machine, with simulated GPUs. Like a cloud's, they
/// outlive the server. One whose agent has died is stopped, and its jobs are killed when it is terminated.
std::unique_ptr<Provider> local_provider(LocalOptions options);

}  // namespace weir::providers
