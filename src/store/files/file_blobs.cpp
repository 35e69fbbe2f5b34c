#include "store/files/file_blobs.hpp"

#include <fcntl.h>

#include <set>

#include "os/file.hpp"

namespace weir::store {
namespace {

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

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
    if (offset == 0) WEIR_TRY(os::make_private_directories(parent_of(path)));
    const os::Fd file = WEIR_TRY(os::open_file(path, O_WRONLY | O_CREAT | O_APPEND));
    return os::write_all(file.get(), data.substr(overlap), path);
  }

  Result<> sync(std::span<const std::string> keys) override {
    std::set<std::string> directories;
    for (const std::string& key : keys) {
      if (WEIR_TRY(size(key)) == 0) continue;
      WEIR_TRY(os::sync(path_of(key)));
      directories.insert(parent_of(path_of(key)));
    }
    for (const std::string& directory : directories) WEIR_TRY(os::sync(directory));
    return {};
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
