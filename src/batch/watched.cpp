#include "batch/watched.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace weir::batch {
namespace {

using Sink = std::function<void(std::string_view)>;

/// Passes on one read. At the pipe's end it is no longer watched.
ssize_t copy(pollfd& pipe, const Sink& sink) {
  std::array<char, 64 << 10> buffer;  // NOLINT(*-member-init): only what was read is used.
  const ssize_t count = ::read(pipe.fd, buffer.data(), buffer.size());
  if (count == 0) pipe.fd = -1;
  if (count > 0) sink({buffer.data(), static_cast<std::size_t>(count)});
  return count;
}

/// What the child left running may write for ever, so this takes no more than the pipe can have held.
void drain(pollfd& pipe, const Sink& sink) {
  for (ssize_t left = ::fcntl(pipe.fd, F_GETPIPE_SZ); left > 0;) {
    const ssize_t count = copy(pipe, sink);
    left = count > 0 ? left - count : 0;
  }
}

}  // namespace

Result<int> run_watched(os::SpawnOptions options, const Watch& watch) {
  os::Pipe output = WEIR_TRY(os::make_pipe());
  os::Pipe errors = WEIR_TRY(os::make_pipe());
  os::Pipe life = WEIR_TRY(os::make_pipe());
  options.descriptors.push_back(output.writer.get());
  options.descriptors.push_back((watch.merges_errors ? output : errors).writer.get());
  os::Child child = WEIR_TRY(os::Child::spawn(std::move(options)));
  for (os::Pipe* pipe : {&output, &errors}) {
    pipe->writer = os::Fd();
    ::fcntl(pipe->reader.get(), F_SETFL, O_NONBLOCK);
  }
  if (const auto executed = child.await_exec(); !executed) {
    os::reap(child.pid());
    (watch.merges_errors ? watch.on_output
                         : watch.on_errors)(fmt::format("weir: {}\n", executed.error().error.message));
    return executed.error().exit_code.value_or(1);
  }
  // It stays a zombie until the end, so that its id is safe to signal.
  const std::jthread waiter([pid = child.pid(), writer = std::move(life.writer)]() mutable {
    siginfo_t ended{};
    os::uninterrupted([&] { return ::waitid(P_PID, pid, &ended, WEXITED | WNOWAIT); });
    writer = os::Fd();
  });

  std::array<pollfd, 4> watched{{{.fd = output.reader.get(), .events = POLLIN},
                                 {.fd = errors.reader.get(), .events = POLLIN},
                                 {.fd = life.reader.get(), .events = POLLIN},
                                 {.fd = watch.also.value_or(-1), .events = POLLIN}}};
  auto& [out, err, alive, also] = watched;
  while (alive.fd >= 0 || out.fd >= 0 || err.fd >= 0) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    if (out.revents != 0) copy(out, watch.on_output);
    if (err.revents != 0) copy(err, watch.on_errors);
    if (also.revents != 0 && !watch.on_readable(child.pid())) also.fd = -1;
    if (alive.revents == 0) continue;
    alive.fd = -1;
    if (!watch.awaits_rest || !watch.awaits_rest()) break;
  }
  drain(out, watch.on_output);
  drain(err, watch.on_errors);
  return os::exit_code_of(os::reap(child.pid()));
}

}  // namespace weir::batch
