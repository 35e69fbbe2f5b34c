#pragma once

// What an agent asks of a supervisor that does not fit in a Request's one byte.
//
// The agent writes the errand into a new pair of sockets, and passes one of them to the supervisor, which
// answers there. So an errand is whole when it arrives, and a supervisor too old to know of errands drops the
// socket, which the agent sees at once. Fields may be added but never changed.

#include <optional>
#include <string>

#include "model/time.hpp"
#include "os/fd.hpp"
#include "protocol/stream.hpp"

namespace weir::agent {

/// One of these is set.
struct Errand {
  std::optional<Duration> warn_after;
  std::optional<std::string> announcement;
  /// Answered with a socket that leads there.
  std::optional<protocol::Target> target;

  static void describe(auto& field) {
    field("warnAfter", &Errand::warn_after);
    field("announcement", &Errand::announcement);
    field("target", &Errand::target);
  }
};

/// Returns the socket on which an answer comes.
Result<os::Fd> send_errand(const os::Fd& supervisor, const Errand& errand);
Result<Errand> read_errand(const os::Fd& line);

void send_answer(const os::Fd& line, const Result<os::Fd>& answer);
/// Nothing if it has yet to come. NotFound if it never will.
std::optional<Result<os::Fd>> read_answer(const os::Fd& line);

}  // namespace weir::agent
