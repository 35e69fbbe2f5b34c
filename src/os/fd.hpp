#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include "model/error.hpp"

namespace weir::os {

/// Owns a file descriptor. Whoever opens one makes it close-on-exec.
class Fd {
 public:
  Fd() = default;
  /// Takes the result of a system call. A negative one leaves this empty.
  explicit Fd(int descriptor) : descriptor_(descriptor) {}
  Fd(Fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Fd();

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

struct Pipe {
  Fd reader;
  Fd writer;
};

Result<Pipe> make_pipe();

/// "cannot `action` `subject`: the system's reason". The code is NotFound if there is no such file, Conflict
/// if there already is one, Unavailable if a resource ran out, and otherwise Internal.
Failure fail_errno(std::string_view action, std::string_view subject, int number = errno);

/// Repeats a system call for as long as signals interrupt it.
auto uninterrupted(auto call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace weir::os
