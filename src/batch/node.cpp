// The main process of a batch job on one node. It blocks all signals: the job's other processes get them too,
// and it must stay for as long as they use their grace.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "batch/allocation.hpp"
#include "batch/batch.hpp"
#include "batch/task.hpp"
#include "batch/watched.hpp"
#include "model/batch_variables.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"

namespace weir::batch {
namespace {

constexpr Duration kPause = 50ms;
constexpr Duration kWorthTelling = 30s;

/// As the kernel would run it. Doing that here spares a temporary folder the right to execute.
std::vector<std::string> command_for(std::string_view script, std::string path) {
  const std::string_view line = trim(script.substr(2, script.find('\n') - 2));
  const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
  std::vector<std::string> command{std::string(line.substr(0, blank))};
  if (blank < line.size()) command.emplace_back(trim(line.substr(blank)));
  command.push_back(std::move(path));
  return command;
}

/// Its threads use it until the process ends.
class Node {
 public:
  Node(std::vector<Peer> nodes, auth::Sealer key) : nodes_(std::move(nodes)), key_(std::move(key)) {}

  Result<int> run(const std::vector<std::string>& arguments) {
    const auto rank = parse_integer(value_of(variables_, "SLURM_NODEID")).value_or(0);
    WEIR_TRY(furnish_folder());
    // A job of one node needs no network, and its container may have none but this.
    if (nodes_.size() == 1) {
      nodes_.front().host = "127.0.0.1";
      variables_[kBatchPeers] = fmt::format("127.0.0.1:{}", nodes_.front().port);
    }
    listener_ = WEIR_TRY(listen_as(nodes_.at(rank)));
    std::thread([this] { accept_all(); }).detach();
    if (rank == 0) return lead(arguments);
    while (!is_dismissed_ && (is_led_ || !is_warned())) std::this_thread::sleep_for(kPause);
    return 0;
  }

  void clear_folder() const {
    if (!folder_.empty()) std::ignore = os::remove_tree(folder_);
  }

 private:
  std::string take(const char* name) {
    const auto variable = variables_.extract(name);
    return variable ? variable.mapped() : "";
  }

  Result<> furnish_folder() {
    std::string folder = "/tmp/weir-batch-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) return os::fail_errno("create", folder);
    folder_ = folder;
    WEIR_TRY(os::replace_file(folder_ + kKeyFile, take(kBatchKey), {.durable = false}));
    for (const std::string name : {"/srun", "/scontrol"}) {
      if (::symlink(fmt::format("/proc/{}/exe", ::getpid()).c_str(), (folder_ + name).c_str()) < 0)
        return os::fail_errno("create", folder_ + name);
    }
    std::error_code failure;
    const std::string directory = std::filesystem::current_path(failure);
    if (failure) return os::fail_errno("find", "the job's directory", failure.value());
    variables_[kFolderVariable] = folder_;
    variables_[kDirectoryVariable] = directory;
    variables_.try_emplace("SLURM_SUBMIT_DIR", directory);
    variables_["PATH"] = fmt::format("{}:{}", folder_, value_of(variables_, "PATH"));
    return {};
  }

  void accept_all() {
    while (true) {
      os::Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket) {
        std::this_thread::sleep_for(kPause);
        continue;
      }
      std::thread([this, socket = std::move(socket)]() mutable {
        if (Result<Channel> channel = Channel::accept(std::move(socket), key_)) answer(*channel);
      }).detach();
    }
  }

  void answer(Channel& channel) {
    const Result<Channel::Message> request = channel.receive();
    if (!request) return;
    if (request->kind == Channel::Kind::Lead) {
      is_led_ = true;
      std::ignore = channel.receive();
      is_dismissed_ = true;
      return;
    }
    const Result<Task> task = Task::decode(request->body);
    const Result<> served = task ? serve(*task, variables_, channel) : Failure(task.error());
    if (!served)
      std::ignore = channel.send(Channel::Kind::Errors, fmt::format("weir: {}\n", served.error().message));
  }

  /// The other node may still be fetching its image. If it fails, the whole job is stopped.
  Result<Channel> await(const Peer& node) const {
    for (Duration tell_at = os::uptime() + kWorthTelling;; std::this_thread::sleep_for(kPause)) {
      Result<Channel> channel = Channel::connect(node, key_);
      if (channel) WEIR_TRY(channel->send(Channel::Kind::Lead));
      if (channel || is_warned()) return channel;
      if (os::uptime() < tell_at) continue;
      report("weir: the script waits for all of its nodes", channel.error());
      tell_at = Duration::max();
    }
  }

  /// Empty if none is asked for, or it cannot be had, as in an image's own directory: the log has it all.
  os::Fd open_copy(const std::string& pattern) const {
    if (pattern.empty()) return {};
    const std::filesystem::path path = expand_file_name(pattern, variables_);
    std::error_code shown_by_opening;
    std::filesystem::create_directories(path.parent_path(), shown_by_opening);
    Result<os::Fd> file = os::open_file(path, O_WRONLY | O_CREAT | O_APPEND | (appends_ ? 0 : O_TRUNC), 0666);
    if (!file) report("weir: the script's output goes only to its log", file.error());
    return std::move(file).value_or(os::Fd());
  }

  Result<int> lead(const std::vector<std::string>& arguments) {
    std::vector<Channel> others;
    for (const Peer& node : std::span(nodes_).subspan(1)) others.push_back(WEIR_TRY(await(node)));
    const std::string path = folder_ + "/script";
    WEIR_TRY(os::replace_file(path, script_, {.mode = 0700, .durable = false}));
    std::vector<std::string> command = command_for(script_, path);
    command.insert(command.end(), arguments.begin(), arguments.end());

    const os::Fd output = open_copy(output_);
    const os::Fd errors = open_copy(error_ == output_ ? "" : error_);
    const os::Fd input = WEIR_TRY(os::open_file("/dev/null", O_RDONLY));
    const auto copy_to = [](const os::Fd& file) {
      return [&file, has_failed = false](std::string_view text) mutable {
        std::ignore = os::write_all(STDOUT_FILENO, text, "the log");
        const Result<> copied =
            file ? os::write_all(file.get(), text, "the script's output file") : Result<>();
        if (!copied && !std::exchange(has_failed, true)) report("weir", copied.error());
      };
    };
    return run_watched(
        {.command = std::move(command), .environment = variables_, .descriptors = {input.get()}},
        {.on_output = copy_to(output),
         .on_errors = copy_to(errors),
         .awaits_rest = is_warned,
         .merges_errors = !errors});
  }

  std::vector<Peer> nodes_;
  const auth::Sealer key_;
  Environment variables_ = os::environment();
  const std::string script_ = take(kBatchScript);
  const std::string output_ = take(kBatchOutput);
  const std::string error_ = take(kBatchError);
  const bool appends_ = !take(kBatchAppend).empty();
  std::string folder_;
  os::Fd listener_;
  std::atomic<bool> is_led_ = false;
  std::atomic<bool> is_dismissed_ = false;
};

}  // namespace

int run(const std::vector<std::string>& arguments) {
  const os::BlockedSignals blocked;
  os::raise_open_files_limit();
  Result<std::vector<Peer>> nodes = job_nodes();
  if (!nodes) return report("weir", nodes.error());
  Result<auth::Sealer> key = auth::Sealer::from_hex(os::environment_variable(kBatchKey).value_or(""));
  if (!key) return report("weir", key.error());
  Node node(*std::move(nodes), *std::move(key));
  const Result<int> code = node.run(arguments);
  node.clear_folder();
  std::_Exit(code ? *code : report("weir", code.error()));
}

}  // namespace weir::batch
