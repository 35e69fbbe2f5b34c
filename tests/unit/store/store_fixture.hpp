#pragma once

#include "os/environment.hpp"
#include "os/scratch.hpp"
#include "store/postgres/connection.hpp"
#include "store/postgres/postgres.hpp"
#include "store/sqlite/connection.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::store {

using os::must;

enum class Backend : std::uint8_t { Sqlite, Postgres };

inline void PrintTo(Backend backend, std::ostream* out) {
  *out << (backend == Backend::Sqlite ? "sqlite" : "postgres");
}

inline const auto kBothBackends = testing::Values(Backend::Sqlite, Backend::Postgres);

/// An empty place for an installation. PostgreSQL is the throwaway server that ctest starts, which libpq
/// finds through its variables.
class Berth {
 public:
  explicit Berth(Backend backend) {
    if (backend == Backend::Sqlite) return;
    if (!os::environment_variable("WEIR_THROWAWAY_POSTGRES"))
      throw std::runtime_error("run `ctest -R store`");
    static int count = 0;
    const std::string name = fmt::format("weir_{}", ++count);
    must(connect_to("postgresql://")->run_script("CREATE DATABASE " + name));
    url_ = "postgresql:///" + name;
  }

  std::unique_ptr<Database> open() const {
    if (!url_.empty()) return postgres::open(url_);
    return sqlite::open({.path = path(), .directory = scratch_.path(), .fsync = false});
  }

  std::unique_ptr<sql::Connection> connect() const {
    return url_.empty() ? must(sqlite::connect(path(), sqlite::Access::ReadWrite)) : connect_to(url_);
  }

  const os::Scratch& scratch() const { return scratch_; }
  std::string path() const { return scratch_ / "weir.db"; }
  const std::string& url() const { return url_; }

 private:
  static std::unique_ptr<sql::Connection> connect_to(std::string url) {
    return postgres::connect({.url = std::move(url), .name = "test", .patience = os::kPatience});
  }

  os::Scratch scratch_;
  std::string url_;
};

/// A new database, and the store of its leader.
class StoreTest : public testing::TestWithParam<Backend> {
 protected:
  static std::shared_ptr<Submission> submission(int id, std::string workspace = "vision") {
    return std::make_shared<Submission>(Submission{
        .id = {id}, .user = "ada", .spec = {.command = {"train"}, .workspace = std::move(workspace)}});
  }

  /// It also checks that each has its own submission.
  static std::vector<std::string> ids_of(const std::vector<Job>& jobs) {
    std::vector<std::string> ids;
    for (const Job& job : jobs) {
      EXPECT_EQ(job.submission->id, job.id.submission);
      ids.push_back(to_text(job.id));
    }
    return ids;
  }

  /// The store of another server, to which the first leaves the lead.
  std::unique_ptr<Store> successor() {
    must(database_->resign());
    return must(berth_.open()->take_over("second"));
  }

  void close() {
    store_.reset();
    database_.reset();
  }

  History& history() { return database_->history(); }

  Berth berth_{GetParam()};
  std::unique_ptr<Database> database_ = berth_.open();
  std::unique_ptr<Store> store_ = must(database_->take_over("first"));
};

}  // namespace weir::store
