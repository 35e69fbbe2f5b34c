#pragma once

#include "protocol/wire.hpp"
#include "sim/stage.hpp"

namespace weir::sim {

/// One connection between an agent and the server. Frames arrive in order, perhaps late or again. Once it is
/// cut, nothing more is sent, what was on its way may still arrive, and each end finds out in its own time.
class Link : public std::enable_shared_from_this<Link> {
 public:
  enum class End : std::uint8_t { Agent, Server };

  struct Listener {
    /// Nothing is delivered once this has ended.
    std::weak_ptr<const bool> life;
    std::function<void(const protocol::Frame&)> on_frame;
    std::function<void(Duration silent_for)> on_close;
  };

  explicit Link(Stage& stage) : stage_(stage) {}

  void listen(End end, Listener listener) { side(end).listener = std::move(listener); }
  void send(End to, const protocol::Frame& frame);

  /// As when a process closes its socket or dies: both ends are told once what is on its way has arrived.
  void close();
  /// As when the network fails or a machine loses power: the ends find out only by the silence.
  void cut();

 private:
  struct Side {
    Listener listener;
    /// When the last frame for this end arrives.
    Time busy_until;
    std::vector<protocol::Frame> heard;
    bool knows_closed = false;
  };

  Side& side(End end) { return sides_.at(std::to_underlying(end)); }
  void deliver(End to, protocol::Frame frame);
  void tell_closed(End end, Time at, Duration silent_for);

  Stage& stage_;
  std::array<Side, 2> sides_;
  bool is_open_ = true;
};

}  // namespace weir::sim
