// The process that stands over one attempt. It needs neither agent nor server to run the command, keep its
// output, enforce its time limit and record how it ended.
//
// It blocks every signal, so that one meant for the agent, such as `pkill weir`, costs no job.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "agent/agent.hpp"
#include "agent/agent_port.hpp"
#include "agent/capped_log.hpp"
#include "agent/process_tree.hpp"
#include "agent/state_directory.hpp"
#include "manifest/codec.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"

namespace weir::agent {
namespace {

/// What outlives the main process, such as a `tee` that is flushing, is left alone and then warned.
constexpr Duration kLeftoverPeace = 500ms;
constexpr Duration kLeftoverGrace = 1500ms;
/// Output that trickles reaches the server in batches this far apart.
constexpr Duration kNoticeInterval = 10ms;
constexpr Duration kLongestPause = 1s;
constexpr Bytes kLargestOrder = mebibytes(64);
constexpr std::size_t kReadSize = 64 << 10;

int number_of(Signal signal) {
  constexpr std::array kNumbers{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  static_assert(kNumbers.size() == names(Signal{}).size());
  return kNumbers.at(std::to_underlying(signal));
}

std::string killed_by(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("killed by SIG{}", name) : fmt::format("killed by signal {}", signal);
}

/// Something to do once, at a time on the clock of `os::uptime`.
struct Alarm {
  std::optional<Duration> at;

  void set(Duration delay) { at = os::uptime() + delay; }
  bool rings() {
    if (!at || os::uptime() < *at) return false;
    at.reset();
    return true;
  }
};

class Supervisor {
 public:
  explicit Supervisor(Order order)
      : order_(std::move(order)),
        port_(os::Fd(kListenerDescriptor)),
        log_(file_name(order_.start.attempt, AttemptFile::Log), order_.start.log_limit),
        tree_(order_.cgroup) {}

  Result<> run() {
    order_.record.supervisor = Sighting{.pid = ::getpid(), .at = Moment::now()};
    WEIR_TRY(save());
    obey_requests();
    if (!outcome_) {
      if (Result<> started = start(); !started) fail_start({.error = std::move(started).error()});
    }
    while (!tree_.confirm_gone()) step();
    return conclude();
  }

 private:
  Result<> start() {
    sigset_t child_signal;
    ::sigemptyset(&child_signal);
    ::sigaddset(&child_signal, SIGCHLD);
    child_exits_ = os::Fd(::signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!child_exits_) return os::fail_errno("watch", "the job's processes");

    output_ = WEIR_TRY(os::make_pipe());
    ::fcntl(output_.reader.get(), F_SETFL, O_NONBLOCK);
    const int writer = output_.writer.get();
    // Opening /dev/stdout takes the right to the pipe itself.
    if (order_.account) std::ignore = ::fchown(writer, static_cast<uid_t>(order_.account->uid), -1);

    const os::Fd input = WEIR_TRY(os::open_file("/dev/null", O_RDONLY));
    starting_ = WEIR_TRY(tree_.spawn({.command = std::move(order_.start.command),
                                      .environment = std::move(order_.start.environment),
                                      .descriptors = {input.get(), writer, writer},
                                      .account = order_.account,
                                      .directory = order_.start.directory,
                                      .umask = order_.start.umask.bits}));
    return {};
  }

  void step() {
    const bool start_is_decided = wait();
    if (start_is_decided) settle_start();
    copy_output();
    // A command that has ended by itself is not blamed on a request that came at the same time.
    if (!starting_) reap();
    obey_requests();
    ring_alarms();
  }

  /// Returns whether the main process has executed its command or failed to.
  bool wait() {
    std::vector<pollfd> watched;
    const auto watch = [&](int descriptor) { watched.push_back({.fd = descriptor, .events = POLLIN}); };
    watch(starting_ ? starting_->descriptor() : child_exits_.get());
    watch(output_.reader.get());
    std::ranges::for_each(port_.descriptors(), watch);

    Duration timeout = 1h;
    const Duration now = os::uptime();
    for (const Alarm& alarm : {time_limit_, warning_, kill_, notice_}) {
      if (alarm.at) timeout = std::clamp(*alarm.at - now, 0ms, timeout);
    }
    // No signal announces that the cgroup has emptied.
    if (!tree_.has_children()) timeout = std::min(timeout, next_pause());

    ::poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
    return starting_ && watched.front().revents != 0;
  }

  void settle_start() {
    os::Child child = *std::exchange(starting_, std::nullopt);
    if (const auto executed = child.await_exec(); !executed) return fail_start(executed.error());
    order_.record.command = Sighting{.pid = child.pid(), .at = Moment::now()};
    if (order_.start.warn_after) time_limit_.set(*order_.start.warn_after);
    // Should this fail, the conclusion still carries the start.
    if (save()) port_.notify();
  }

  void fail_start(const os::SpawnFailure& failure) {
    outcome_ = {
        .ending = Ending::StartFailed, .exit_code = failure.exit_code, .message = failure.error.message};
    log_.append(start_failure_line(failure.error.message));
  }

  void reap() {
    signalfd_siginfo consumed{};
    std::ignore = ::read(child_exits_.get(), &consumed, sizeof consumed);
    const std::optional<int> status = tree_.reap();
    if (!status || !order_.record.command) return;

    if (!outcome_) {
      outcome_ = {.ending = Ending::Exited};
      if (WIFSIGNALED(*status)) outcome_->message = killed_by(WTERMSIG(*status));
      warning_signal_ = SIGTERM;
      warning_.set(kLeftoverPeace);
      kill_.set(kLeftoverPeace + kLeftoverGrace);
    }
    outcome_->exit_code = os::exit_code_of(*status);
  }

  void obey_requests() {
    for (const Request request : port_.take_requests()) {
      switch (request) {
        case Request::Stop: begin_ending(Ending::Stopped); break;
        case Request::Halt: halted_ = true; [[fallthrough]];
        case Request::Kill:
          begin_ending(Ending::Stopped);
          warning_ = {};
          kill_.set(0ms);
      }
    }
  }

  /// The first cause stands, and so does its grace.
  void begin_ending(Ending ending) {
    if (outcome_) return;
    outcome_ = {.ending = ending};
    warning_signal_ = number_of(order_.start.signal);
    warning_.set(0ms);
    kill_.set(order_.start.grace);
  }

  void ring_alarms() {
    if (time_limit_.rings()) begin_ending(Ending::TimeLimit);
    if (warning_.rings()) tree_.warn(warning_signal_);
    if (kill_.rings()) {
      tree_.kill();
      kill_.set(next_pause());
    }
    if (notice_.rings()) {
      port_.notify();
      last_notice_ = os::uptime();
    }
  }

  /// Returns how much there was.
  ssize_t copy_output() {
    std::array<char, kReadSize> buffer;  // NOLINT(*-member-init): only what was read is used.
    const ssize_t count = ::read(output_.reader.get(), buffer.data(), buffer.size());
    if (count <= 0) return 0;
    if (log_.append({buffer.data(), buffer.data() + count}) && !notice_.at) {
      notice_.at = last_notice_ + kNoticeInterval;
    }
    return count;
  }

  Result<> conclude() {
    ensure(outcome_.has_value(), "a job without processes has ended");
    order_.record.conclusion = Conclusion{.outcome = *outcome_, .at = Moment::now()};
    // A process outside the job may have been handed the pipe, so take no more than it can hold.
    for (ssize_t left = ::fcntl(output_.reader.get(), F_GETPIPE_SZ); left > 0;) {
      const ssize_t copied = copy_output();
      left = copied > 0 ? left - copied : 0;
    }
    log_.finish();

    while (!halted_) {
      Result<> saved = save();
      if (saved || saved.error().code != ErrorCode::Unavailable) return saved;
      ::poll(nullptr, 0, static_cast<int>(next_pause().count()));
      obey_requests();
    }
    return {};
  }

  Result<> save() const {
    return write_record(file_name(order_.start.attempt, AttemptFile::Record), order_.record);
  }

  Duration next_pause() { return std::exchange(pause_, std::min(pause_ * 2, kLongestPause)); }

  Order order_;
  AgentPort port_;
  CappedLog log_;
  ProcessTree tree_;
  os::Pipe output_;
  os::Fd child_exits_;
  /// The main process, until it has executed its command or failed to.
  std::optional<os::Child> starting_;

  /// Set as soon as the job begins to end.
  std::optional<Outcome> outcome_;
  bool halted_ = false;
  int warning_signal_ = SIGTERM;
  Alarm time_limit_;
  Alarm warning_;
  Alarm kill_;
  Alarm notice_;
  Duration last_notice_{};
  Duration pause_ = 2ms;
};

Result<Order> take_order() {
  const std::string text = WEIR_TRY(os::read_all(STDIN_FILENO, "standard input", kLargestOrder));
  // Closing it frees the copy of the job's secrets.
  ::dup2(STDOUT_FILENO, STDIN_FILENO);
  return manifest::from_json<Order>(text);
}

}  // namespace

int supervise(std::span<char* const> arguments) {
  if (arguments.size() != 1 || ::fcntl(kListenerDescriptor, F_SETFD, FD_CLOEXEC) < 0) {
    os::log_warning("only an agent can start a supervisor; to run a command, use `weir run`");
    return 2;
  }
  const os::BlockedSignals blocked;
  ::prctl(PR_SET_NAME, "weir-supervisor");
  Result<Order> order = take_order();
  return order && Supervisor(*std::move(order)).run() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace weir::agent
