#pragma once

#include <atomic>

#include "agent/agent.hpp"
#include "agent/scripts.hpp"
#include "net/event_loop.hpp"
#include "os/repeater.hpp"

namespace weir::agent {

/// The slow work that a rented node does besides running jobs: it runs lifecycle scripts, and watches for its
/// provider's notice. Each has a thread, and reports on the loop.
class Housekeeper {
 public:
  struct Handlers {
    std::function<void(message::Prepared)> on_prepared;
    std::function<void(Duration left)> on_notice;
  };

  /// `options` and `state` must outlive it, and the loop must not run once it is gone.
  Housekeeper(net::EventLoop& loop, const Options& options, const StateDirectory& state, Handlers handlers);

  /// Asks for a notice once before it returns.
  void start();

  /// Does nothing while a stage is under way.
  void prepare(message::Prepare order);

  /// For when the next regular look could come too late. It blocks for a moment.
  void check_for_notice();

 private:
  std::optional<Duration> time_left();
  os::Repeat watch_for_notice();
  os::Repeat advance(const message::Prepare& order);

  net::EventLoop& loop_;
  const Options& options_;
  const Handlers handlers_;
  const Scripts scripts_;
  bool is_preparing_ = false;
  std::atomic<bool> has_complained_ = false;
  std::optional<os::Repeater> notice_watch_;
  std::optional<os::Repeater> stage_;
};

}  // namespace weir::agent
