#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "model/text.hpp"
#include "os/file.hpp"

// A POSIX record lock is the one kind that children do not share and whose holder the kernel will name. But
// closing any descriptor of the file releases it, so this process must never open a file that it has locked.

namespace weir::os {
namespace {

struct HeldLocks {
  std::mutex mutex;
  /// By descriptor.
  std::map<int, struct stat> files;

  bool includes(const std::string& path) const {
    struct stat wanted{};
    if (::stat(path.c_str(), &wanted) < 0) return false;
    return std::ranges::any_of(files, [&](const auto& held) {
      return held.second.st_dev == wanted.st_dev && held.second.st_ino == wanted.st_ino;
    });
  }
};

HeldLocks& held_locks() {
  static HeldLocks locks;
  return locks;
}

std::string lock_path(const std::string& directory) {
  return directory + "/lock";
}

struct flock whole_file() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

Result<std::optional<int>> holder_of(const Fd& file, const std::string& path) {
  struct flock lock = whole_file();
  if (::fcntl(file.get(), F_GETLK, &lock) < 0) return fail_errno("examine the lock", path);
  if (lock.l_type == F_UNLCK) return std::nullopt;
  if (lock.l_pid > 0) return lock.l_pid;
  return fail(ErrorCode::Conflict, "{} is held by a process in another container or on another machine",
              printable(path));
}

Failure taken(const std::string& directory, int holder) {
  return fail(ErrorCode::Conflict, "{} is in use by process {}; stop it, or choose another state directory",
              printable(directory), holder);
}

}  // namespace

Result<DirectoryLock> DirectoryLock::acquire(const std::string& directory) {
  const std::string path = lock_path(directory);
  HeldLocks& held = held_locks();
  const std::scoped_lock guard(held.mutex);
  if (held.includes(path)) return taken(directory, ::getpid());

  Fd file = WEIR_TRY(open_file(path, O_RDWR | O_CREAT));
  const struct flock lock = whole_file();
  while (::fcntl(file.get(), F_SETLK, &lock) < 0) {
    if (errno != EAGAIN && errno != EACCES) return fail_errno("lock", path);
    if (const auto other = WEIR_TRY(holder_of(file, path))) return taken(directory, *other);
  }

  struct stat status{};
  if (::fstat(file.get(), &status) < 0) return fail_errno("examine", path);
  held.files[file.get()] = status;
  // The content is for people and scripts, so a full disk does not cost the lock.
  if (::ftruncate(file.get(), 0) == 0) {
    std::ignore = write_all(file.get(), fmt::format("{}\n", ::getpid()), path);
  }
  return DirectoryLock(std::move(file));
}

Result<std::optional<int>> DirectoryLock::holder(const std::string& directory) {
  const std::string path = lock_path(directory);
  HeldLocks& held = held_locks();
  const std::scoped_lock guard(held.mutex);
  if (held.includes(path)) return ::getpid();

  const Result<Fd> file = open_file(path, O_RDONLY);
  if (file) return holder_of(*file, path);
  if (file.error().code == ErrorCode::NotFound) return std::nullopt;
  return Failure(file.error());
}

DirectoryLock::~DirectoryLock() {
  if (!file_) return;
  HeldLocks& held = held_locks();
  const std::scoped_lock guard(held.mutex);
  held.files.erase(file_.get());
  file_ = Fd();
}

}  // namespace weir::os
