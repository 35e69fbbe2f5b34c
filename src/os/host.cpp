#include "os/host.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::os {

Result<std::string> executable_path() {
  std::array<char, PATH_MAX> buffer{};
  const ssize_t length = ::readlink(kOwnProgram, buffer.data(), buffer.size());
  if (length < 0) return fail_errno("read", kOwnProgram);

  constexpr std::string_view kReplaced = " (deleted)";
  std::string_view path(buffer.data(), length);
  if (path.ends_with(kReplaced)) path.remove_suffix(kReplaced.size());
  return std::string(path);
}

std::string hostname() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

Result<std::string> boot_id() {
  return std::string(trim(WEIR_TRY(read_file("/proc/sys/kernel/random/boot_id"))));
}

Cpus machine_cpus() {
  cpu_set_t allowed{};
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return whole_cpus(CPU_COUNT(&allowed));
  return whole_cpus(::sysconf(_SC_NPROCESSORS_ONLN));
}

Bytes machine_memory() {
  return Bytes(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
}

Architecture machine_architecture() {
#ifdef __aarch64__
  return Architecture::Arm64;
#else
  return Architecture::Amd64;
#endif
}

}  // namespace weir::os
