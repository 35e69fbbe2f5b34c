#include "agent/container/container.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "agent/agent.hpp"
#include "agent/state_directory.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/local_socket.hpp"
#include "os/memory_file.hpp"

namespace weir::agent::container {
namespace {

/// A kill goes through the keeper, which reports exit codes; then to the keeper, which lets the tool clear
/// up; and last to the tool.
constexpr Duration kKeeperPatience = 3s;
constexpr Duration kToolPatience = 15s;
/// If nothing of the job's has run, an engine that has stopped answering does not hold its GPUs.
constexpr int kTriesForUnused = 3;
constexpr int kTriesBeforeRemark = 4;
constexpr std::size_t kLongestLastWords = 2048;

/// Of the agent's environment, what a tool that runs as the job's account may see.
Environment environment_for(const os::Account& account) {
  Environment environment = os::environment();
  std::erase_if(environment, [](const auto& each) {
    const std::string& name = each.first;
    return name != "PATH" && name != "APPTAINER_TMPDIR" && name != "APPTAINER_CACHEDIR" &&
           !lower(name).ends_with("_proxy");
  });
  environment["HOME"] = account.home;
  environment["USER"] = account.name;
  return environment;
}

bool may_lock_any_memory() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_max == RLIM_INFINITY;
}

/// Docker ends with a hint to read its help.
std::string last_complaint(std::string_view output) {
  std::string_view last;
  for (const std::string_view line : split(output, '\n')) {
    if (!trim(line).empty() && !line.contains("--help")) last = trim(line);
  }
  return printable(last);
}

}  // namespace

News Container::start(const os::Fd& output) {
  output_ = output.get();
  News news;
  if (const Result<> prepared = prepare(news); !prepared) {
    news.failure = {.ending = Ending::StartFailed, .message = prepared.error().message};
    stage_ = Stage::Over;
    berth_ = Berth::find(berth_path());
  }
  return news;
}

Result<> Container::prepare(News& news) {
  message::Start& start = order_.start;
  const Layout layout = WEIR_TRY(lay_out(start, order_.account()));
  tool_ = WEIR_TRY(Tool::choose(*start.container));
  berth_ = WEIR_TRY(Berth::create(berth_path(), tool_, start.environment.at(std::string(kMarkVariable))));
  listener_ = WEIR_TRY(berth_->pack_kit(start.container->settings.startup_script, order_.account()));
  std::vector<std::string> command = WEIR_TRY(run_command_for(tool_, start, WEIR_TRY(wishes_for(layout))));

  point_to_gpus(start, tool_.is_engine() ? OtherGpus::Closed : order_.other_gpus());
  task_ = WEIR_TRY(os::memory_file_of(manifest::to_json(Task{.command = start.command,
                                                             .is_builtin = start.is_builtin,
                                                             .environment = start.environment,
                                                             .home = order_.owner.home,
                                                             .directory = layout.directory,
                                                             .umask = start.umask})));
  if (!layout.directory) {
    news.remarks.push_back(
        fmt::format("the pool does not let containers mount {}, so this runs in the image's own directory",
                    printable(start.directory)));
  }
  // An engine sets the limits by itself, and must not be held to them.
  tree_ = ProcessTree(tool_.is_engine() ? Enclosure({.home = order_.cgroups.home}, {}) : order_.enclosure());
  WEIR_TRY(tree_.enclosure().build());
  return spawn_tool(std::move(command));
}

Result<Wishes> Container::wishes_for(const Layout& layout) {
  const message::Start& start = order_.start;
  Wishes wishes{
      .mark = start.environment.at(std::string(kMarkVariable)),
      .uid = order_.owner.uid,
      .gid = order_.owner.gid,
      .groups = order_.owner.groups,
      .agent_is_root = order_.is_root,
      .mounts = start.container->settings.mounts,
      .limits_memory = !order_.cgroups.memory.empty(),
      .limits_cpus = !order_.cgroups.cpus.empty(),
      // Docker's daemon has rights of its own.
      .locks_any_memory = start.is_gang && (tool_.kind == ContainerTool::Docker || may_lock_any_memory()),
      .has_infiniband = start.is_gang && os::exists(kInfinibandDevices),
      .command = {fmt::format("{}/{}", kKitTarget, kKitProgram), std::string(kSuperviseCommand),
                  std::string(kKeepRole)}};
  for (const Binding& binding : layout.bindings) {
    Mount& mount = wishes.mounts.emplace_back(binding.mount);
    if (tool_.is_engine() && wishes.agent_is_root) mount.source = WEIR_TRY(berth_->pin(binding));
  }
  wishes.mounts.push_back({.source = berth_->kit(), .target = std::string(kKitTarget), .read_only = true});
  // Not every tool knows to mount a directory before what lies in it.
  std::ranges::stable_sort(wishes.mounts, {}, &Mount::target);
  return wishes;
}

