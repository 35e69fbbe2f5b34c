#pragma once

#include <vector>

#include "agent/order.hpp"
#include "os/fd.hpp"

namespace weir::agent {

/// The supervisor's end of its socket. Agents come and go, and what one asked before it died still counts.
class AgentPort {
 public:
  explicit AgentPort(os::Fd listener) : listener_(std::move(listener)) {}

  /// One of these is readable when `take_requests` has something to do.
  std::vector<int> descriptors() const;
  std::vector<Request> take_requests();

  /// Tells the agent to look at the record and the log again.
  void notify();

 private:
  os::Fd listener_;
  std::vector<os::Fd> agents_;
  bool has_notified_ = false;
};

}  // namespace weir::agent
