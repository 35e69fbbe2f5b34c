#include "server/disk_watch.hpp"

#include "os/log.hpp"
#include "store/files/file_blobs.hpp"

namespace weir::server {

DiskWatch::DiskWatch(api::Owner& owner, std::string directory)
    : owner_(owner), directory_(std::move(directory)), looks_(500ms, [this] {
        // Where room cannot be kept, commits fail by themselves once the disk is full.
        std::ignore = look();
        return os::Repeat::Again;
      }) {}

Result<> DiskWatch::look() {
  const os::Disk disk = WEIR_TRY(os::disk_of(directory_));
  const Bytes floor = store::room_for_commits(disk);
  const Bytes ballast = floor.part(4, 1);
  const Bytes needed = ballast + floor + floor;
  const bool is_short = disk.free < (ballast_ ? floor : needed);
  if (is_short) ballast_ = os::Fd();
  if (std::exchange(is_short_, is_short) != is_short) {
    const std::string reason = fmt::format(
        "the server's disk is full, so it starts nothing and refuses changes until {} are free under {}",
        rounded(needed), directory_);
    owner_.set_shortage(is_short ? std::optional(reason) : std::nullopt);
    is_short ? os::log_warning("{}", reason) : os::log_info("the disk has room again");
  }
  if (!is_short && !ballast_) ballast_ = WEIR_TRY(os::take_up_room(directory_, ballast));
  return {};
}

}  // namespace weir::server
