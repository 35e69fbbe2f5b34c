#include "batch/task.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "batch/allocation.hpp"
#include "batch/watched.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

/// What a task must have of the node that it runs on, and not of the one that asked for it.
constexpr auto kOfTheNode =
    words("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "WEIR_NODE",
          "WEIR_PROCESS_MARK", "NODE_RANK", "SLURMD_NODENAME", "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE",
          "SLURM_JOB_GPUS", kFolderVariable, kDirectoryVariable);

/// Leaves the task its own part of the node's GPUs, if each is to have some.
void bind_gpus(Environment& environment) {
  const auto each = parse_integer(value_of(environment, "SLURM_GPUS_PER_TASK"));
  const auto place = parse_integer(value_of(environment, "SLURM_LOCALID"));
  const std::string all = value_of(environment, "CUDA_VISIBLE_DEVICES");
  const std::vector<std::string_view> gpus = split(all, ',');
  if (!each || !place || *each < 1 || *place < 0 || (*place + 1) * *each > std::ssize(gpus)) return;
  environment["CUDA_VISIBLE_DEVICES"] = join(std::span(gpus).subspan(*place * *each, *each), ",");
}

/// Each node has an upload in a place of its own, and a script's $PWD/train.py must mean this node's.
Task moved_to(const std::string& directory, Task task) {
  const std::string theirs = value_of(task.environment, kDirectoryVariable);
  if (theirs.size() <= 1 || theirs == directory) return task;
  for (std::string& word : task.command) word = replaced(word, theirs, directory);
  for (auto& [name, value] : task.environment) value = replaced(value, theirs, directory);
  return task;
}

Result<os::Fd> file_of(std::string_view input) {
  constexpr std::string_view kName = "the task's input";
  os::Fd file(::memfd_create("input", MFD_CLOEXEC));
  if (!file) return os::fail_errno("create", kName);
  WEIR_TRY(os::write_all(file.get(), input, kName));
  if (::lseek(file.get(), 0, SEEK_SET) < 0) return os::fail_errno("rewind", kName);
  return file;
}

}  // namespace

// Not JSON, since no part need be UTF-8. Each has a letter for its kind in front, and all but the last end in
// NUL.
std::string Task::encode() const {
  std::string text = directory + '\0';
  for (const auto& [name, value] : environment) text += fmt::format("v{}={}{}", name, value, '\0');
  for (const std::string& word : command) text += fmt::format("w{}{}", word, '\0');
  return text + 'i' + input;
}

Result<Task> Task::decode(std::string_view text) {
  const auto take = [&] {
    const std::string_view part = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
  };
  Task task{.directory = std::string(take())};
  while (text.starts_with('v')) {
    const std::string_view variable = take().substr(1);
    const std::size_t equals = variable.find('=');
    task.environment.emplace(variable.substr(0, equals), variable.substr(equals + 1));
  }
  while (text.starts_with('w')) task.command.emplace_back(take().substr(1));
  if (!text.starts_with('i') || task.command.empty())
    return fail(ErrorCode::Invalid, "a task cannot be read");
  task.input = text.substr(1);
  return task;
}

Result<> serve(const Task& asked, const Environment& own, Channel& channel) {
  Task task = moved_to(own.at(kDirectoryVariable), asked);
  Environment environment = std::move(task.environment);
  for (const std::string_view each : kOfTheNode) {
    const std::string name(each);
    environment.erase(name);
    if (own.contains(name)) environment[name] = own.at(name);
  }
  bind_gpus(environment);
  const std::string directory = task.directory.starts_with('/')
                                    ? task.directory
                                    : own.at(kDirectoryVariable) + task.directory.substr(1);
  environment["PWD"] = directory;
  environment["PATH"] = fmt::format("{}:{}", own.at(kFolderVariable), value_of(environment, "PATH"));

  const os::Fd input = WEIR_TRY(file_of(task.input));
  const auto pass_signal = [&](int pid) {
    const Result<Channel::Message> message = channel.receive();
    ::killpg(pid, message ? static_cast<int>(parse_integer(message->body).value_or(SIGTERM)) : SIGKILL);
    return message.has_value();
  };
  const int code = WEIR_TRY(run_watched(
      {.command = task.command,
       .environment = std::move(environment),
       .descriptors = {input.get()},
       .directory = directory},
      {.on_output = [&](std::string_view text) { std::ignore = channel.send(Channel::Kind::Output, text); },
       .on_errors = [&](std::string_view text) { std::ignore = channel.send(Channel::Kind::Errors, text); },
       .on_readable = pass_signal,
       .also = channel.descriptor(),
       .awaits_rest = is_warned}));
  return channel.send(Channel::Kind::Exit, std::to_string(code));
}

bool is_warned() {
  sigset_t pending;
  ::sigpending(&pending);
  return std::ranges::any_of(std::array{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2},
                             [&](int signal) { return ::sigismember(&pending, signal) == 1; });
}

}  // namespace weir::batch
