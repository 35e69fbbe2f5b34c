#pragma once

#include <vector>

#include "agent/order.hpp"
#include "os/fd.hpp"
#include "os/watchlist.hpp"

namespace weir::agent {

/// The supervisor's end of its socket. Agents come and go, and what one asked before it died still counts.
class AgentPort {
 public:
  explicit AgentPort(os::Fd listener) : listener_(std::move(listener)) {}

  struct Mail {
    std::vector<Request> requests;
    /// For `read_errand`.
    std::vector<os::Fd> errands;
  };

  /// Wakes when `take_mail` has something to do.
  void watch(os::Watchlist& list) const;
  Mail take_mail();

  /// Tells the agent to look at the record and the log again.
  void notify();

 private:
  os::Fd listener_;
  std::vector<os::Fd> agents_;
  bool has_notified_ = false;
};

}  // namespace weir::agent
