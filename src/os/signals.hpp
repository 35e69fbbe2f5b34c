#pragma once

#include <array>
#include <csignal>

#include "model/process.hpp"

namespace weir::os {

/// In the order of `Signal`.
inline constexpr std::array kSignalNumbers{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
static_assert(kSignalNumbers.size() == names(Signal{}).size());

inline int number_of(Signal signal) {
  return kSignalNumbers.at(std::to_underlying(signal));
}

/// Makes a write to a closed pipe, or past the limit on file size, fail instead of ending the process.
inline void survive_failed_writes() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

/// Keeps every signal from the calling thread while it lives. Threads and children made meanwhile start so.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace weir::os
