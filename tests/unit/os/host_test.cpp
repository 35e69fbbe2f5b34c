#include "os/host.hpp"

#include <unistd.h>

#include <numeric>

#include <gmock/gmock.h>

#include "os/account.hpp"
#include "os/environment.hpp"
#include "os/log.hpp"
#include "os/scratch.hpp"
#include "os/workers.hpp"

namespace weir::os {
namespace {

TEST(Host, DescribesThisMachine) {
  EXPECT_THAT(must(executable_path()), testing::EndsWith("/os_test"));
  EXPECT_EQ(must(boot_id()).size(), 36);
  EXPECT_FALSE(hostname().empty());
  EXPECT_GE(machine_cpus(), whole_cpus(1));
  EXPECT_GE(machine_memory(), mebibytes(64));
}

TEST(Account, OfThisProcessCanBeFoundByName) {
  EXPECT_EQ(must(find_account(must(current_account_name()))).uid, ::geteuid());
  EXPECT_EQ(find_account("no-such-account").error().code, ErrorCode::NotFound);
}

TEST(Account, ANameIsNeverReadAsAUidOrAnOption) {
  for (const std::string name : {"", "0", "+0", "-0", " 0", "\t0", "--help", "root\n", "root:x"}) {
    EXPECT_EQ(find_account(name).error().code, ErrorCode::Invalid) << name;
  }
}

TEST(Account, ComesWithItsGroupsFromTheHostsNameService) {
  const Scratch scratch;
  scratch.write("getent", R"(#!/bin/sh
case $2 in
  passwd) echo 'ada 7:*:3000000000:100:Ada:/home/ada:' ;;
  initgroups) echo 'ada 7                 100 44 2000' ;;
esac)",
                0700);
  const std::string path = environment().at("PATH");
  ::setenv("PATH", scratch.path().c_str(), 1);
  const Result<Account> account = find_account("ada 7");
  ::setenv("PATH", path.c_str(), 1);

  EXPECT_EQ(must(account).uid, 3'000'000'000);
  EXPECT_THAT(account->groups, testing::ElementsAre(100, 44, 2000));
  EXPECT_EQ(account->home, "/home/ada");
  EXPECT_EQ(account->shell, "/bin/sh");
}

TEST(Log, KeepsAnyTextToOneLine) {
  testing::internal::CaptureStderr();
  log_warning("job {}", "a\nb");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("[-0-9T:.]+Z warning job a\\\\nb\n"));
}

TEST(Workers, OneThreadFinishesEveryTaskInOrderBeforeItIsDestroyed) {
  std::vector<int> done;
  {
    Workers workers(1);
    for (int task = 0; task < 1000; ++task) workers.post([&done, task] { done.push_back(task); });
  }
  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(done, expected);
}

}  // namespace
}  // namespace weir::os
