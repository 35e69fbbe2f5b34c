#include "agent/processes.hpp"

#include <fcntl.h>

#include <algorithm>

#include "agent/errand.hpp"
#include "agent/own_program.hpp"
#include "os/clock.hpp"
#include "os/local_socket.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

constexpr Duration kShellCheckInterval = 100ms;
constexpr Duration kLongestGoodbye = 2s;

}  // namespace

News Processes::start(const os::Fd& output) {
  if (const Result<> built = tree_.enclosure().build(); !built)
    return {.failure = Outcome{.ending = Ending::NodeFault, .message = built.error().message}};
  const Result<> spawned = spawn_main(output);
  if (spawned) return {};
  return {.failure = Outcome{.ending = Ending::StartFailed, .message = spawned.error().message}};
}

Result<> Processes::spawn_main(const os::Fd& output) {
  const os::Fd input = WEIR_TRY(os::open_file("/dev/null", O_RDONLY));
  os::SpawnOptions options = surroundings();
  options.command = std::move(command_.options.command);
  options.descriptors = {input.get(), output.get(), output.get()};
  std::optional<OwnProgram> program;
  if (command_.is_builtin) {
    program = WEIR_TRY(OwnProgram::for_anyone());
    options.program = program->path();
    options.command.emplace(options.command.begin(), "weir");
  }
  starting_ = WEIR_TRY(tree_.spawn(std::move(options)));
  return {};
}

void Processes::watch(os::Watchlist& list) {
  if (starting_) return list.add_reader(starting_->descriptor());
  tree_.watch(list);
  for (const Session& session : sessions_) session.watch(list);
  if (is_ending_ && has_shells()) list.wake_in(kShellCheckInterval);
}

News Processes::step(const os::Watchlist& list) {
  News news;
  if (starting_ && list.is_ready(starting_->descriptor())) settle_start(news);
  if (!starting_) reap(news);
  for (Session& session : sessions_) news.output += session.step(list);
  sessions_.remove_if(std::mem_fn(&Session::is_over));
  if (is_ending_ && has_shells()) hang_up_lone_shells();
  return news;
}

void Processes::settle_start(News& news) {
  os::Child child = *std::exchange(starting_, std::nullopt);
  if (const auto executed = child.await_exec()) {
    news.began = main_ = child.pid();
  } else {
    news.failure = {.ending = Ending::StartFailed,
                    .exit_code = executed.error().exit_code,
                    .message = executed.error().error.message};
  }
}

void Processes::reap(News& news) {
  const std::map<int, int> statuses = tree_.reap();
  if (main_ && statuses.contains(*main_)) {
    news.status = statuses.at(*std::exchange(main_, std::nullopt));
    is_ending_ = true;
  }
  for (Session& session : sessions_) session.note_exits(statuses, is_ending_);
}

void Processes::open(const protocol::Target& target, const os::Fd& line) {
  send_answer(line, connect(target));
}

Result<os::Fd> Processes::connect(const protocol::Target& target) {
  if (!main_) return fail(ErrorCode::Unavailable, "the job is {}", starting_ ? "still starting" : "ending");
  if (target.port) return ports_.connect(*target.port, tree_, command_.options.account);

  os::raise_open_files_limit();
  auto ends = WEIR_TRY(os::make_socket_pair(os::Framing::Bytes));
  Session session(std::move(ends.first));
  if (target.command) WEIR_TRY(session.run(*target.command, surroundings(), tree_));
  sessions_.push_back(std::move(session));
  return std::move(ends.second);
}

void Processes::announce(const std::string& text) {
  for (Session& session : sessions_) session.announce(text);
}

void Processes::warn(int signal) {
  is_ending_ = true;
  tree_.warn(signal);
}

void Processes::kill() {
  is_ending_ = true;
  tree_.kill();
}

void Processes::say_goodbye() {
  if (sessions_.empty()) return;
  // A session with a command lasts until its client has read the exit code and left.
  const auto is_settled = [](const Session& each) { return !each.has_unsent() && !each.has_exited(); };
  const Duration deadline = os::uptime() + kLongestGoodbye;
  while (!std::ranges::all_of(sessions_, is_settled) && os::uptime() < deadline) {
    os::Watchlist list;
    for (const Session& session : sessions_) session.watch(list);
    list.wake_in(deadline - os::uptime());
    list.wait();
    for (Session& session : sessions_) session.step(list);
    sessions_.remove_if(std::mem_fn(&Session::is_over));
  }
}

os::SpawnOptions Processes::surroundings() const {
  const os::SpawnOptions& main = command_.options;
  Environment environment = command_.sets_variables && main_ ? os::environment_of(*main_) : Environment();
  environment.insert(main.environment.begin(), main.environment.end());
  return {.environment = std::move(environment),
          .account = main.account,
          .directory = main.directory,
          .umask = main.umask};
}

bool Processes::has_shells() const {
  return std::ranges::any_of(sessions_, [](const Session& each) { return each.shell().has_value(); });
}

/// An interactive shell ignores the warning. What it runs gets its grace, but the shell alone must not use it
/// up.
void Processes::hang_up_lone_shells() {
  if (os::uptime() < next_shell_check_) return;
  next_shell_check_ = os::uptime() + kShellCheckInterval;
  const auto is_shell = [this](const os::Process& process) {
    return std::ranges::count(sessions_, process.pid, &Session::shell) > 0;
  };
  if (!std::ranges::all_of(tree_.members(), is_shell)) return;
  for (Session& session : sessions_) {
    if (session.shell()) session.hang_up_command();
  }
}

}  // namespace weir::agent
