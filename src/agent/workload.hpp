#pragma once

#include <optional>
#include <string>

#include "model/messages.hpp"
#include "os/fd.hpp"
#include "os/watchlist.hpp"
#include "protocol/stream.hpp"

namespace weir::agent {

/// What a workload has done since it was last asked.
struct News {
  /// The process id of the main process, which has begun to run the command.
  std::optional<int> began;
  /// The command never ran, or has been lost.
  std::optional<Outcome> failure;
  /// The main process has ended, with this status from waitpid.
  std::optional<int> status;
  /// For the log: what did not come through the job's own pipe, and Weir's own lines.
  std::string output;
  std::vector<std::string> remarks;

  static void describe(auto& field) {
    field("began", &News::began);
    field("failure", &News::failure);
    field("status", &News::status);
  }
};

/// Whatever runs for an attempt: plain processes, or a container. The supervisor decides when it is to end,
/// and this knows how.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Call once, first. `output` is where the command writes.
  virtual News start(const os::Fd& output) = 0;

  /// Each turn of the caller's loop is `watch`, a wait, and `step`.
  virtual void watch(os::Watchlist& list) = 0;
  virtual News step(const os::Watchlist& list) = 0;

  /// Answers on `line`, as `errand.hpp` describes.
  virtual void open(const protocol::Target& target, const os::Fd& line) = 0;
  /// Tells whoever is attached.
  virtual void announce(const std::string& text) = 0;

  /// Whether the kernel has killed one of its processes for its memory limit.
  virtual bool ran_out_of_memory() const = 0;

  /// Sends `signal` to each process once.
  virtual void warn(int signal) = 0;
  /// Repeat this until `confirm_gone`.
  virtual void kill() = 0;
  /// True once nothing is left.
  virtual bool confirm_gone() = 0;
  /// Gives those who are attached a moment to take what is left for them. Call it last.
  virtual void say_goodbye() {}
};

}  // namespace weir::agent
