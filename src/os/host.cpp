#include "os/host.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::os {
namespace {

/// Empty unless it is of this family, and means the same on other machines.
std::string print_address(const sockaddr* address, int family) {
  if (address == nullptr || address->sa_family != family) return "";
  const void* bytes = &reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
  if (family == AF_INET6) {
    const in6_addr* six = &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
    if (IN6_IS_ADDR_LINKLOCAL(six)) return "";
    bytes = six;
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, bytes, text.data(), text.size());
  return text.data();
}

}  // namespace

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

std::map<std::string, std::string> network_addresses() {
  constexpr std::size_t kMostInterfaces = 256;
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) < 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::map<std::string, std::string> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr && addresses.size() < kMostInterfaces;
         each = each->ifa_next) {
      const std::string address = print_address(each->ifa_addr, family);
      if (!address.empty() && (each->ifa_flags & IFF_UP) != 0)
        addresses.try_emplace(printable(each->ifa_name), address);
    }
  }
  return addresses;
}

Architecture machine_architecture() {
#ifdef __aarch64__
  return Architecture::Arm64;
#else
  return Architecture::Amd64;
#endif
}

}  // namespace weir::os
