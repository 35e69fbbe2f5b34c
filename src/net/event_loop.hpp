#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "model/time.hpp"

namespace weir::net {

using Task = std::move_only_function<void()>;

/// Keeps a timer, a watch or a signal handler in force. Once it is cancelled, destroyed or assigned over, its
/// task never starts again. The task itself may do any of those. For the loop's thread only, and not to
/// outlive the loop.
class [[nodiscard]] Subscription {
 public:
  Subscription() = default;
  explicit Subscription(Task cancel) : cancel_(std::move(cancel)) {}
  Subscription(Subscription&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Subscription& operator=(Subscription other) noexcept {
    cancel_.swap(other.cancel_);
    return *this;
  }
  ~Subscription() { cancel(); }

  void cancel() {
    if (Task cancel = std::exchange(cancel_, nullptr)) cancel();
  }

  /// True until it is cancelled, even if it is a timer that has fired.
  explicit operator bool() const { return static_cast<bool>(cancel_); }

 private:
  Task cancel_;
};

/// Runs tasks one at a time on the thread that calls run(). Only post(), stop() and mailbox() may be called
/// from other threads while it runs. No task is ever run from inside the call that registers it.
class EventLoop {
 public:
  /// A way to post that may outlive the loop, and then drops its tasks.
  class Mailbox {
   public:
    virtual ~Mailbox() = default;
    virtual void post(Task task) = 0;
  };

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  /// Returns after stop(), at once if that came first. It may then be called again.
  void run();
  void stop();

  /// Tasks posted by one thread run in order.
  void post(Task task);
  std::shared_ptr<Mailbox> mailbox() const;

  /// Runs `task` once, after `delay` on the monotonic clock.
  Subscription after(Duration delay, Task task);

  /// Runs `task` again and again while `fd` is readable or at its end, now and then with nothing to read.
  /// Makes `fd` non-blocking. It must not be a regular file, and stays the caller's: cancel first, then close
  /// it.
  Subscription on_readable(int fd, Task task);
  Subscription on_writable(int fd, Task task);

  /// Runs `task` after each delivery of the signal. No signal is blocked, so children inherit nothing.
  Subscription on_signal(int number, Task task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::net