Result<> Container::spawn_tool(std::vector<std::string> command) {
  Environment environment = tool_.is_engine() ? os::environment() : environment_for(order_.owner);
  environment[std::string(kMarkVariable)] = order_.start.environment.at(std::string(kMarkVariable));
  const os::Fd input = WEIR_TRY(os::open_file("/dev/null", O_RDONLY));
  os::Pipe output = WEIR_TRY(os::make_pipe());
  ::fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
  tool_start_ = WEIR_TRY(tree_.spawn({.command = std::move(command),
                                      .environment = std::move(environment),
                                      .descriptors = {input.get(), output.writer.get(), output.writer.get()},
                                      .account = tool_.is_engine() ? std::nullopt : order_.account(),
                                      .directory = "/"}));
  tool_pid_ = tool_start_->pid();
  tool_output_ = std::move(output.reader);
  is_removed_ = false;
  return {};
}

void Container::watch(os::Watchlist& list) {
  tree_.watch(list);
  for (const os::Fd* each : {&tool_output_, &listener_, &keeper_}) list.add_reader(each->get());
}

News Container::step(const os::Watchlist& list) {
  News news{.remarks = std::exchange(remarks_, {})};
  if (listener_ && list.is_ready(listener_.get())) greet_keeper();
  const std::map<int, int> statuses = tree_.reap();
  listen_to_keeper(news);
  copy_tool_output(news);
  if (tool_pid_ && statuses.contains(*tool_pid_)) on_tool_exit(news, statuses.at(*tool_pid_));
  return news;
}

void Container::greet_keeper() {
  keeper_ = os::accept_from(listener_);
  if (!keeper_) return;
  listener_ = os::Fd();
  berth_->unpin();
  if (const auto pid = os::peer_of(keeper_)) {
    keeper_process_ = os::find_process(*pid);
    if (!order_.cgroups.memory.empty()) memory_cgroup_ = os::Cgroup::of(*pid, "memory");
  }
  has_had_keeper_ = true;
  if (tell({}, {task_.get(), output_})) {
    stage_ = Stage::Starting;
  } else {
    keeper_ = os::Fd();
  }
  task_ = os::Fd();
}

/// The keeper runs as the job's account, so it is believed only about the job's own command.
void Container::listen_to_keeper(News& news) {
  // One that talks on and on must not keep the supervisor from its time limit.
  constexpr int kMostMessages = 4;
  for (int count = 0; keeper_ && count < kMostMessages; ++count) {
    const os::Received received = os::receive_message(keeper_);
    if (received.peer_is_gone) {
      // A keeper that is killed takes the command with it.
      if (stage_ == Stage::Running) conclude(news, SIGKILL);
      keeper_ = os::Fd();
    }
    if (received.bytes.empty()) return;
    const News heard = manifest::from_json<News>(received.bytes).value_or(News{});
    if (stage_ == Stage::Starting && heard.began) {
      news.began = keeper_process_ ? keeper_process_->pid : tool_pid_;
      stage_ = Stage::Running;
    }
    if (stage_ == Stage::Starting && heard.failure) {
      news.failure = {.ending = Ending::StartFailed,
                      .exit_code = heard.failure->exit_code,
                      .message = printable(heard.failure->message.substr(0, kLongestLastWords))};
      stage_ = Stage::Over;
    }
    if (stage_ == Stage::Running && heard.status) conclude(news, *heard.status);
  }
}

