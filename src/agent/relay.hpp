#pragma once

#include <list>
#include <map>

#include "agent/conduit.hpp"
#include "agent/errand.hpp"
#include "agent/state_directory.hpp"
#include "model/messages.hpp"
#include "net/event_loop.hpp"

namespace weir::agent {

/// Carries what passes between the server and a supervisor while its attempt runs.
class Relay {
 public:
  /// `loop` and `state` must outlive it.
  Relay(net::EventLoop& loop, const StateDirectory& state) : loop_(loop), state_(state) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// Waits for a supervisor that has yet to be launched, until its attempt is forgotten.
  void pass_on(const message::Extend& order);
  void pass_on(const message::Announce& order);
  void forget(AttemptId id) { undelivered_.erase(id); }

  /// Joins the stream to its target, or closes it with the reason why not.
  void open(const protocol::Target& target, std::unique_ptr<protocol::Stream> stream);

 private:
  struct Line {
    AttemptId attempt;
    /// These three until the supervisor has answered.
    std::unique_ptr<protocol::Stream> stream;
    os::Fd answer;
    net::Subscription waiting;
    std::optional<Conduit> conduit;
  };
  using Lines = std::list<Line>;

  Result<os::Fd> send(AttemptId id, const Errand& errand) const;
  Result<os::Fd> connect(AttemptId id) const;
  void extend(message::Extend order, int tries);
  void on_answer(Lines::iterator line);

  net::EventLoop& loop_;
  const StateDirectory& state_;
  Lines lines_;
  std::map<AttemptId, net::Subscription> undelivered_;
};

}  // namespace weir::agent
