#include "store/sqlite/sqlite.hpp"

#include <fcntl.h>

#include "os/file.hpp"
#include "store/files/file_blobs.hpp"
#include "store/sql/sql.hpp"
#include "store/sqlite/connection.hpp"
#include "store/sqlite/schema.hpp"

namespace weir::store::sqlite {
namespace {

class SqliteDatabase final : public Database {
 public:
  explicit SqliteDatabase(Options options)
      : options_(std::move(options)),
        history_(sql::open_history([this] { return connect(options_.path, Access::ReadOnly); })),
        blobs_(file_blobs(options_.directory)) {}

  Result<bool> is_new() override {
    if (!os::exists(options_.path)) return true;
    const auto connection = WEIR_TRY(connect(options_.path, Access::ReadWrite));
    return WEIR_TRY(schema_version(*connection, options_.path)) == 0 ||
           WEIR_TRY(connection->integer("SELECT count(*) FROM installation")) == 0;
  }

  Result<std::unique_ptr<Store>> take_over(const std::string& installation) override {
    auto connection = WEIR_TRY(open_tables(options_));
    std::int64_t epoch = 0;
    WEIR_TRY(connection->transaction(sql::Connection::Intent::Write, [&]() -> Result<> {
      epoch = WEIR_TRY(sql::take_epoch(*connection, installation));
      return {};
    }));
    return sql::open_store(std::move(connection), epoch);
  }

  std::optional<Duration> term() const override { return std::nullopt; }
  Result<> renew_lead() override { return {}; }
  Result<> resign() override { return {}; }

  History& history() override { return *history_; }
  Blobs& blobs() override { return *blobs_; }

  Result<> export_to(const std::string& path) override {
    return WEIR_TRY(connect(options_.path, Access::ReadOnly))->run("VACUUM INTO ?", {path});
  }

 private:
  const Options options_;
  std::unique_ptr<History> history_;
  std::unique_ptr<Blobs> blobs_;
};

}  // namespace

std::unique_ptr<Database> open(Options options) {
  return std::make_unique<SqliteDatabase>(std::move(options));
}

Result<std::unique_ptr<sql::Connection>> open_tables(const Options& options) {
  // SQLite would create the file readable by all. Its side files take this one's mode. Closing a descriptor
  // drops the process's locks on a file, so one that exists is left alone.
  if (!os::exists(options.path)) WEIR_TRY(os::open_file(options.path, O_WRONLY | O_CREAT));
  auto connection = WEIR_TRY(connect(options.path, Access::ReadWrite));
  WEIR_TRY(schema_version(*connection, options.path));
  WEIR_TRY(connection->run(options.fsync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF", {}));
  WEIR_TRY(connection->run("PRAGMA journal_mode = WAL", {}));
  // Otherwise an erased environment would stay in the file's free pages.
  WEIR_TRY(connection->run("PRAGMA secure_delete = ON", {}));
  WEIR_TRY(migrate(*connection, options.path));
  return connection;
}

}  // namespace weir::store::sqlite
