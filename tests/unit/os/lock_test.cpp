#include "os/lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include <gmock/gmock.h>

#include "os/clock.hpp"
#include "os/scratch.hpp"
#include "os/spawn.hpp"

namespace weir::os {
namespace {

using testing::HasSubstr;

/// Runs `body` in a copy of this process, which exits with 0 if it returns true.
int in_child(const std::function<bool()>& body) {
  const int pid = ::fork();
  if (pid == 0) ::_exit(body() ? 0 : 1);
  return pid;
}

TEST(DirectoryLock, NamesItsHolderAndEndsWhenTheHolderIsKilled) {
  const Scratch scratch;
  EXPECT_EQ(must(DirectoryLock::holder(scratch.path())), std::nullopt);
  const int child = in_child([&] {
    const auto lock = DirectoryLock::acquire(scratch.path());
    return lock && ::pause() == 0;
  });

  EXPECT_TRUE(poll_until([&] { return DirectoryLock::holder(scratch.path()) == child; }, kPatience));
  EXPECT_THAT(complaint(DirectoryLock::acquire(scratch.path())),
              HasSubstr(fmt::format("in use by process {};", child)));
  ::kill(child, SIGKILL);
  reap(child);
  EXPECT_EQ(must(DirectoryLock::holder(scratch.path())), std::nullopt);
  EXPECT_TRUE(DirectoryLock::acquire(scratch.path()));
}

TEST(DirectoryLock, SurvivesQuestionsFromItsOwnProcess) {
  const Scratch scratch;
  const DirectoryLock lock = must(DirectoryLock::acquire(scratch.path()));
  EXPECT_EQ(must(DirectoryLock::holder(scratch.path())), ::getpid());
  EXPECT_EQ(DirectoryLock::acquire(scratch.path()).error().code, ErrorCode::Conflict);

  const auto is_locked = [&] {
    return ::lockf(must(open_file(scratch / "lock", O_RDWR)).get(), F_TEST, 0) < 0;
  };
  EXPECT_EQ(reap(in_child(is_locked)), 0);
}

TEST(DirectoryLock, IsNotKeptAliveByAChild) {
  const Scratch scratch;
  std::optional lock(must(DirectoryLock::acquire(scratch.path())));
  const int child = in_child([] { return ::pause() == 0; });
  lock.reset();
  EXPECT_TRUE(DirectoryLock::acquire(scratch.path()));
  ::kill(child, SIGKILL);
  reap(child);
}

}  // namespace
}  // namespace weir::os
