#include "server/state_directory.hpp"

#include "auth/crypto.hpp"
#include "os/disk.hpp"
#include "os/file.hpp"
#include "store/postgres/postgres.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::server {

Result<StateDirectory> StateDirectory::claim(const std::string& path, const std::string& database) {
  ServerFiles files{WEIR_TRY(os::absolute_path(path))};
  WEIR_TRY(os::make_private_directories(files.directory));
  if (const std::string_view type = WEIR_TRY(os::disk_of(files.directory)).network_type;
      !type.empty() && database.empty()) {
    return fail(ErrorCode::Invalid,
                "{} is on {}, where SQLite's locks and shared memory cannot be trusted; give a --state-dir "
                "on a local disk, or "
                "a --database",
                files.directory, type);
  }
  os::DirectoryLock lock = WEIR_TRY(os::DirectoryLock::acquire(files.directory));
  WEIR_TRY(os::remove_tree(files.scratch()));
  return StateDirectory{.files = std::move(files), .lock = std::move(lock)};
}

Result<std::unique_ptr<store::Database>> StateDirectory::open_database(const std::string& url) const {
  const bool is_in_postgres = os::exists(files.postgres_mark());
  if (url.empty() && is_in_postgres)
    return fail(ErrorCode::Invalid, "the store of {} is in PostgreSQL; give its URL with --database",
                files.directory);
  if (url.empty()) return store::sqlite::open({.path = files.database(), .directory = files.directory});
  if (!is_in_postgres && os::exists(files.database())) {
    return fail(ErrorCode::Invalid,
                "{} has a SQLite store; move it with `weir move-store`, or leave out --database",
                files.directory);
  }
  return store::postgres::open(url);
}

Result<auth::Sealer> StateDirectory::load_master_key(bool is_new) const {
  const std::string path = files.master_key();
  if (!os::exists(path) && !is_new)
    return fail(ErrorCode::NotFound,
                "{} is missing, and belongs to the database; copy it from another of its servers, or restore "
                "it from a backup",
                path);
  if (!os::exists(path))
    WEIR_TRY(os::replace_file(path, auth::random_hex(auth::Sealer::kMasterKeyBytes) + '\n'));
  Result<auth::Sealer> sealer = auth::Sealer::from_hex(WEIR_TRY(os::read_file(path)));
  if (!sealer) return within(path, std::move(sealer).error());
  return sealer;
}

Result<> StateDirectory::mark_as_in_postgres() const {
  if (os::exists(files.postgres_mark())) return {};
  return os::replace_file(files.postgres_mark(),
                          "The store of this directory is in PostgreSQL, so its server needs --database.\n");
}

}  // namespace weir::server
