#include "net/event_loop.hpp"

#include <csignal>
#include <mutex>
#include <unordered_map>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

// A subscription owns its timer, watch or signal set, and Asio's handlers hold only weak pointers. So a
// handler that was already queued when its subscription ended finds nothing to run.

namespace weir::net {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Descriptor = asio::posix::basic_stream_descriptor<Executor>;
using boost::system::error_code;

class ContextMailbox final : public EventLoop::Mailbox {
 public:
  explicit ContextMailbox(asio::io_context& context) : context_(&context) {}

  void post(Task task) override {
    const std::scoped_lock lock(mutex_);
    if (context_ != nullptr) asio::post(*context_, std::move(task));
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    context_ = nullptr;
  }

 private:
  std::mutex mutex_;
  asio::io_context* context_;
};

struct Timer {
  asio::steady_timer::rebind_executor<Executor>::other timer;
  Task task;
};

struct Watch {
  /// Null once cancelled.
  std::shared_ptr<Descriptor> descriptor;
  Descriptor::wait_type event;
  Task task;
};

struct SignalHandler {
  /// Null once cancelled.
  std::unique_ptr<asio::basic_signal_set<Executor>> signals;
  Task task;
};

void await(const std::shared_ptr<Watch>& watch) {
  watch->descriptor->async_wait(watch->event, [weak = std::weak_ptr(watch)](error_code error) {
    const auto alive = weak.lock();
    if (!alive) return;
    ensure(!error, "a watched descriptor is open and can be polled");
    alive->task();
    if (alive->descriptor) await(alive);
  });
}

void await(const std::shared_ptr<SignalHandler>& handler) {
  handler->signals->async_wait([weak = std::weak_ptr(handler)](error_code /*error*/, int /*number*/) {
    const auto alive = weak.lock();
    if (!alive) return;
    alive->task();
    if (alive->signals) await(alive);
  });
}

/// Asio's handler would make blocking calls on every thread fail with EINTR.
void restart_calls_after(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  action.sa_flags |= SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

struct EventLoop::State {
  /// epoll takes a descriptor only once, so its reader and writer share the registration.
  std::unordered_map<int, std::weak_ptr<Descriptor>> descriptors;
  asio::io_context context{1};
  asio::executor_work_guard<Executor> runs_while_idle{context.get_executor()};
  std::shared_ptr<ContextMailbox> mailbox = std::make_shared<ContextMailbox>(context);

  std::shared_ptr<Descriptor> borrow(int fd) {
    std::weak_ptr<Descriptor>& known = descriptors[fd];
    if (auto shared = known.lock()) return shared;
    std::shared_ptr<Descriptor> shared(new Descriptor(context.get_executor(), fd), [](Descriptor* borrowed) {
      std::unique_ptr<Descriptor>(borrowed)->release();
    });
    known = shared;
    return shared;
  }

  Subscription watch(int fd, Descriptor::wait_type event, Task task) {
    auto watch =
        std::make_shared<Watch>(Watch{.descriptor = borrow(fd), .event = event, .task = std::move(task)});
    await(watch);
    return Subscription([watch] { watch->descriptor.reset(); });
  }
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() {
  state_->mailbox->close();
}

void EventLoop::run() {
  state_->context.run();
  state_->context.restart();
}

void EventLoop::stop() {
  state_->context.stop();
}

void EventLoop::post(Task task) {
  state_->mailbox->post(std::move(task));
}

std::shared_ptr<EventLoop::Mailbox> EventLoop::mailbox() const {
  return state_->mailbox;
}

Subscription EventLoop::after(Duration delay, Task task) {
  // The clock counts nanoseconds, which Duration::max() would overflow.
  constexpr Duration kLongest = std::chrono::years(100);
  auto timer = std::make_shared<Timer>(
      Timer{.timer{state_->context.get_executor(), std::min(delay, kLongest)}, .task = std::move(task)});
  timer->timer.async_wait([weak = std::weak_ptr(timer)](error_code /*error*/) {
    if (const auto alive = weak.lock()) std::exchange(alive->task, nullptr)();
  });
  return Subscription([timer]() mutable { timer.reset(); });
}

Subscription EventLoop::on_readable(int fd, Task task) {
  return state_->watch(fd, Descriptor::wait_read, std::move(task));
}

Subscription EventLoop::on_writable(int fd, Task task) {
  return state_->watch(fd, Descriptor::wait_write, std::move(task));
}

Subscription EventLoop::on_signal(int number, Task task) {
  auto handler = std::make_shared<SignalHandler>();
  handler->signals =
      std::make_unique<asio::basic_signal_set<Executor>>(state_->context.get_executor(), number);
  handler->task = std::move(task);
  restart_calls_after(number);
  await(handler);
  return Subscription([handler] { handler->signals.reset(); });
}

}  // namespace weir::net
