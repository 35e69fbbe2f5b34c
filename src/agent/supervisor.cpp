// The process that stands over one attempt at a time. It needs neither agent nor server to run the command,
// keep its output, enforce its time limit and record how it ended.
//
// It blocks every signal, so that one meant for the agent, such as `pkill weir`, costs no job.

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "agent/agent.hpp"
#include "agent/agent_port.hpp"
#include "agent/capped_log.hpp"
#include "agent/container/container.hpp"
#include "agent/errand.hpp"
#include "agent/processes.hpp"
#include "agent/state_directory.hpp"
#include "agent/visible_gpus.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/local_socket.hpp"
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
constexpr char kFree = 'f';
constexpr Bytes kLargestOrder = mebibytes(64);
constexpr std::size_t kReadSize = 64 << 10;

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

/// For this process's children. Returns the limit that remains, if the node does not let it be lifted.
std::optional<Bytes> lift_locked_memory_limit() {
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  if (::setrlimit(RLIMIT_MEMLOCK, &limit) == 0) return std::nullopt;
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &limit);
  return Bytes(static_cast<std::int64_t>(limit.rlim_max));
}

/// It may take the command and its environment out of the order, which must outlive it.
std::unique_ptr<Workload> workload_of(Order& order) {
  message::Start& start = order.start;
  if (start.container) return std::make_unique<container::Container>(order);
  point_to_gpus(start, order.other_gpus());
  return std::make_unique<Processes>(MainCommand{.options = {.command = std::move(start.command),
                                                             .environment = std::move(start.environment),
                                                             .account = order.account(),
                                                             .directory = start.directory,
                                                             .umask = start.umask.bits},
                                                 .is_builtin = start.is_builtin},
                                     ProcessTree(order.enclosure()));
}

class Supervisor {
 public:
  Supervisor(Order order, os::Fd listener)
      : order_(std::move(order)),
        port_(std::move(listener)),
        log_(file_name(order_.start.attempt, AttemptFile::Log), order_.start.log_limit),
        workload_(workload_of(order_)) {}

  Result<> run() {
    order_.record.supervisor = Sighting{.pid = ::getpid(), .at = Moment::now()};
    WEIR_TRY(save());
    obey_agent();
    if (!outcome_) learn(start());
    while (!workload_->confirm_gone()) step();
    Result<> concluded = conclude();
    workload_->say_goodbye();
    return concluded;
  }

  /// After `run`.
  bool could_take_another() const { return order_.is_ordinary() && !halted_; }

 private:
  News start() {
    Result<os::Pipe> pipe = os::make_pipe();
    if (!pipe) return {.failure = Outcome{.ending = Ending::StartFailed, .message = pipe.error().message}};
    output_ = *std::move(pipe);
    ::fcntl(output_.reader.get(), F_SETFL, O_NONBLOCK);
    // Opening /dev/stdout takes the right to the pipe itself.
    if (order_.is_root)
      std::ignore = ::fchown(output_.writer.get(), static_cast<uid_t>(order_.owner.uid), -1);
    if (order_.start.is_gang) prepare_for_infiniband();
    return workload_->start(output_.writer);
  }

  void prepare_for_infiniband() {
    const std::optional<Bytes> limit = lift_locked_memory_limit();
    if (!limit || !os::exists(kInfinibandDevices)) return;
    note_growth(log_.say(fmt::format(
        "this node lets a process lock only {} of memory, which InfiniBand may find too little; give its "
        "agent LimitMEMLOCK=infinity",
        rounded(*limit))));
  }

  void step() {
    os::Watchlist list;
    workload_->watch(list);
    list.add_reader(output_.reader.get());
    port_.watch(list);
    const Duration now = os::uptime();
    for (const Alarm& alarm : {time_limit_, warning_, kill_, notice_}) {
      if (alarm.at) list.wake_in(*alarm.at - now);
    }
    list.wait();

    if (list.is_ready(output_.reader.get())) copy_output();
    // A command that has ended by itself is not blamed on a request that came at the same time.
    learn(workload_->step(list));
    obey_agent();
    ring_alarms();
  }

  void learn(const News& news) {
    for (const std::string& remark : news.remarks) note_growth(log_.say(remark));
    if (!news.output.empty()) note_growth(log_.append(news.output));
    if (news.began) on_began(*news.began);
    if (news.failure) on_failure(*news.failure);
    if (news.status) on_exit(*news.status);
  }

  void on_began(int pid) {
    order_.record.command = Sighting{.pid = pid, .at = Moment::now()};
    set_time_limit();
    // Should this fail, the conclusion still carries the start.
    if (save()) port_.notify();
  }

  void on_failure(const Outcome& failure) {
    outcome_ = failure;
    log_.say(failure.message);
    kill_.set(kLeftoverPeace);
  }

