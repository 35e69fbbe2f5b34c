#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auth/crypto.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/store_flags.hpp"
#include "cli/terminal.hpp"
#include "model/restoration.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

/// The server copies its whole database before it sends a byte.
constexpr Duration kPatience = 1h;

Checked<Bytes> download_to(int file, const std::string& name) {
  Bytes size;
  Result<> written;
  const Checked<> downloaded =
      WEIR_TRY(Client::create()).download({.path = "/backup"}, kPatience, [&](std::string_view part) {
        size += Bytes(std::ssize(part));
        return written = os::write_all(file, part, name);
      });
  WEIR_TRY(written);
  WEIR_TRY(downloaded);
  return size;
}

/// A file of that name stays as it is until the new one is whole.
Checked<Bytes> download_in_place_of(const std::string& path) {
  const std::string draft = fmt::format("{}.{}.part", path, auth::random_hex(4));
  // Where it can, the draft has no name until it is whole, so that an interrupt leaves no master key behind.
  Result<os::Fd> unnamed = os::open_file(os::parent_of(path), O_WRONLY | O_TMPFILE);
  const bool is_unnamed = unnamed.has_value();
  const os::Fd file =
      WEIR_TRY(is_unnamed ? std::move(unnamed) : os::open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  Checked<Bytes> size = [&]() -> Checked<Bytes> {
    const Bytes downloaded = WEIR_TRY(download_to(file.get(), path));
    WEIR_TRY(os::sync(file.get(), path));
    const std::string self = fmt::format("/proc/self/fd/{}", file.get());
    if (is_unnamed && ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) < 0)
      return os::fail_errno("write", path);
    WEIR_TRY(os::move_file(draft, path));
    return downloaded;
  }();
  WEIR_TRY(os::remove_file(draft));
  return size;
}

Exit backup(const Arguments& arguments) {
  const std::string path = arguments.text("FILE");
  if (path == "-") {
    if (::isatty(STDOUT_FILENO) != 0)
      return wrong_usage("standard output is a terminal; name a file, or use a pipe");
    WEIR_TRY(download_to(STDOUT_FILENO, "standard output"));
    return kDone;
  }
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return wrong_usage("{} is not a plain file; name one, or - for standard output", path);
  const Bytes size = WEIR_TRY(download_in_place_of(path));
  WEIR_TRY(print_line(
      fmt::format("wrote {} to {}; it holds the master key, so keep it as a secret", rounded(size), path)));
  return kDone;
}

Exit review(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const manifest::Value reply = WEIR_TRY(WEIR_TRY(Client::create()).fetch({.path = "/review"}));
  const auto review = WEIR_TRY(Client::decode<Review>(reply));
  if (!review.held && format == Format::Table) {
    WEIR_TRY(print_line("the server is not held, so there is nothing to review"));
    return kDone;
  }
  Table table{.columns = {"subject", "name", "message"}};
  for (const ReviewItem& item : review.items)
    table.rows.push_back({to_text(item.subject), item.name, item.message});
  WEIR_TRY(show(format, reply, [&] { return table; }));
  if (format == Format::Table)
    notify(fmt::format("the backup is of {}; `weir review accept` lets the server go on",
                       review.backup_at.value_or(Time())));
  return kDone;
}

Exit accept(const Arguments& arguments) {
  const Acceptance acceptance{.jobs = WEIR_TRY(arguments.get<Doubted>("--jobs")).value_or(Doubted::Hold),
                              .end_unknown = arguments.has("--end-unknown")};
  WEIR_TRY(WEIR_TRY(Client::create())
               .send({.method = "POST", .path = "/review/accept", .body = manifest::to_json(acceptance)}));
  WEIR_TRY(print_line("accepted; the server starts and ends things again"));
  return kDone;
}

}  // namespace

Commands backup_commands() {
  return {{.name = "backup",
           .summary = "Write the store, its keys, and all logs and files to one file, while the server runs",
           .parameters = {{"FILE", "", "It is replaced only by a whole backup. - is standard output.",
                           Count::Required}},
           .examples = {"weir backup weir.backup", "weir backup - | zstd > weir.backup.zst"},
           .run = backup},
          restore_command(),
          {.name = "review accept",
           .summary = "Let a restored server start and end things again",
           .details = "Never accept a restore while the installation's old server still runs: each would "
                      "terminate the other's nodes.",
           .parameters = {{"--jobs", "FATE",
                           "For jobs that waited in the backup, and may have run since: hold (the default), "
                           "run or cancel."},
                          {"--end-unknown", "",
                           "Go ahead although instances and attempts that the backup lacks are then ended."}},
           .examples = {"weir review accept", "weir review accept --jobs run --end-unknown"},
           .run = accept},
          {.name = "review",
           .summary = "List what may have changed since the backup that a held server was restored from",
           .parameters = {kOutputFlag},
           .examples = {"weir review"},
           .run = review},
          move_store_command()};
}

}  // namespace weir::cli
