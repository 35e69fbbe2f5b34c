#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <filesystem>

#include "batch/batch.hpp"
#include "batch/step.hpp"
#include "batch/task.hpp"
#include "model/paths.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"

namespace weir::batch {
namespace {

constexpr Bytes kLargestInput = mebibytes(16);
/// As a shell reports a process that was killed.
constexpr int kLost = 137;

/// One of a task's two outputs. Lines go out whole, so that those of tasks do not mix.
class Lines {
 public:
  Lines(int descriptor, std::string label) : descriptor_(descriptor), label_(std::move(label)) {}

  void add(std::string_view text) {
    constexpr std::size_t kLongestLine = 64 << 10;
    std::string whole;
    // A progress bar ends its lines with a carriage return.
    for (std::size_t end = text.find_first_of("\n\r"); end != std::string_view::npos;
         end = text.find_first_of("\n\r")) {
      whole.append(label_).append(std::exchange(partial_, {})).append(text.substr(0, end + 1));
      text.remove_prefix(end + 1);
    }
    partial_ += text;
    std::ignore = os::write_all(descriptor_, whole, "the output");
    if (partial_.size() > kLongestLine) flush();
  }

  void flush() {
    if (!partial_.empty())
      std::ignore = os::write_all(descriptor_, label_ + std::exchange(partial_, {}), "the output");
  }

 private:
  int descriptor_;
  std::string label_;
  std::string partial_;
};

class Launcher {
 public:
  Launcher(Step step, auth::Sealer key) : step_(std::move(step)), key_(std::move(key)) {}

  Result<int> run() {
    Task task{.command = step_.command, .directory = WEIR_TRY(directory())};
    if (::isatty(STDIN_FILENO) != 1)
      task.input = WEIR_TRY(os::read_all(STDIN_FILENO, "standard input", kLargestInput));
    const os::BlockedSignals blocked;
    sigset_t all;
    ::sigfillset(&all);
    const os::Fd signals(::signalfd(-1, &all, SFD_CLOEXEC));
    watched_.push_back({.fd = signals.get(), .events = POLLIN});
    for (Step::Placed& placed : step_.tasks) WEIR_TRY(start(placed, task));

    for (std::size_t left = running_.size(); left > 0;) {
      if (::poll(watched_.data(), watched_.size(), -1) < 0) continue;
      if (watched_.front().revents != 0) pass_on_signal();
      for (std::size_t index = 0; index < running_.size(); ++index) {
        if (watched_[index + 1].revents == 0 || hear(index)) continue;
        watched_[index + 1].fd = -1;
        --left;
      }
    }
    // A signal that came last must not take the place of the tasks' result.
    std::_Exit(exit_code_);
  }

 private:
  struct Running {
    Channel channel;
    Lines output;
    Lines errors;
  };

  /// Within the job's own, if it is there.
  Result<std::string> directory() const {
    std::error_code failure;
    const std::string path =
        std::filesystem::canonical(step_.directory.empty() ? "." : step_.directory, failure);
    if (failure) return os::fail_errno("enter", step_.directory, failure.value());
    const std::string jobs = os::environment_variable(kDirectoryVariable).value_or("/");
    return jobs != "/" && is_under(path, jobs) ? '.' + path.substr(jobs.size()) : path;
  }

  Result<int> open(const std::string& pattern, const Environment& variables, int otherwise) {
    if (pattern.empty()) return otherwise;
    const std::string path = expand_file_name(pattern, variables);
    if (!files_.contains(path))
      files_[path] = WEIR_TRY(os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666));
    return files_.at(path).get();
  }

  Result<> start(Step::Placed& placed, Task& task) {
    const std::string label = step_.labels_lines ? fmt::format("{}: ", running_.size()) : "";
    const int output = WEIR_TRY(open(step_.output, placed.environment, STDOUT_FILENO));
    const int errors =
        WEIR_TRY(open(step_.error, placed.environment, step_.output.empty() ? STDERR_FILENO : output));
    Channel channel = WEIR_TRY(Channel::connect(placed.node, key_));
    task.environment = std::move(placed.environment);
    WEIR_TRY(channel.send(Channel::Kind::Task, task.encode()));
    watched_.push_back({.fd = channel.descriptor(), .events = POLLIN});
    running_.push_back({.channel = std::move(channel), .output = {output, label}, .errors = {errors, label}});
    return {};
  }

  void signal_all(int signal) {
    for (std::size_t index = 0; index < running_.size(); ++index) {
      if (watched_[index + 1].fd >= 0)
        std::ignore = running_[index].channel.send(Channel::Kind::Signal, std::to_string(signal));
    }
  }

  /// Only one from the script: what Weir sends to the job reaches each task by itself.
  void pass_on_signal() {
    signalfd_siginfo signal{};
    if (::read(watched_.front().fd, &signal, sizeof signal) < 0) return;
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    const pid_t session = sender > 0 ? ::getsid(sender) : 0;
    // One that has ended already, as /bin/kill has, was not the supervisor.
    if (session == ::getsid(0) || session < 0) {
      signal_all(static_cast<int>(signal.ssi_signo));
    } else if (signal.ssi_signo != SIGCONT) {
      is_ending_ = true;
    }
  }

  /// Says whether the task runs on.
  bool hear(std::size_t index) {
    Running& task = running_[index];
    const Result<Channel::Message> message = task.channel.receive();
    if (message && message->kind != Channel::Kind::Exit) {
      (message->kind == Channel::Kind::Output ? task.output : task.errors).add(message->body);
      return true;
    }
    task.output.flush();
    task.errors.flush();
    const int code = message ? static_cast<int>(parse_integer(message->body).value_or(1)) : kLost;
    if (code == 0 || exit_code_ != 0) return false;
    exit_code_ = code;
    report("srun",
           fail(ErrorCode::Invalid, "task {} on {} {}", index, step_.tasks[index].node.name,
                message ? fmt::format("exited with code {}", code) : "is lost: " + message.error().message)
               .error());
    // In the job's grace, one task's end must not cut short another's checkpoint.
    if (step_.ends_with_first_failure && !is_ending_) signal_all(SIGTERM);
    return false;
  }

  Step step_;
  const auth::Sealer key_;
  std::map<std::string, os::Fd> files_;
  std::vector<Running> running_;
  /// The signals, and then each task until it has ended.
  std::vector<pollfd> watched_;
  int exit_code_ = 0;
  bool is_ending_ = false;
};

Result<int> launch(const std::vector<std::string>& arguments) {
  os::raise_open_files_limit();
  const std::vector<Peer> nodes = WEIR_TRY(job_nodes());
  Step step = WEIR_TRY(plan_step(arguments, nodes, os::environment()));
  for (const std::string& option : step.ignored)
    report("srun", fail(ErrorCode::Invalid, "{} has no effect in Weir", option).error());
  const std::string key =
      WEIR_TRY(os::read_file(os::environment_variable(kFolderVariable).value_or("") + kKeyFile));
  return Launcher(std::move(step), WEIR_TRY(auth::Sealer::from_hex(key))).run();
}

}  // namespace

int srun(const std::vector<std::string>& arguments) {
  const Result<int> code = launch(arguments);
  return code ? *code : report("srun", code.error());
}

}  // namespace weir::batch