  void on_exit(int status) {
    if (!outcome_) {
      outcome_ = {.ending = Ending::Exited};
      if (WIFSIGNALED(status)) outcome_->message = killed_by(WTERMSIG(status));
      if (status != 0 && workload_->ran_out_of_memory()) {
        outcome_ = {
            .ending = Ending::OutOfMemory,
            .message = fmt::format("the kernel killed a process for going over the job's limit of {}; "
                                   "ask for more with --memory",
                                   rounded(order_.start.memory))};
      }
      warning_signal_ = SIGTERM;
      warning_.set(kLeftoverPeace);
      kill_.set(kLeftoverPeace + kLeftoverGrace);
    }
    outcome_->exit_code = os::exit_code_of(status);
  }

  void obey_agent() {
    const AgentPort::Mail mail = port_.take_mail();
    for (const Request request : mail.requests) obey(request);
    for (const os::Fd& line : mail.errands) {
      if (const Result<Errand> errand = read_errand(line)) run_errand(*errand, line);
    }
  }

  void obey(Request request) {
    switch (request) {
      case Request::Errand: break;
      case Request::Stop: begin_ending(Ending::Stopped); break;
      case Request::Halt: halted_ = true; [[fallthrough]];
      case Request::Kill:
        begin_ending(Ending::Stopped);
        warning_ = {};
        kill_.set(0ms);
    }
  }

  void run_errand(const Errand& errand, const os::Fd& line) {
    if (errand.target) workload_->open(*errand.target, line);
    if (order_.record.conclusion) return;
    if (errand.announcement) {
      const std::string text = printable(*errand.announcement);
      note_growth(log_.say(text));
      workload_->announce(text);
    }
    if (auto& limit = order_.start.warn_after; limit && errand.warn_after > limit) {
      limit = errand.warn_after;
      set_time_limit();
    }
  }

  void set_time_limit() {
    if (order_.record.command && order_.start.warn_after)
      time_limit_.at = order_.record.command->at.uptime + *order_.start.warn_after;
  }

  /// The first cause stands, and so does its grace.
  void begin_ending(Ending ending) {
    if (outcome_) return;
    outcome_ = {.ending = ending};
    warning_signal_ = os::number_of(order_.start.signal);
    warning_.set(0ms);
    kill_.set(order_.start.grace);
  }

  void ring_alarms() {
    if (time_limit_.rings()) begin_ending(Ending::TimeLimit);
    if (warning_.rings()) workload_->warn(warning_signal_);
    if (kill_.rings()) {
      workload_->kill();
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
    note_growth(log_.append({buffer.data(), buffer.data() + count}));
    return count;
  }

  void note_growth(bool log_has_grown) {
    if (log_has_grown && !notice_.at) notice_.at = last_notice_ + kNoticeInterval;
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
      obey_agent();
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
  std::unique_ptr<Workload> workload_;
  os::Pipe output_;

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

/// Its descriptors. There are none once the agent has let go.
std::vector<os::Fd> await_message(const os::Fd& line) {
  while (true) {
    os::Received received = os::receive_message(line);
    if (received.peer_is_gone || !received.bytes.empty()) return std::move(received.descriptors);
    os::Watchlist list;
    list.add_reader(line.get());
    list.wait();
  }
}

/// It closes the file, which frees a copy of the job's secrets.
Result<Order> take_order(os::Fd& file) {
  const os::Fd taken = std::move(file);
  return manifest::from_json<Order>(WEIR_TRY(os::read_all(taken.get(), "the order", kLargestOrder)));
}

/// What jobs inherit from this process, and an admin, or a job of its own account, could change.
std::string heritage() {
  cpu_set_t cpus{};
  ::sched_getaffinity(0, sizeof cpus, &cpus);
  return fmt::format("{} {} {} {} {}", ::getpriority(PRIO_PROCESS, 0), ::sched_getscheduler(0),
                     std::string_view(reinterpret_cast<const char*>(&cpus), sizeof cpus),
                     os::read_file("/proc/self/limits").value_or(""),
                     os::read_file("/proc/self/oom_score_adj").value_or(""));
}

Result<> follow_orders(const os::Fd& line) {
  const std::string original = heritage();
  for (auto given = await_message(line); given.size() == 2; given = await_message(line)) {
    Order order = WEIR_TRY(take_order(given.front()));
    Supervisor supervisor(std::move(order), std::move(given.back()));
    WEIR_TRY(supervisor.run());
    if (!supervisor.could_take_another() || heritage() != original) break;
    os::send_byte(line, kFree);
  }
  return {};
}

}  // namespace

int supervise(std::span<char* const> arguments) {
  const os::BlockedSignals blocked;
  if (arguments.size() == 1 && arguments[0] == container::kKeepRole) return container::keep();
  if (arguments.size() == 2 && arguments[0] == container::kRemoveRole)
    return container::remove_abandoned(arguments[1]);
  const os::Fd line(kLineDescriptor);
  if (!arguments.empty() || !os::peer_of(line) || ::fcntl(line.get(), F_SETFD, FD_CLOEXEC) < 0) {
    os::log_warning("only an agent can start a supervisor; to run a command, use `weir run`");
    return 2;
  }
  ::prctl(PR_SET_NAME, "weir-supervisor");
  return follow_orders(line) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace weir::agent
