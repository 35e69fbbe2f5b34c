#include "os/cgroup.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::os {

std::optional<Cgroup> Cgroup::writable_root() {
  for (const std::string mount : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    struct statfs filesystem{};
    if (::statfs(mount.c_str(), &filesystem) < 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC) continue;
    // Only the top of a container has a type. Below a threaded one, new cgroups cannot hold processes.
    const bool is_domain = trim(read_file(mount + "/cgroup.type").value_or("domain")) == "domain";
    if (is_domain && ::access((mount + "/cgroup.procs").c_str(), W_OK) == 0) return Cgroup(mount);
  }
  return std::nullopt;
}

Cgroup Cgroup::child(std::string_view name) const {
  return Cgroup(fmt::format("{}/{}", path_, name));
}

Result<Fd> Cgroup::open() const {
  if (::mkdir(path_.c_str(), 0755) < 0 && errno != EEXIST) return fail_errno("create the cgroup", path_);
  return open_file(path_, O_RDONLY | O_DIRECTORY);
}

std::vector<int> Cgroup::processes() const {
  std::vector<int> pids;
  const std::string listing = read_file(path_ + "/cgroup.procs", mebibytes(64)).value_or("");
  for (const std::string_view line : split(listing, '\n')) {
    // A process outside this pid namespace is listed as 0.
    if (const auto pid = parse_integer(line); pid > 0) pids.push_back(static_cast<int>(*pid));
  }
  for (const Cgroup& below : children()) {
    for (const int pid : below.processes()) pids.push_back(pid);
  }
  return pids;
}

void Cgroup::kill() const {
  const Result<Fd> trigger = open_file(path_ + "/cgroup.kill", O_WRONLY);
  if (trigger && write_all(trigger->get(), "1", path_)) return;
  for (const int pid : processes()) ::kill(pid, SIGKILL);
}

bool Cgroup::remove() const {
  const auto is_removed = [this] { return ::rmdir(path_.c_str()) == 0 || errno == ENOENT; };
  if (is_removed()) return true;
  if (errno != EBUSY) return processes().empty();
  for (const Cgroup& below : children()) std::ignore = below.remove();
  return is_removed();
}

std::vector<Cgroup> Cgroup::children() const {
  std::vector<Cgroup> found;
  for (const std::string& name : list_directory(path_).value_or(std::vector<std::string>())) {
    std::error_code vanished;
    if (Cgroup below = child(name); std::filesystem::is_directory(below.path_, vanished)) {
      found.push_back(std::move(below));
    }
  }
  return found;
}

}  // namespace weir::os
