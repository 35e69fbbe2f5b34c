#include "providers/cloud/cached.hpp"

#include <future>

#include <gmock/gmock.h>

namespace weir::providers {
namespace {

struct Ticket {
  int number = 0;
  std::optional<Time> expires_at;
};

class CachedTest : public testing::Test {
 protected:
  int get(const Outcome<Ticket>& fetched) {
    return cached_.get(Deadline::after(1min), [&](Deadline) { return fetched; }).value_or(Ticket{}).number;
  }

  /// Leaves the ticket 1 in the second half of its life, which is when one so short is renewed.
  void hold_ageing_ticket() {
    const Time now = os::now();
    get(Ticket{1, now + 2s});
    ASSERT_TRUE(os::poll_until([&] { return os::now() > now + 1100ms; }, 1min));
  }

  Cached<Ticket> cached_;
};

TEST_F(CachedTest, KeepsCredentialsUntilTheyAreForgotten) {
  EXPECT_EQ(get(Ticket{1}), 1);
  EXPECT_EQ(get(Ticket{2}), 1);
  cached_.forget();
  EXPECT_EQ(get(Ticket{3}), 3);
}

TEST_F(CachedTest, RenewsBeforeTheExpiryAndDoesWithTheOldIfThatFails) {
  hold_ageing_ticket();
  EXPECT_EQ(get(unknown("down")), 1);
  EXPECT_EQ(get(Ticket{2}), 2);
}

TEST_F(CachedTest, NeverGivesWhatHasExpired) {
  get(Ticket{1, os::now() - 1s});
  EXPECT_EQ(get(unknown("down")), 0);
}

TEST_F(CachedTest, WaitsForAnotherThreadsFetchOnlyUntilItsOwnDeadline) {
  const auto never = [](Deadline) -> Outcome<Ticket> { return Ticket{2}; };
  const auto slow = [&](Deadline) -> Outcome<Ticket> {
    EXPECT_FALSE(
        std::async(std::launch::async, [&] { return cached_.get(Deadline::after(10ms), never); }).get());
    return Ticket{1};
  };
  EXPECT_EQ(cached_.get(Deadline::after(1min), slow).value().number, 1);
}

}  // namespace
}  // namespace weir::providers
