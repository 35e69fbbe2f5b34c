#pragma once

#include <atomic>
#include <thread>

#include "net/event_loop.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"

namespace weir::agent {

/// Work that can block for ever, on a driver or a file system, and so gets a thread that nobody waits for.
class SideThreads {
 public:
  explicit SideThreads(net::EventLoop& loop) : mailbox_(loop.mailbox()) {}
  SideThreads(const SideThreads&) = delete;
  SideThreads& operator=(const SideThreads&) = delete;
  /// Gives those that are under way a moment to end.
  ~SideThreads() {
    alive_.reset();
    os::poll_until([this] { return under_way_->load() == 0; }, 1s);
  }

  /// `work` must own all that it uses. `then` gets its result on the loop, unless this object is gone.
  template <class Work, class Then>
  void run(Work work, Then then) {
    ++*under_way_;
    const os::BlockedSignals blocked;
    std::thread([work = std::move(work), then = std::move(then), mailbox = mailbox_, under_way = under_way_,
                 alive = std::weak_ptr(alive_)]() mutable {
      mailbox->post([result = work(), then = std::move(then), alive]() mutable {
        if (!alive.expired()) then(std::move(result));
      });
      --*under_way;
    }).detach();
  }

 private:
  std::shared_ptr<net::EventLoop::Mailbox> mailbox_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::shared_ptr<std::atomic<int>> under_way_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace weir::agent
