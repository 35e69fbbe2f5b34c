#pragma once

#include "batch/channel.hpp"
#include "model/process.hpp"

namespace weir::batch {

/// One process that `srun` asks of a node.
struct Task {
  std::vector<std::string> command;
  Environment environment;
  /// If it is relative, to the job's directory on that node.
  std::string directory;
  std::string input;

  std::string encode() const;
  static Result<Task> decode(std::string_view text);
};

/// Runs the task that came on `channel` to its end, and answers there. `own` are the variables of the node's
/// main process.
Result<> serve(const Task& asked, const Environment& own, Channel& channel);

/// Whether the node's main process has been sent a signal, as the whole job is when it must end.
bool is_warned();

}  // namespace weir::batch
