#include "cli/stdio.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "protocol/session.hpp"

namespace weir::cli {

void Stdio::read(std::move_only_function<void(std::string)> then) {
  if (!std::exchange(may_read_, false)) return;
  threads_.post([this, then = std::move(then)]() mutable {
    loop_.post([this, then = std::move(then), data = read_some()]() mutable {
      may_read_ = !data.empty();
      then(std::move(data));
    });
  });
}

void Stdio::write(int descriptor, std::string data, std::move_only_function<void(Result<>)> then) {
  ensure(!std::exchange(is_writing_, true), "output is written in order");
  threads_.post([this, descriptor, data = std::move(data), then = std::move(then)]() mutable {
    loop_.post([this, then = std::move(then), written = write_all(descriptor, data)]() mutable {
      is_writing_ = false;
      then(std::move(written));
    });
  });
}

bool Stdio::await(int descriptor, short event) const {
  std::array watched{pollfd{.fd = descriptor, .events = event},
                     pollfd{.fd = leaving_.reader.get(), .events = POLLIN}};
  os::uninterrupted([&] { return ::poll(watched.data(), watched.size(), -1); });
  return watched.back().revents == 0;
}

std::string Stdio::read_some() const {
  std::string data(protocol::kLargestPayload, '\0');
  while (await(STDIN_FILENO, POLLIN)) {
    const ssize_t count = ::read(STDIN_FILENO, data.data(), data.size());
    if (count >= 0 || errno != EAGAIN) return data.substr(0, std::max<ssize_t>(count, 0));
  }
  return {};
}

Result<> Stdio::write_all(int descriptor, std::string_view data) const {
  while (!data.empty() && await(descriptor, POLLOUT)) {
    const ssize_t count = ::write(descriptor, data.data(), data.size());
    if (count < 0 && errno == EPIPE) {
      // This thread blocks signals, and a pipeline expects this one.
      ::kill(::getpid(), SIGPIPE);
      errno = EPIPE;
    }
    if (count < 0 && errno != EAGAIN) return os::fail_errno("write to", "standard output");
    data.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return {};
}

}  // namespace weir::cli
