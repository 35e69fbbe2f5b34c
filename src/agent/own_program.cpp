#include "agent/own_program.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "os/file.hpp"
#include "os/host.hpp"

namespace weir::agent {

Result<OwnProgram> OwnProgram::for_anyone() {
  constexpr os::Mode kOpenToAll = 0555;
  OwnProgram program;
  struct stat status{};
  if (::stat(os::kOwnProgram, &status) == 0 && (status.st_mode & kOpenToAll) == kOpenToAll) return program;
  program.copy_ = os::Fd(::memfd_create("weir", MFD_CLOEXEC));
  if (!program.copy_) return os::fail_errno("copy", "the agent's program");
  WEIR_TRY(copy_own_program(program.copy_));
  return program;
}

std::string OwnProgram::path() const {
  return copy_ ? fmt::format("/proc/self/fd/{}", copy_.get()) : os::kOwnProgram;
}

Result<> copy_own_program(const os::Fd& file) {
  constexpr std::size_t kPiece = 16 << 20;
  const os::Fd program = WEIR_TRY(os::open_file(os::kOwnProgram, O_RDONLY));
  while (true) {
    const ssize_t count = ::sendfile(file.get(), program.get(), nullptr, kPiece);
    if (count < 0) return os::fail_errno("copy", "the agent's program");
    if (count == 0) return {};
  }
}

}  // namespace weir::agent
