#include "os/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "model/text.hpp"

namespace weir::os {
namespace {

Result<> fill(const Fd& file, const std::string& path, std::string_view content, ReplaceOptions options) {
  if (::fchmod(file.get(), options.mode) < 0) return fail_errno("set the mode of", path);
  WEIR_TRY(write_all(file.get(), content, path));
  return options.durable ? sync(file.get(), path) : Result<>();
}

}  // namespace

Result<Fd> open_file(const std::string& path, int flags, Mode mode) {
  Fd file(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); }));
  if (!file) return fail_errno("open", path);
  return file;
}

Result<std::string> read_file(const std::string& path, Bytes limit) {
  const Fd file = WEIR_TRY(open_file(path, O_RDONLY));
  return read_all(file.get(), path, limit);
}

Result<std::string> read_all(int descriptor, std::string_view name, Bytes limit) {
  std::string content;
  std::array<char, 16 << 10> buffer;  // NOLINT(*-member-init): only what was read is used.
  while (true) {
    const ssize_t count = uninterrupted([&] { return ::read(descriptor, buffer.data(), buffer.size()); });
    if (count < 0) return fail_errno("read", name);
    if (count == 0) return content;
    content.append(buffer.data(), count);
    if (std::ssize(content) > limit.units()) {
      return fail(ErrorCode::TooLarge, "{} is larger than the limit of {}", printable(name), limit);
    }
  }
}

Result<std::string> read_range(const std::string& path, std::int64_t offset, std::size_t length) {
  const Fd file = WEIR_TRY(open_file(path, O_RDONLY));
  std::string content(length, '\0');
  std::size_t filled = 0;
  while (filled < length) {
    const ssize_t count =
        uninterrupted([&] { return ::pread(file.get(), &content[filled], length - filled, offset); });
    if (count < 0) return fail_errno("read", path);
    if (count == 0) break;
    filled += count;
    offset += count;
  }
  content.resize(filled);
  return content;
}

Result<> write_all(int descriptor, std::string_view data, std::string_view name) {
  while (!data.empty()) {
    const ssize_t count = uninterrupted([&] { return ::write(descriptor, data.data(), data.size()); });
    if (count < 0) return fail_errno("write", name);
    data.remove_prefix(count);
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view content, ReplaceOptions options) {
  std::string draft = path + ".XXXXXX";
  const Fd file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return fail_errno("write", path);

  Result<> replaced = fill(file, path, content, options);
  if (replaced && ::rename(draft.c_str(), path.c_str()) < 0) replaced = fail_errno("replace", path);
  if (!replaced) {
    ::unlink(draft.c_str());
    return replaced;
  }
  return options.durable ? sync(parent_of(path)) : Result<>();
}

Result<> move_file(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) < 0) return fail_errno("write", to);
  return sync(parent_of(to));
}

Result<> sync(const std::string& path) {
  const Fd file = WEIR_TRY(open_file(path, O_RDONLY));
  return sync(file.get(), path);
}

Result<> sync(int descriptor, std::string_view name) {
  if (uninterrupted([&] { return ::fsync(descriptor); }) < 0) return fail_errno("sync", name);
  return {};
}

Result<> make_private_directories(const std::string& path) {
  std::error_code unused;
  if (std::filesystem::is_directory(path, unused)) return {};
  const std::string parent = parent_of(path);
  if (parent != path && !exists(parent)) WEIR_TRY(make_private_directories(parent));
  if (::mkdir(path.c_str(), 0700) == 0) return sync(parent);

  const int cause = errno;
  if (std::filesystem::is_directory(path, unused)) return {};
  return fail_errno("create the directory", path, cause);
}

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

Result<std::int64_t> file_size(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) < 0) return fail_errno("examine", path);
  return status.st_size;
}

Result<std::vector<std::string>> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return fail_errno("list", path, error.value());
  return names;
}

Result<> remove_file(const std::string& path) {
  if (::unlink(path.c_str()) < 0 && errno != ENOENT) return fail_errno("remove", path);
  return {};
}

Result<> remove_tree(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) return fail_errno("remove", path, error.value());
  return {};
}

std::string parent_of(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

Result<std::string> absolute_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (error) return fail_errno("resolve the path", in_quotes(path), error.value());

  // ".." stays: what it means depends on symbolic links.
  std::filesystem::path plain;
  for (const std::filesystem::path& part : whole) {
    if (!part.empty() && part != ".") plain /= part;
  }
  return plain.string();
}

}  // namespace weir::os
