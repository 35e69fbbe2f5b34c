#include "server/relocation.hpp"

#include <cstdio>

#include "control/restoration.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "server/certifier.hpp"
#include "server/state_directory.hpp"
#include "store/backup.hpp"
#include "store/postgres/postgres.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::server {
namespace {

store::sqlite::Options sqlite_in(const ServerFiles& files) {
  return {.path = files.database(), .directory = files.directory};
}

Result<> mark_as_restored(const ServerFiles& files, Time backup_at) {
  const auto database = store::sqlite::open(sqlite_in(files));
  if (WEIR_TRY(database->is_new())) return fail(ErrorCode::Invalid, "the backup has no store in it");
  const auto store = WEIR_TRY(database->take_over(""));
  const control::Restore plan = control::plan_restore(WEIR_TRY(store->load()), backup_at, os::now());
  WEIR_TRY(store->commit(plan.changes));
  return store->skip(plan.gap);
}

Result<> copy_to_postgres(const ServerFiles& files, const std::string& url) {
  const auto tables = WEIR_TRY(store::sqlite::open_tables(sqlite_in(files)));
  return store::postgres::import(url, *tables, store::sqlite::open(sqlite_in(files))->blobs());
}

/// The database comes last, so that the directory has no store until it has all of it.
Result<> move_into(const ServerFiles& files, const ServerFiles& unpacked) {
  for (const std::string_view folder : store::kBlobFolders) {
    const std::string from = fmt::format("{}/{}", unpacked.directory, folder);
    const std::string to = fmt::format("{}/{}", files.directory, folder);
    if (os::exists(from)) WEIR_TRY(os::move_file(from, to));
  }
  WEIR_TRY(os::move_file(unpacked.master_key(), files.master_key()));
  return os::move_file(unpacked.database(), files.database());
}

Result<> check_empty(const ServerFiles& files) {
  std::vector<std::string> paths{files.database(), files.database() + "-wal", files.postgres_mark(),
                                 files.master_key()};
  for (const std::string_view folder : store::kBlobFolders)
    paths.push_back(fmt::format("{}/{}", files.directory, folder));
  const auto found = std::ranges::find_if(paths, os::exists);
  if (found == paths.end()) return {};
  return fail(ErrorCode::Conflict,
              "{} exists, and a restore overwrites nothing; move {} aside, or give another --state-dir",
              *found, files.directory);
}

Result<Time> restore_through(const ServerFiles& unpacked, const std::string& backup,
                             const StateDirectory& directory, const std::string& database) {
  WEIR_TRY(os::make_private_directories(unpacked.directory));
  const Time backup_at = WEIR_TRY(store::unpack_backup(backup, unpacked.directory));
  WEIR_TRY(mark_as_restored(unpacked, backup_at));
  if (database.empty()) {
    WEIR_TRY(move_into(directory.files, unpacked));
  } else {
    WEIR_TRY(copy_to_postgres(unpacked, database));
    WEIR_TRY(os::move_file(unpacked.master_key(), directory.files.master_key()));
    WEIR_TRY(directory.mark_as_in_postgres());
  }
  return backup_at;
}

}  // namespace

Result<Time> restore(const std::string& backup, const Destination& destination) {
  WEIR_TRY(os::file_size(backup));
  const StateDirectory directory =
      WEIR_TRY(StateDirectory::claim(destination.state_dir, destination.database));
  WEIR_TRY(check_empty(directory.files));
  const ServerFiles unpacked{directory.files.scratch()};
  Result<Time> backup_at = restore_through(unpacked, backup, directory, destination.database);
  WEIR_TRY(os::remove_tree(unpacked.directory));
  return backup_at;
}

Result<> move_store(const Destination& destination) {
  if (!os::exists(ServerFiles{destination.state_dir}.database()))
    return fail(ErrorCode::NotFound, "{} has no SQLite store", destination.state_dir);
  if (const auto server = WEIR_TRY(os::DirectoryLock::holder(destination.state_dir)))
    return fail(ErrorCode::Conflict, "the server of {} runs, as process {}; stop it, then move its store",
                destination.state_dir, *server);
  const StateDirectory directory =
      WEIR_TRY(StateDirectory::claim(destination.state_dir, destination.database));
  const ServerFiles& files = directory.files;
  if (os::exists(files.postgres_mark()))
    return fail(ErrorCode::Conflict, "the store of {} has been moved already", files.directory);
  const auto source = WEIR_TRY(directory.open_database(""));
  const bool is_new = WEIR_TRY(source->is_new());
  // This also brings the CA of an older store among its blobs.
  WEIR_TRY(Certifier(source->blobs(), WEIR_TRY(directory.load_master_key(is_new)), files,
                     {.listen = {.host = "localhost"}})
               .refresh());
  WEIR_TRY(copy_to_postgres(files, destination.database));
  return directory.mark_as_in_postgres();
}

}  // namespace weir::server
