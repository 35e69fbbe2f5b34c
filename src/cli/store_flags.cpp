#include "cli/store_flags.hpp"

#include <algorithm>

#include "cli/login.hpp"
#include "os/file.hpp"

namespace weir::cli {

Result<std::string> state_dir_of(const Arguments& arguments) {
  if (arguments.has("--state-dir")) return os::absolute_path(arguments.text("--state-dir"));
  if (const Login login = WEIR_TRY(stored_login()); !login.state_dir.empty()) return login.state_dir;
  return WEIR_TRY(user_directory("XDG_STATE_HOME", ".local/state")) + "/weir";
}

Checked<std::string> database_of(const Arguments& arguments) {
  std::string url = arguments.text("--database");
  if (arguments.has("--database") && !url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    return wrong_usage("--database: write postgresql://USER@HOST:PORT/NAME");
  // libpq would take the rest of the password for the host, and say so.
  if (std::ranges::count(url.substr(0, url.find('?')), '@') > 1)
    return wrong_usage("--database: write an @ in a name or a password as %40");
  return url;
}

Command restore_command() {
  return {.name = "restore",
          .summary = "Make a new state directory from a backup",
          .details =
              "It needs no server, and overwrites nothing. The server that then runs on the directory is "
              "held: it "
              "starts and ends nothing until an admin has accepted `weir review`.",
          .parameters = {{"FILE", "", "From `weir backup`.", Count::Required}, kStateDirFlag, kDatabaseFlag},
          .examples = {"weir restore weir.backup --state-dir /var/lib/weir"}};
}

Command move_store_command() {
  Parameter database = kDatabaseFlag;
  database.count = Count::Required;
  return {
      .name = "move-store",
      .summary = "Move a SQLite store, with its logs and files, into an empty PostgreSQL database",
      .details =
          "Stop the server first; jobs go on meanwhile. The old files stay in the state directory, unused.",
      .parameters = {kStateDirFlag, database},
      .examples = {
          "weir move-store --state-dir /var/lib/weir --database postgresql://weir@db.example.org/weir"}};
}

}  // namespace weir::cli
