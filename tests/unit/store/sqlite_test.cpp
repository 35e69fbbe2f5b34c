#include <sys/stat.h>

#include <gmock/gmock.h>

#include "store/store_fixture.hpp"

namespace weir::store {
namespace {

TEST(Sqlite, KeepsItsFilesPrivate) {
  const Berth berth(Backend::Sqlite);
  const auto store = must(berth.open()->take_over("first"));
  for (const std::string& path : {berth.path(), berth.path() + "-wal"}) {
    struct stat status{};
    ASSERT_EQ(::stat(path.c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 0777, 0600);
  }
}

TEST(Sqlite, LeavesANewerOrForeignDatabaseUntouched) {
  const Berth berth(Backend::Sqlite);
  const auto expect_refused = [&](const std::string& cause) {
    const std::string before = must(os::read_file(berth.path()));
    EXPECT_THAT(os::complaint(berth.open()->take_over("second")), testing::HasSubstr(cause));
    EXPECT_TRUE(must(os::read_file(berth.path())) == before) << cause;
  };
  must(berth.open()->take_over("first"));
  must(berth.connect()->run_script("PRAGMA user_version = 1000"));
  expect_refused("run a newer Weir");

  for (const char* sql :
       {"CREATE TABLE notes (text)", "PRAGMA application_id = 7", "PRAGMA user_version = 1"}) {
    berth.scratch().write("weir.db", "");
    must(berth.connect()->run_script(sql));
    expect_refused("is not a database of Weir's");
  }
  berth.scratch().write("weir.db", std::string(4096, 'x'));
  expect_refused("not a database");
}

}  // namespace
}  // namespace weir::store
