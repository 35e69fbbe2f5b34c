#pragma once

#include "agent/state_directory.hpp"
#include "model/messages.hpp"
#include "net/event_loop.hpp"

namespace weir::agent {

/// Carries what passes between the server and a supervisor while its attempt runs.
class Relay {
 public:
  Relay(net::EventLoop& /*loop*/, const StateDirectory& /*state*/) {}

  void pass_on(const message::Extend& /*order*/) {}
  void pass_on(const message::Announce& /*order*/) {}
};

}  // namespace weir::agent
