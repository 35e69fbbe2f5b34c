#include "os/tree.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace weir::os {
namespace {

/// It bounds the memory that a listing takes.
constexpr std::size_t kMostEntries = 2'000'000;

Result<Entry> entry_of(const std::string& location, const std::string& path, const struct stat& status) {
  Entry entry{.path = path,
              .mode = status.st_mode & 0777,
              .modified = Time(std::chrono::seconds(status.st_mtim.tv_sec) +
                               Duration(status.st_mtim.tv_nsec / 1'000'000)),
              .identity = {status.st_dev, status.st_ino}};
  if (S_ISREG(status.st_mode)) entry.size = status.st_size;
  if (S_ISDIR(status.st_mode)) entry.kind = Entry::Kind::Directory;
  if (!S_ISLNK(status.st_mode)) return entry;
  std::error_code error;
  entry.kind = Entry::Kind::Link;
  entry.target = std::filesystem::read_symlink(location, error);
  if (error) return fail_errno("read the link", path, error.value());
  return entry;
}

Result<> add_tree(const std::string& root, const std::string& path, const EntryFilter& keeps,
                  std::vector<Entry>& entries) {
  const std::string location = fmt::format("{}/{}", root, path);
  const bool is_top = entries.empty();
  struct stat status{};
  if ((is_top ? ::stat(location.c_str(), &status) : ::lstat(location.c_str(), &status)) < 0)
    return errno == ENOENT && !is_top ? Result<>() : fail_errno("examine", path);
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) return {};
  Entry entry = WEIR_TRY(entry_of(location, path, status));
  if (!WEIR_TRY(keeps(entry))) return {};
  if (entries.size() == kMostEntries)
    return fail(ErrorCode::TooLarge, "there are more than {} files", kMostEntries);
  entries.push_back(std::move(entry));
  if (!S_ISDIR(status.st_mode)) return {};

  std::vector<std::string> names = WEIR_TRY(list_directory(location));
  std::ranges::sort(names);
  for (const std::string& name : names)
    WEIR_TRY(add_tree(root, path == "." ? name : fmt::format("{}/{}", path, name), keeps, entries));
  return {};
}

}  // namespace

Result<std::vector<Entry>> list_tree(const std::string& root, const std::string& path,
                                     const EntryFilter& keeps) {
  std::vector<Entry> entries;
  WEIR_TRY(add_tree(root, path, keeps, entries));
  return entries;
}

}  // namespace weir::os
