#include "api/logins.hpp"

#include <gtest/gtest.h>

namespace weir::api {
namespace {

TEST(Logins, TurnAwayOnlyTheFailuresOfOneWhoRepeatsAStaleKey) {
  Logins logins;
  for (int count = 0; count < Logins::kMostFailures; ++count)
    EXPECT_EQ(logins.failed("a", "stale", 0s).retry_after, std::nullopt);
  EXPECT_EQ(logins.failed("a", "stale", 20s).retry_after, 40s);
  EXPECT_EQ(logins.succeeded("a", "new", 20s).retry_after, std::nullopt);
}

TEST(Logins, TellAGuesserNothingUntilTheWindowHasPassed) {
  Logins logins;
  logins.succeeded("a", "known", 0s);
  for (int count = 0; count <= Logins::kMostFailures; ++count) logins.failed("a", std::to_string(count), 0s);
  EXPECT_EQ(logins.succeeded("a", "guessed", 1s).retry_after, 59s);
  EXPECT_EQ(logins.succeeded("a", "known", 1s).retry_after, std::nullopt);
  EXPECT_EQ(logins.failed("b", "wrong", 1s).retry_after, std::nullopt);
  EXPECT_EQ(logins.succeeded("a", "guessed", Logins::kWindow).retry_after, std::nullopt);
}

}  // namespace
}  // namespace weir::api
