#include "os/disk.hpp"

#include <fcntl.h>
#include <sys/vfs.h>

#include "os/file.hpp"

namespace weir::os {
namespace {

std::string_view network_type_of(std::uint32_t magic) {
  switch (magic) {
    case 0x6969: return "NFS";
    case 0x517B:
    case 0xFE534D42:
    case 0xFF534D42: return "SMB";
    case 0x0BD00BD0: return "Lustre";
    case 0x47504653: return "GPFS";
    case 0x00C36400: return "CephFS";
    case 0x19830326: return "BeeGFS";
    default: return "";
  }
}

}  // namespace

Result<Disk> disk_of(const std::string& path) {
  struct statfs status{};
  if (::statfs(path.c_str(), &status) < 0) return fail_errno("look at", path);
  const auto bytes = [&](auto blocks) { return Bytes(static_cast<std::int64_t>(blocks) * status.f_frsize); };
  return Disk{.size = bytes(status.f_blocks),
              .free = bytes(status.f_bavail),
              .network_type = network_type_of(static_cast<std::uint32_t>(status.f_type))};
}

Result<Fd> take_up_room(const std::string& directory, Bytes size) {
  const std::string path = directory + "/ballast";
  Fd file = WEIR_TRY(open_file(path, O_RDWR | O_CREAT));
  WEIR_TRY(remove_file(path));
  errno = size == Bytes() ? 0 : ::posix_fallocate(file.get(), 0, size.units());
  if (errno != 0) return fail_errno("keep room in", directory);
  return file;
}

}  // namespace weir::os
