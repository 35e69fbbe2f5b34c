#pragma once

#include <span>

#include "os/signals.hpp"

namespace weir::agent {

/// What `main` runs for `message::kOccupyCommand`: it waits for any signal that can stop a job.
inline int occupy(std::span<char* const> /*arguments*/) {
  sigset_t stops;
  ::sigemptyset(&stops);
  for (const int number : os::kSignalNumbers) ::sigaddset(&stops, number);
  ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  int received = 0;
  return ::sigwait(&stops, &received);
}

}  // namespace weir::agent
