#include "os/cgroup.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::os {
namespace {

constexpr const char* kMounts = "/sys/fs/cgroup";

bool is_on(const std::string& path, int magic) {
  struct statfs filesystem{};
  return ::statfs(path.c_str(), &filesystem) == 0 && filesystem.f_type == magic;
}

}  // namespace

std::optional<Cgroup> Cgroup::writable_root() {
  for (const std::string& mount : {std::string(kMounts), fmt::format("{}/unified", kMounts)}) {
    if (!is_on(mount, CGROUP2_SUPER_MAGIC)) continue;
    // Only the top of a container has a type. Below a threaded one, new cgroups cannot hold processes.
    const bool is_domain = trim(read_file(mount + "/cgroup.type").value_or("domain")) == "domain";
    if (is_domain && ::access((mount + "/cgroup.procs").c_str(), W_OK) == 0) return Cgroup(mount);
  }
  return std::nullopt;
}

std::optional<Cgroup> Cgroup::older_root(std::string_view controller) {
  Cgroup root = Cgroup(kMounts).child(controller);
  return is_on(root.path_, CGROUP_SUPER_MAGIC) ? std::optional(std::move(root)) : std::nullopt;
}

std::optional<Cgroup> Cgroup::of(int pid, std::string_view controller) {
  const std::optional<Cgroup> older = older_root(controller);
  const std::string lines = read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  // Each is NUMBER:CONTROLLERS:PATH, with no controllers for version 2.
  for (const std::string_view line : split(lines, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (older ? std::ranges::count(split(fields[1], ','), controller) == 0 : !fields[1].empty()) continue;
    const std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    Cgroup cgroup(fmt::format("{}{}", older ? older->path_ : kMounts, path == "/" ? "" : path));
    if (!path.contains("/..") && exists(cgroup.path_ + "/cgroup.procs")) return cgroup;
  }
  return std::nullopt;
}

Cgroup Cgroup::child(std::string_view name) const {
  return Cgroup(fmt::format("{}/{}", path_, name));
}

Cgroup Cgroup::parent() const {
  return Cgroup(path_.substr(0, path_.rfind('/')));
}

std::optional<Cgroup> Cgroup::find(std::string_view name) const {
  if (Cgroup here = child(name); exists(here.path_)) return here;
  for (const Cgroup& below : children()) {
    if (auto found = below.find(name)) return found;
  }
  return std::nullopt;
}

Result<> Cgroup::create() const {
  if (::mkdir(path_.c_str(), 0755) < 0 && errno != EEXIST) return fail_errno("create the cgroup", path_);
  return {};
}

Result<Fd> Cgroup::open() const {
  WEIR_TRY(create());
  return open_file(path_, O_RDONLY | O_DIRECTORY);
}

Result<> Cgroup::enable(std::string_view controller) const {
  const std::string present = read("cgroup.controllers");
  if (std::ranges::count(split(present, ' '), controller) > 0) return {};
  const Cgroup above = parent();
  if (!exists(above.path_ + "/cgroup.subtree_control"))
    return fail(ErrorCode::NotFound, "the cgroup {} lacks the controller {}", path_, controller);
  WEIR_TRY(above.enable(controller));
  return above.write("cgroup.subtree_control", fmt::format("+{}", controller));
}

Result<> Cgroup::write(std::string_view file, std::string_view value) const {
  const std::string path = child(file).path_;
  return write_all(WEIR_TRY(open_file(path, O_WRONLY)).get(), value, path);
}

std::string Cgroup::read(std::string_view file) const {
  return std::string(trim(read_file(child(file).path_).value_or("")));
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
  if (write("cgroup.kill", "1")) return;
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
  std::error_code vanished;
  for (std::filesystem::directory_iterator entry(path_, vanished), end; entry != end;
       entry.increment(vanished)) {
    if (entry->is_directory(vanished)) found.emplace_back(entry->path().string());
  }
  return found;
}

}  // namespace weir::os