void Container::conclude(News& news, int status) {
  news.status = status;
  ran_out_of_memory_ = memory_cgroup_ && agent::ran_out_of_memory(*memory_cgroup_);
  stage_ = Stage::Over;
}

void Container::copy_tool_output(News& news) {
  if (!tool_output_) return;
  std::array<char, 64 << 10> buffer;  // NOLINT(*-member-init): only what was read is used.
  const ssize_t count = ::read(tool_output_.get(), buffer.data(), buffer.size());
  if (count == 0) tool_output_ = os::Fd();
  if (count <= 0) return;
  news.output.append(buffer.data(), count);
  last_words_.append(buffer.data(), count);
  last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), kLongestLastWords));
}

void Container::on_tool_exit(News& news, int status) {
  tool_pid_.reset();
  is_removed_ = status == 0 && stage_ == Stage::Over;
  listener_ = os::Fd();
  keeper_ = os::Fd();
  if (const auto executed = tool_start_->await_exec(); !executed)
    last_words_ = executed.error().error.message;

  const Stage stage = std::exchange(stage_, Stage::Over);
  if (stage == Stage::Over || is_ending_) return;
  if (stage == Stage::Running) {
    news.failure = {.ending = Ending::Lost, .message = fmt::format("its {} process died", tool_.kind)};
    return;
  }
  const std::string complaint = last_complaint(last_words_);
  news.failure = {
      .ending = Ending::StartFailed,
      .message = fmt::format(
          "{} could not start the image {}: {}", tool_.kind, in_quotes(order_.start.container->image),
          complaint.empty() ? fmt::format("it exited with code {}", os::exit_code_of(status)) : complaint)};
}

void Container::open(const protocol::Target& target, const os::Fd& line) {
  if (stage_ == Stage::Running && tell({.errand = Errand{.target = target}}, {line.get()})) return;
  send_answer(line, fail(ErrorCode::Unavailable, "the job's container is {}",
                         stage_ < Stage::Running ? "still starting" : "ending, or too busy"));
}

void Container::announce(const std::string& text) {
  std::ignore = tell({.errand = Errand{.announcement = text}});
}

void Container::warn(int signal) {
  is_ending_ = true;
  // An image that is still being pulled has nothing to save.
  if (stage_ == Stage::Creating) return kill();
  std::ignore = tell({.signal = signal});
}

void Container::kill() {
  is_ending_ = true;
  listener_ = os::Fd();
  if (!killing_since_) killing_since_ = os::uptime();
  const Duration waited = os::uptime() - *killing_since_;
  std::ignore = tell({.kill = true});
  if (keeper_process_ && (!tool_pid_ || waited >= kKeeperPatience))
    os::send_signal(*keeper_process_, SIGKILL);
  if (!has_had_keeper_ || !tool_pid_ || waited >= kToolPatience) tree_.kill();
}

bool Container::confirm_gone() {
  if (!tree_.confirm_gone()) return false;
  if (!berth_) return true;
  if (os::uptime() < next_removal_) return false;
  Result<> gone = is_removed_ ? Result<>() : berth_->remove_container();
  is_removed_ = gone || (!has_had_keeper_ && failed_removals_ >= kTriesForUnused);
  if (is_removed_) gone = berth_->clear();
  if (gone) return true;
  next_removal_ = os::uptime() + backoff(++failed_removals_, 100ms, 5s);
  if (failed_removals_ == kTriesBeforeRemark)
    remarks_.push_back("the job cannot end until its container is removed: " + gone.error().message);
  return false;
}

Result<> Container::tell(const Instruction& instruction, const std::vector<int>& descriptors) const {
  if (!keeper_) return fail(ErrorCode::Unavailable, "the container is not running");
  return os::send_message(keeper_, manifest::to_json(instruction), descriptors);
}

std::string Container::berth_path() const {
  return file_name(order_.start.attempt, AttemptFile::Container);
}

int remove_abandoned(const std::string& berth_path) {
  const std::optional<Berth> berth = Berth::find(berth_path);
  if (!berth || (berth->remove_container() && berth->clear())) return EXIT_SUCCESS;
  // The next try comes as soon as this process is gone.
  std::this_thread::sleep_for(1s);
  return EXIT_FAILURE;
}

}  // namespace weir::agent::container
