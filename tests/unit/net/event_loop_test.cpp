#include "net/event_loop.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "net/fixtures.hpp"

namespace weir::net {
namespace {

struct Pipe {
  std::array<int, 2> ends{};

  explicit Pipe(std::string_view content) {
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    EXPECT_EQ(write(ends[1], content.data(), content.size()), std::ssize(content));
  }
  ~Pipe() {
    for (const int end : ends) EXPECT_EQ(close(end), 0);
  }
};

TEST(EventLoop, RunsTasksFromAnotherThreadInOrder) {
  EventLoop loop;
  std::string order;
  const std::jthread poster([&] {
    for (const char letter : {'a', 'b', 'c'}) loop.post([&, letter] { order += letter; });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  EXPECT_EQ(order, "abc");
}

TEST(EventLoop, DoesNotMissAStopThatComesBeforeItRuns) {
  EventLoop loop;
  loop.stop();
  loop.run();
}

TEST(EventLoop, MailboxDropsTasksOnceTheLoopIsGone) {
  const auto mailbox = EventLoop().mailbox();
  const auto witness = std::make_shared<int>();
  mailbox->post([witness] { FAIL(); });
  EXPECT_EQ(witness.use_count(), 1);
}

TEST(EventLoop, FiresTimersInTheOrderOfTheirDeadlines) {
  EventLoop loop;
  std::string order;
  const auto never = loop.after(Duration::max(), [&] { order += '!'; });
  const auto first = loop.after(1ms, [&] { order += 'a'; });
  const auto second = loop.after(5ms, [&] { order += 'b'; });
  run_until(loop, [&] { return order.size() >= 2; });
  EXPECT_EQ(order, "ab");
}

TEST(EventLoop, NeverFiresACancelledTimerEvenIfItWasAlreadyDue) {
  EventLoop loop;
  Subscription doomed;
  const auto canceller = loop.after(0ms, [&] { doomed.cancel(); });
  doomed = loop.after(0ms, [] { FAIL(); });
  const auto last = loop.after(1ms, [&] { loop.stop(); });
  loop.run();
}

TEST(EventLoop, ReportsADescriptorForAsLongAsItIsReadable) {
  EventLoop loop;
  const Pipe pipe("abc");
  std::string got;
  const auto watch = loop.on_readable(pipe.ends[0], [&] {
    if (char byte = 0; read(pipe.ends[0], &byte, 1) == 1) got += byte;
  });
  run_until(loop, [&] { return got == "abc"; });
}

TEST(EventLoop, LetsAWatchCancelItselfAndLeavesItsDescriptorOpen) {
  EventLoop loop;
  const Pipe pipe("unread");
  int calls = 0;
  Subscription watch;
  Subscription later;
  watch = loop.on_readable(pipe.ends[0], [&] {
    watch.cancel();
    ++calls;
    later = loop.after(2ms, [&] { loop.stop(); });
  });
  loop.run();
  EXPECT_EQ(calls, 1);
}

TEST(EventLoop, HandlesEachDeliveryOfASignal) {
  EventLoop loop;
  int deliveries = 0;
  const auto handler = loop.on_signal(SIGUSR1, [&] { ++deliveries; });
  for (const int expected : {1, 2}) {
    ASSERT_EQ(raise(SIGUSR1), 0);
    run_until(loop, [&] { return deliveries == expected; });
  }
}

}  // namespace
}  // namespace weir::net
