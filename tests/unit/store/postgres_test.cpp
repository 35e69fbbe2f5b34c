#include <gmock/gmock.h>

#include "store/postgres/schema.hpp"
#include "store/postgres/text.hpp"
#include "store/store_fixture.hpp"

namespace weir::store {
namespace {

using testing::HasSubstr;
using Intent = sql::Connection::Intent;

class Postgres : public testing::Test {
 protected:
  Result<> migrate_with(const char* script) {
    std::vector<sql::Migration> known(postgres::migrations().begin(), postgres::migrations().end());
    known.push_back({.version = version_ + 1, .script = script});
    return admin_->transaction(Intent::Write, [&] { return postgres::migrate(*admin_, known); });
  }

  void let_the_lead_run_out() { must(admin_->run("UPDATE lead SET until = now() - interval '1s'", {})); }

  const int version_ = postgres::migrations().back().version;
  Berth berth_{Backend::Postgres};
  std::unique_ptr<sql::Connection> admin_ = berth_.connect();
  std::unique_ptr<Database> leader_ = berth_.open();
  std::unique_ptr<Store> store_ = must(leader_->take_over("first"));
};

TEST_F(Postgres, GivesAStandbyTheLeadOnlyOnceItHasRunOut) {
  const auto standby = berth_.open();
  must(admin_->run("UPDATE lead SET until = 'infinity'", {}));
  EXPECT_EQ(must(standby->take_over("")), nullptr);
  EXPECT_TRUE(store_->commit({}));

  let_the_lead_run_out();
  EXPECT_EQ(must(must(standby->take_over(""))->load()).epoch, 2);
  EXPECT_EQ(leader_->renew_lead().error().code, ErrorCode::Conflict);
  must(leader_->resign());
  EXPECT_EQ(admin_->integer("SELECT count(*) FROM lead WHERE until > '-infinity'"), 1);
}

TEST_F(Postgres, TakesOverFromALeaderThatStoppedInTheMiddleOfACommit) {
  const auto paused = postgres::connect({.url = berth_.url(),
                                         .name = "weir writer paused",
                                         .patience = os::kPatience,
                                         .preamble = "SET idle_in_transaction_session_timeout = 0"});
  std::unique_ptr<Store> next;
  EXPECT_FALSE(paused->transaction(Intent::Write, [&]() -> Result<> {
    WEIR_TRY(paused->integer(R"(UPDATE installation SET counters = '{"submission":7}' RETURNING 1)"));
    let_the_lead_run_out();
    next = must(berth_.open()->take_over(""));
    return {};
  }));
  EXPECT_EQ(must(next->load()).counters.submission, 0);
}

TEST_F(Postgres, GoesOnAfterItsSessionsAreEnded) {
  must(store_->commit({.nodes = {{.id = {1}}}}));
  must(
      admin_->run_script("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
                         "WHERE datname = current_database() AND pid != pg_backend_pid()"));
  EXPECT_TRUE(leader_->renew_lead());
  EXPECT_TRUE(store_->commit({.nodes = {{.id = {2}}}}));
  EXPECT_EQ(must(store_->load()).nodes.size(), 2);
}

TEST_F(Postgres, WaitsForDurableCommitsWhateverTheDatabasesDefault) {
  must(admin_->run_script(fmt::format("ALTER DATABASE {} SET synchronous_commit = off",
                                      berth_.url().substr(berth_.url().rfind('/') + 1))));
  EXPECT_EQ(berth_.connect()->integer("SELECT 1 WHERE current_setting('synchronous_commit') = 'on'"), 1);
}

TEST_F(Postgres, CopiesItsTablesBeforeMigratingAndThenRefusesTheOlderWeir) {
  must(store_->commit({.nodes = {{.id = {1}}}}));
  EXPECT_FALSE(migrate_with("DELETE FROM nodes; SELECT 1 / 0"));
  EXPECT_EQ(must(store_->load()).nodes.size(), 1);

  must(migrate_with("DELETE FROM nodes"));
  EXPECT_EQ(admin_->integer(fmt::format("SELECT count(*) FROM weir_schema_{}.nodes", version_)), 1);
  let_the_lead_run_out();
  EXPECT_THAT(os::complaint(berth_.open()->take_over("")), HasSubstr("run a newer Weir"));
  EXPECT_EQ(admin_->integer("SELECT epoch FROM installation"), 1);
}

TEST_F(Postgres, ImportsOnlyIntoAnEmptyDatabase) {
  const Berth source(Backend::Sqlite);
  const auto sqlite = source.open();
  must(must(sqlite->take_over("moved"))->commit({.nodes = {{.id = {1}}}}));
  const std::string log(5 << 20, '\0');
  must(sqlite->blobs().append(log_key({1}), 0, log));
  EXPECT_THAT(os::complaint(postgres::import(berth_.url(), *source.connect(), sqlite->blobs())),
              HasSubstr("holds an installation already"));

  const Berth empty(Backend::Postgres);
  must(postgres::import(empty.url(), *source.connect(), sqlite->blobs()));
  const auto moved = empty.open();
  const Snapshot snapshot = must(must(moved->take_over(""))->load());
  EXPECT_EQ(snapshot.installation, "moved");
  EXPECT_EQ(snapshot.nodes.size(), 1);
  EXPECT_TRUE(moved->blobs().read(log_key({1}), 0, SIZE_MAX) == log);
}

TEST(PostgresUrl, KeepsItsPasswordOutOfErrors) {
  for (const char* url : {"postgresql://ada:hunter2@127.0.0.1:1/weir", "postgresql://ada:hunter2@[::1/weir",
                          "postgresql://ada:hunter2%zz@127.0.0.1:1/weir"})
    EXPECT_THAT(postgres::open(url)->is_new().error().message, testing::Not(HasSubstr("hunter2")));
}

TEST(PostgresText, HoldsAnyBytes) {
  std::string all;
  for (int byte = 0; byte < 256; ++byte) all += static_cast<char>(byte);
  for (const std::string& text : {all, postgres::to_stored(all)})
    EXPECT_EQ(postgres::from_stored(postgres::to_stored(text)), text);
  EXPECT_EQ(postgres::to_stored("Zoë"), "Zoë");
}

}  // namespace
}  // namespace weir::store
