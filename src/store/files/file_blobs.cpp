#include "store/files/file_blobs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "os/file.hpp"

namespace weir::store {
namespace {

template <class T>
Result<T> empty_if_missing(Result<T> result) {
  return !result && result.error().code == ErrorCode::NotFound ? T{} : std::move(result);
}

class FileBlobs final : public Blobs {
 public:
  explicit FileBlobs(std::string directory) : directory_(std::move(directory)) {}

  Result<std::int64_t> size(const std::string& key) override {
    return empty_if_missing(os::file_size(path_of(key)));
  }

  Result<std::string> read(const std::string& key, std::int64_t offset, std::size_t length) override {
    const std::int64_t left = WEIR_TRY(size(key)) - offset;
    if (left <= 0) return "";
    return os::read_range(path_of(key), offset, std::min(length, static_cast<std::size_t>(left)));
  }

  Result<> append(const std::string& key, std::int64_t offset, std::string_view data) override {
    const std::string path = path_of(key);
    const std::int64_t overlap = WEIR_TRY(size(key)) - offset;
    if (offset < 0 || overlap < 0)
      return fail(ErrorCode::Invalid, "writing at {} would leave a gap in {}", offset, key);
    if (overlap >= std::ssize(data)) return {};
    if (offset == 0) WEIR_TRY(os::make_private_directories(os::parent_of(path)));
    if (const os::Disk disk = WEIR_TRY(os::disk_of(directory_)); disk.free < room_for_commits(disk))
      return fail(ErrorCode::Unavailable, "the server's disk is full");
    const os::Fd file = WEIR_TRY(os::open_file(path, O_WRONLY | O_CREAT | O_APPEND));
    return os::write_all(file.get(), data.substr(overlap), path);
  }

  Result<> sync(std::span<const std::string> keys) override {
    std::set<std::string> directories;
    for (const std::string& key : keys) {
      if (WEIR_TRY(size(key)) == 0) continue;
      WEIR_TRY(os::sync(path_of(key)));
      directories.insert(os::parent_of(path_of(key)));
    }
    for (const std::string& directory : directories) WEIR_TRY(os::sync(directory));
    return {};
  }

  Result<> rename(const std::string& from, const std::string& to) override {
    const std::string path = path_of(to);
    WEIR_TRY(os::sync(path_of(from)));
    WEIR_TRY(os::make_private_directories(os::parent_of(path)));
    return os::move_file(path_of(from), path);
  }

  Result<> remove(const std::string& key) override { return os::remove_file(path_of(key)); }

  Result<> touch(const std::string& key) override {
    if (::utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, 0) < 0) return os::fail_errno("touch", key);
    return {};
  }

  Result<std::vector<BlobEntry>> list(const std::string& folder) override {
    std::vector<std::string> names = WEIR_TRY(empty_if_missing(os::list_directory(path_of(folder))));
    std::ranges::sort(names);
    std::vector<BlobEntry> entries;
    for (const std::string& name : names) {
      const std::string key = fmt::format("{}/{}", folder, name);
      struct stat status{};
      if (::stat(path_of(key).c_str(), &status) < 0) continue;
      if (S_ISDIR(status.st_mode)) {
        std::ranges::move(WEIR_TRY(list(key)), std::back_inserter(entries));
      } else {
        entries.push_back({.key = key, .touched_at = Time(std::chrono::seconds(status.st_mtime))});
      }
    }
    return entries;
  }

 private:
  std::string path_of(const std::string& key) const { return directory_ + '/' + key; }

  std::string directory_;
};

}  // namespace

std::unique_ptr<Blobs> file_blobs(std::string directory) {
  return std::make_unique<FileBlobs>(std::move(directory));
}

}  // namespace weir::store
