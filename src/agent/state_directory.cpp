#include "agent/state_directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "os/file.hpp"
#include "os/host.hpp"

namespace weir::agent {
namespace {

constexpr const char* kAttempts = "/attempts";

Result<std::string> key_of(const os::Fd& directory, const std::string& path) {
  struct statx status{};
  if (::statx(directory.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) < 0) {
    return os::fail_errno("examine", path);
  }
  return fmt::format("{:x}.{:x}-{:x}-{:x}", status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
                     status.stx_btime.tv_nsec);
}

}  // namespace

std::string file_name(AttemptId id, AttemptFile file) {
  return fmt::format("{}.{}", id, file);
}

Result<StateDirectory> StateDirectory::open(const std::string& path) {
  StateDirectory state;
  state.path_ = WEIR_TRY(os::absolute_path(path));
  state.boot_ = WEIR_TRY(os::boot_id());
  WEIR_TRY(os::make_private_directories(state.attempts_path()));
  state.attempts_ = WEIR_TRY(os::open_file(state.attempts_path(), O_RDONLY | O_DIRECTORY));
  state.key_ = WEIR_TRY(key_of(state.attempts_, state.attempts_path()));
  if (const auto root = os::Cgroup::writable_root()) state.cgroup_ = root->child("weir-" + state.key_);
  return state;
}

bool StateDirectory::exists(const std::string& path) {
  return os::exists(path + kAttempts);
}

std::string StateDirectory::attempts_path() const {
  return path_ + kAttempts;
}

std::string StateDirectory::path_of(AttemptId id, AttemptFile file) const {
  return fmt::format("{}/{}", attempts_path(), file_name(id, file));
}

Result<std::vector<AttemptId>> StateDirectory::attempts() const {
  std::set<AttemptId> ids;
  const std::vector<std::string> names = WEIR_TRY(os::list_directory(attempts_path()));
  for (const std::string& name : names) {
    if (const auto id = parse<AttemptId>(name.substr(0, name.find('.')))) ids.insert(*id);
  }
  return std::vector(ids.begin(), ids.end());
}

Result<> StateDirectory::remove(AttemptId id) const {
  for (const AttemptFile file : {AttemptFile::Record, AttemptFile::Log, AttemptFile::Socket}) {
    WEIR_TRY(os::remove_file(path_of(id, file)));
  }
  return {};
}

std::optional<os::Cgroup> StateDirectory::cgroup_of(AttemptId id) const {
  if (!cgroup_) return std::nullopt;
  return cgroup_->child(fmt::format("attempt-{}", id));
}

std::string StateDirectory::mark_of(AttemptId id) const {
  return fmt::format("{}/{}", key_, id);
}

}  // namespace weir::agent
