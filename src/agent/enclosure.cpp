#include "agent/enclosure.hpp"

#include <fcntl.h>

#include <algorithm>

#include "model/text.hpp"
#include "os/device_filter.hpp"

namespace weir::agent {
namespace {

/// In microseconds. The first is the kernel's default.
constexpr std::int64_t kCpuPeriod = 100'000;
constexpr std::int64_t kLeastCpuQuota = 1000;

/// Controllers are switched on only when found missing, which keeps that off the path of most starts.
Result<> set_in_home(const os::Cgroup& cgroup, std::string_view file, std::string_view value) {
  if (cgroup.write(file, value)) return {};
  WEIR_TRY(cgroup.enable(file.substr(0, file.find('.'))));
  return cgroup.write(file, value);
}

/// From a file of lines such as "oom_kill 2".
std::int64_t count_in(std::string_view lines, std::string_view key) {
  for (const std::string_view line : split(lines, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() == 2 && words.front() == key) return parse_integer(words.back()).value_or(0);
  }
  return 0;
}

}  // namespace

Enclosure::Enclosure(Cgroups cgroups, Limits limits)
    : cgroups_(std::move(cgroups)), limits_(std::move(limits)) {
  for (const std::string* path : {&cgroups_.home, &cgroups_.memory, &cgroups_.cpus, &cgroups_.devices}) {
    if (!path->empty() && std::ranges::count(all_, *path, &os::Cgroup::path) == 0) all_.emplace_back(*path);
  }
}

Result<> Enclosure::build() const {
  for (const auto& [path, limit] : {std::pair(&cgroups_.memory, &Enclosure::limit_memory),
                                    std::pair(&cgroups_.cpus, &Enclosure::limit_cpus),
                                    std::pair(&cgroups_.devices, &Enclosure::close_devices)}) {
    if (path->empty()) continue;
    const os::Cgroup cgroup(*path);
    WEIR_TRY(cgroup.create());
    WEIR_TRY((this->*limit)(cgroup));
  }
  return {};
}

Result<> Enclosure::limit_memory(const os::Cgroup& cgroup) const {
  // Swap would be a way round the limit. Its files are missing where the kernel does not count it.
  const std::string bytes = std::to_string(limits_.memory.units());
  if (is_home(cgroup.path())) {
    WEIR_TRY(set_in_home(cgroup, "memory.max", bytes));
    std::ignore = cgroup.write("memory.swap.max", "0");
  } else {
    WEIR_TRY(cgroup.write("memory.limit_in_bytes", bytes));
    if (!cgroup.write("memory.memsw.limit_in_bytes", bytes))
      std::ignore = cgroup.write("memory.swappiness", "0");
  }
  return {};
}

Result<> Enclosure::limit_cpus(const os::Cgroup& cgroup) const {
  const std::int64_t quota =
      std::max(limits_.cpus.units() * kCpuPeriod / whole_cpus(1).units(), kLeastCpuQuota);
  if (is_home(cgroup.path())) return set_in_home(cgroup, "cpu.max", fmt::format("{} {}", quota, kCpuPeriod));
  Result<> set = cgroup.write("cpu.cfs_quota_us", std::to_string(quota));
  // Version 1 refuses a quota above that of the parent, which then holds the job to less.
  if (!set && parse_integer(cgroup.parent().read("cpu.cfs_quota_us")) > 0) return {};
  return set;
}

Result<> Enclosure::close_devices(const os::Cgroup& cgroup) const {
  std::vector<os::DeviceNumber> devices;
  for (const std::string& file : limits_.closed_files) {
    if (const auto device = os::device_at(file)) devices.push_back(*device);
  }
  return is_home(cgroup.path()) ? os::deny_by_program(cgroup, devices) : os::deny_by_rules(cgroup, devices);
}

Result<> Enclosure::admit(os::SpawnOptions& options) const {
  for (const os::Cgroup& cgroup : all_) {
    if (!is_home(cgroup.path())) {
      options.older_cgroups.push_back(WEIR_TRY(os::open_file(cgroup.path() + "/tasks", O_WRONLY)));
      continue;
    }
    options.needs_cgroup = is_home(cgroups_.memory) || is_home(cgroups_.cpus) || is_home(cgroups_.devices);
    options.cgroup = options.needs_cgroup ? WEIR_TRY(cgroup.open()) : cgroup.open().value_or(os::Fd());
  }
  return {};
}

std::vector<int> Enclosure::processes() const {
  return all_.empty() ? std::vector<int>() : all_.front().processes();
}

void Enclosure::kill() const {
  for (const os::Cgroup& cgroup : all_) cgroup.kill();
}

bool Enclosure::remove() const {
  return std::ranges::all_of(all_, &os::Cgroup::remove);
}

bool Enclosure::ran_out_of_memory() const {
  return !cgroups_.memory.empty() && agent::ran_out_of_memory(os::Cgroup(cgroups_.memory));
}

bool ran_out_of_memory(const os::Cgroup& cgroup) {
  if (const std::string events = cgroup.read("memory.events"); !events.empty())
    return count_in(events, "oom") > 0 && count_in(events, "oom_kill") > 0;
  if (count_in(cgroup.read("memory.oom_control"), "oom_kill") == 0) return false;
  // Version 1 does not say whose limit it was, and charges in batches.
  const auto number = [&](std::string_view file) { return parse_integer(cgroup.read(file)).value_or(0); };
  const std::int64_t limit = number("memory.limit_in_bytes");
  return number("memory.max_usage_in_bytes") >= limit - (limit / 10);
}

}  // namespace weir::agent
