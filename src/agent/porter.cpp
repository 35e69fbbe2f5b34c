#include "agent/porter.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "auth/crypto.hpp"
#include "auth/digest.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/tar.hpp"

namespace weir::agent {
namespace {

using Paths = std::vector<std::string>;
using Kind = os::Entry::Kind;

/// Where a checkpoint arrives. One that a crash has left is no part of the job's files.
constexpr std::string_view kArrivals = ".weir-restore-";

Result<bool> keep_all(const os::Entry& /*entry*/) {
  return true;
}

Result<> print(std::string_view text) {
  return os::write_all(STDOUT_FILENO, text, "its output");
}

Result<std::string> read_input() {
  std::string part(64 << 10, '\0');
  const ssize_t count = os::uninterrupted([&] { return ::read(STDIN_FILENO, part.data(), part.size()); });
  if (count < 0) return os::fail_errno("read", "its input");
  part.resize(count);
  return part;
}

/// Each entry once, even if the paths overlap.
Result<std::vector<os::Entry>> list(const Paths& paths) {
  std::vector<os::Entry> entries;
  std::set<std::string> listed;
  const auto is_new = [&](const os::Entry& entry) {
    return !entry.path.contains(kArrivals) && !listed.contains(entry.path);
  };
  for (const std::string& path : std::set(paths.begin(), paths.end())) {
    if (!os::exists(path) && errno != EACCES) continue;
    for (os::Entry& entry : WEIR_TRY(os::list_tree(".", path, is_new))) {
      if (paths.size() > 1) listed.insert(entry.path);
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

/// By the processes that this account may look into.
std::set<std::pair<std::uint64_t, std::uint64_t>> files_open_for_writing() {
  std::set<std::pair<std::uint64_t, std::uint64_t>> identities;
  for (const std::string& pid : os::list_directory("/proc").value_or(Paths())) {
    if (!parse_integer(pid)) continue;
    for (const std::string& descriptor :
         os::list_directory(fmt::format("/proc/{}/fd", pid)).value_or(Paths())) {
      const std::string link = fmt::format("/proc/{}/fd/{}", pid, descriptor);
      struct stat status{};
      // The link's own mode tells how the file was opened.
      if (::lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0 &&
          ::stat(link.c_str(), &status) == 0)
        identities.emplace(status.st_dev, status.st_ino);
    }
  }
  return identities;
}

Result<> survey(const Paths& paths) {
  const std::vector<os::Entry> entries = WEIR_TRY(list(paths));
  const auto open_files = files_open_for_writing();
  Survey survey{.size = os::packed_size(entries)};
  std::ranges::copy_if(paths, std::back_inserter(survey.missing), std::not_fn(os::exists));
  auth::Digest digest;
  for (const os::Entry& entry : entries) {
    if (entry.kind == Kind::Directory) continue;
    digest.add(fmt::format("{} {} {} {}\n", entry.size, entry.modified, entry.identity.second, entry.path));
    survey.written_at = std::max(survey.written_at.value_or(Time()), entry.modified);
    if (open_files.contains(entry.identity)) survey.open_file = printable(entry.path);
  }
  survey.fingerprint = digest.hex();
  return print(manifest::to_json(survey));
}

/// Its directories' modes may forbid that.
Result<> remove(const std::string& path) {
  ::chmod(path.c_str(), 0700);
  std::ignore = os::list_tree(path, ".", [&](const os::Entry& entry) {
    return entry.kind == Kind::Directory &&
           ::chmod(fmt::format("{}/{}", path, entry.path).c_str(), 0700) == 0;
  });
  return os::remove_tree(path);
}

/// Moves all that is in `from` into `to`. It deletes nothing there but what it replaces.
Result<> merge(const std::string& from, const std::string& to) {
  ::chmod(from.c_str(), 0700);
  for (const std::string& name : WEIR_TRY(os::list_directory(from))) {
    const std::string source = fmt::format("{}/{}", from, name);
    const std::string target = fmt::format("{}/{}", to, name);
    if (::rename(source.c_str(), target.c_str()) == 0) continue;
    const int cause = errno;
    std::error_code unused;
    if (!is_directory(std::filesystem::symlink_status(source, unused)))
      return os::fail_errno("write", target, cause);
    std::filesystem::create_directory(target, unused);
    WEIR_TRY(merge(source, target));
  }
  return {};
}

Result<> restore(const std::string& path) {
  const std::string arrivals = fmt::format("{}/{}{}", path, kArrivals, auth::random_hex(8));
  std::error_code error;
  std::filesystem::create_directories(arrivals, error);
  if (error) return os::fail_errno("create the directory", path, error.value());
  Result<> restored = os::unpack(arrivals, read_input, keep_all);
  if (restored) restored = merge(fmt::format("{}/{}", arrivals, path), path);
  WEIR_TRY(remove(arrivals));
  return restored;
}

Result<> perform(std::span<char* const> arguments) {
  if (arguments.size() < 2) return fail(ErrorCode::Invalid, "only an agent runs this");
  const Paths paths(arguments.begin() + 1, arguments.end());
  switch (WEIR_TRY(parse<Chore>(arguments.front()))) {
    case Chore::Survey: return survey(paths);
    case Chore::Pack: return os::pack(".", WEIR_TRY(list(paths)), print);
    case Chore::Unpack: return os::unpack(paths.front(), read_input, keep_all);
    case Chore::Restore: return restore(paths.front());
    case Chore::Remove: return remove(paths.front());
  }
  std::unreachable();
}

}  // namespace

int carry_files(std::span<char* const> arguments) {
  const Result<> done = perform(arguments);
  if (done) return 0;
  std::ignore = os::write_all(STDERR_FILENO, done.error().message, "its errors");
  return kPorterErrors + std::to_underlying(done.error().code);
}

}  // namespace weir::agent
