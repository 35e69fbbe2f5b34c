#include "agent/container/keeper.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "agent/container/berth.hpp"
#include "agent/processes.hpp"
#include "manifest/codec.hpp"
#include "os/environment.hpp"
#include "os/local_socket.hpp"
#include "os/log.hpp"

namespace weir::agent::container {
namespace {

constexpr Bytes kLargestTask = mebibytes(64);

std::string in_kit(std::string_view name) {
  return fmt::format("{}/{}", kKitTarget, name);
}

os::Received await_message(const os::Fd& socket) {
  while (true) {
    os::Received received = os::receive_message(socket);
    if (received.peer_is_gone || !received.bytes.empty()) return received;
    os::Watchlist list;
    list.add_reader(socket.get());
    list.wait();
  }
}

Processes processes_for(Task task) {
  Environment environment = std::move(task.environment);
  // Much software fails without a home that it can write to.
  environment.try_emplace("HOME", ::access(task.home.c_str(), W_OK) == 0 ? task.home : "/tmp");
  environment.merge(os::environment());
  environment.try_emplace("PATH", os::kDefaultPath);
  environment["PWD"] = task.directory.value_or(os::absolute_path(".").value_or("/"));

  MainCommand main{.options = {.command = std::move(task.command),
                               .environment = std::move(environment),
                               .directory = task.directory.value_or(""),
                               .umask = task.umask.bits},
                   .is_builtin = task.is_builtin};
  if (os::exists(in_kit(kKitScript))) {
    std::vector<std::string>& command = main.options.command;
    if (std::exchange(main.is_builtin, false)) command.insert(command.begin(), in_kit(kKitProgram));
    command.insert(command.begin(),
                   {"/bin/sh", "-c", fmt::format(R"(. {}; exec "$@")", in_kit(kKitScript)), "sh"});
    main.sets_variables = true;
  }
  return {std::move(main), ProcessTree()};
}

/// Returns false if the supervisor is gone.
bool obey(const os::Fd& supervisor, Processes& processes) {
  const os::Received received = os::receive_message(supervisor);
  if (received.bytes.empty()) return !received.peer_is_gone;
  const Instruction instruction = manifest::from_json<Instruction>(received.bytes).value_or(Instruction{});
  if (const auto& errand = instruction.errand) {
    if (errand->announcement) processes.announce(*errand->announcement);
    if (errand->target && !received.descriptors.empty())
      processes.open(*errand->target, received.descriptors.front());
  }
  if (instruction.signal) processes.warn(*instruction.signal);
  if (instruction.kill) processes.kill();
  return true;
}

Result<> serve() {
  const os::Fd kit = WEIR_TRY(os::open_file(std::string(kKitTarget), O_RDONLY | O_DIRECTORY));
  const std::optional<os::Fd> socket = WEIR_TRY(os::connect_at(kit, kKitSocket, os::Framing::Messages));
  const os::Received first = socket ? await_message(*socket) : os::Received{};
  if (first.descriptors.size() != 2) return fail(ErrorCode::Unavailable, "cannot reach the job's supervisor");
  const os::Fd& output = first.descriptors.back();
  const std::string task = WEIR_TRY(os::read_all(first.descriptors.front().get(), "the task", kLargestTask));
  Processes processes = processes_for(WEIR_TRY(manifest::from_json<Task>(task)));

  const auto report = [&](const News& news) {
    std::ignore = os::write_all(output.get(), news.output, "the log");
    if (news.began || news.failure || news.status)
      std::ignore = os::send_message(*socket, manifest::to_json(news));
  };
  report(processes.start(output));
  while (!processes.confirm_gone()) {
    os::Watchlist list;
    processes.watch(list);
    list.add_reader(socket->get());
    list.wait();
    report(processes.step(list));
    if (list.is_ready(socket->get()) && !obey(*socket, processes)) {
      processes.kill();
      return {};
    }
  }
  processes.say_goodbye();
  // The supervisor reads why the command ended from the container's cgroup, which goes with this process.
  ::shutdown(socket->get(), SHUT_WR);
  while (!await_message(*socket).peer_is_gone) {
  }
  return {};
}

}  // namespace

int keep() {
  const Result<> served = serve();
  if (!served) os::log_warning("{}", served.error().message);
  return served ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace weir::agent::container
