#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/invocation.hpp"
#include "os/memory_file.hpp"
#include "os/process_table.hpp"
#include "os/spawn.hpp"

namespace weir::os {
namespace {

constexpr Bytes kLargestCapture = mebibytes(16);

Failure too_slow() {
  return fail(ErrorCode::Unavailable, "it did not finish in time");
}

rlimit open_files_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

/// Reads both pipes to their ends.
Result<Captured> capture(const Fd& output, const Fd& errors, Duration deadline) {
  Captured captured;
  const std::array texts{&captured.output, &captured.errors};
  std::array pipes{pollfd{.fd = output.get(), .events = POLLIN},
                   pollfd{.fd = errors.get(), .events = POLLIN}};
  std::array<char, 4096> buffer{};

  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    const Duration left = std::min<Duration>(deadline - uptime(), 1h);
    if (left <= 0ms) return too_slow();
    if (::poll(pipes.data(), pipes.size(), static_cast<int>(left.count())) <= 0) continue;
    for (std::size_t each = 0; each < pipes.size(); ++each) {
      if (pipes[each].revents == 0) continue;
      const ssize_t count = ::read(pipes[each].fd, buffer.data(), buffer.size());
      if (count < 0) return fail_errno("read", "its output");
      if (count == 0) pipes[each].fd = -1;
      if (std::ssize(texts[each]->append(buffer.data(), count)) > kLargestCapture.units()) {
        return fail(ErrorCode::TooLarge, "it printed more than {}", kLargestCapture);
      }
    }
  }
  return captured;
}

}  // namespace

Result<int> spawn_daemon(const Daemon& daemon) {
  const Fd input = WEIR_TRY(open_file("/dev/null", O_RDONLY));
  const Fd log = WEIR_TRY(open_file(daemon.log_file, O_WRONLY | O_APPEND | O_CREAT));
  Child child = WEIR_TRY(Child::spawn({.command = daemon.command,
                                       .environment = daemon.environment,
                                       .descriptors = {input.get(), log.get(), log.get()},
                                       .directory = "/",
                                       .detached = true}));
  if (const auto executed = child.await_exec(); !executed) return Failure(executed.error().error);
  return child.pid();
}

Result<Captured> run_command(const std::vector<std::string>& command, Duration timeout) {
  return invoke({.command = command, .environment = environment()}, timeout);
}

Result<Captured> invoke(const Invocation& invocation, Duration timeout) {
  const std::vector<std::string>& command = invocation.command;
  const Duration deadline = uptime() + timeout;
  const Fd input = WEIR_TRY(invocation.input.empty() ? open_file("/dev/null", O_RDONLY)
                                                     : memory_file_of(invocation.input));
  Pipe output = WEIR_TRY(make_pipe());
  Pipe errors = WEIR_TRY(make_pipe());
  Child child =
      WEIR_TRY(Child::spawn({.command = command,
                             .environment = invocation.environment,
                             .descriptors = {input.get(), output.writer.get(), errors.writer.get()}}));
  output.writer = Fd();
  errors.writer = Fd();

  Result<Captured> captured = capture(output.reader, errors.reader, deadline);
  int status = 0;
  const auto has_exited = [&] { return ::waitpid(child.pid(), &status, WNOHANG) != 0; };
  if (captured && !poll_until(has_exited, deadline - uptime())) captured = too_slow();
  if (!captured) {
    // It may not have its own process group yet.
    ::kill(child.pid(), SIGKILL);
    ::kill(-child.pid(), SIGKILL);
    reap(child.pid());
    return within(fmt::format("`{}`, given {}, was killed", printable(join(command, " ")), timeout),
                  std::move(captured).error());
  }
  if (const auto executed = child.await_exec(); !executed) return Failure(executed.error().error);
  captured->exit_code = exit_code_of(status);
  return captured;
}

bool is_alive(int pid) {
  return find_process(pid).has_value();
}

Result<> end_process(int pid, int signal, Duration timeout) {
  const std::optional<Process> target = find_process(pid);
  if (!target) return {};
  if (::kill(pid, signal) < 0 && errno != ESRCH) {
    const int cause = errno;
    return fail_errno("signal process", std::to_string(pid), cause);
  }
  const auto is_gone = [&] {
    const std::optional<Process> present = find_process(pid);
    return !present || present->started != target->started;
  };
  if (poll_until(is_gone, timeout)) return {};
  return fail(ErrorCode::Unavailable, "process {} is still there {} after signal {}", pid, timeout, signal);
}

void raise_open_files_limit() {
  original_open_files_limit();
  rlimit limit = open_files_limit();
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::uint64_t original_open_files_limit() {
  static const std::uint64_t kFirstSeen = open_files_limit().rlim_cur;
  return kFirstSeen;
}

}  // namespace weir::os
