#pragma once

#include <list>

#include "agent/order.hpp"
#include "agent/state_directory.hpp"
#include "net/event_loop.hpp"
#include "os/spawn.hpp"
#include "os/workers.hpp"

namespace weir::agent {

/// The supervisors that this agent has spawned. Making and ending one is a third of what a short job costs a
/// node, so one whose attempt has ended is kept for a moment, for the same account's next.
class Supervisors {
 public:
  struct Hired {
    int pid = 0;
    /// Until it is known to have executed its program.
    std::optional<os::Child> spawned;
    os::Fd line;
    std::string account;
  };

  /// `loop` and `state` must outlive it.
  Supervisors(net::EventLoop& loop, const StateDirectory& state) : loop_(loop), state_(state) {}
  Supervisors(const Supervisors&) = delete;
  Supervisors& operator=(const Supervisors&) = delete;
  /// Ends those that have no attempt. The others go on.
  ~Supervisors();

  /// After an error, no supervisor has the order.
  Result<Hired> hire(const Order& order, const os::Fd& listener);

  /// For one that has closed its attempt's socket. Fails if it never got as far as running.
  Result<> release(Hired supervisor);

 private:
  struct Spare {
    Hired supervisor;
    net::Subscription dismissal;
  };

  std::optional<Hired> take_spare(const Order& order);
  Result<Hired> spawn(const Order& order, const std::vector<int>& descriptors) const;
  void dismiss(const Hired& supervisor);

  net::EventLoop& loop_;
  const StateDirectory& state_;
  /// The latest first.
  std::list<Spare> spares_;
  os::Workers reaper_{1};
};

}  // namespace weir::agent
