#include "os/fd.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "model/text.hpp"

namespace weir::os {
namespace {

ErrorCode classify(int number) {
  switch (number) {
    case ENOENT: return ErrorCode::NotFound;
    case EEXIST: return ErrorCode::Conflict;
    case EAGAIN:
    case EDQUOT:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC: return ErrorCode::Unavailable;
    default: return ErrorCode::Internal;
  }
}

}  // namespace

Fd::~Fd() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) < 0) return fail_errno("create", "a pipe");
  return Pipe{.reader = Fd(ends[0]), .writer = Fd(ends[1])};
}

Failure fail_errno(std::string_view action, std::string_view subject, int number) {
  return fail(classify(number), "cannot {} {}: {}", action, printable(subject),
              lower(std::generic_category().message(number)));
}

}  // namespace weir::os
