#include <unistd.h>

#include <csignal>

#include "agent/agent.hpp"
#include "agent/haul.hpp"
#include "agent/order.hpp"
#include "agent/remains.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/local_socket.hpp"
#include "os/lock.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

constexpr Duration kPatience = 30s;

/// Moves one attempt towards its end, and returns whether it is there. A supervisor is asked and not killed,
/// since without a cgroup it alone knows all of the job's processes.
Result<bool> halt_attempt(const StateDirectory& state, AttemptId id) {
  const auto socket =
      WEIR_TRY(os::connect_at(state.attempts_directory(), file_name(id, AttemptFile::Socket)));
  if (socket) os::send_byte(*socket, std::to_underlying(Request::Halt));

  const Record record = WEIR_TRY(read_record(state.path_of(id, AttemptFile::Record))).value_or(Record{});
  // Its supervisor may have gone on to another attempt.
  if (!socket && record.conclusion) return true;
  if (record.supervisor && record.boot == state.boot() && record.directory == state.key()) {
    const std::optional<os::Process> supervisor = os::find_process(record.supervisor->pid);
    if (supervisor && record.supervisor->is_of(*supervisor)) {
      os::send_signal(*supervisor, socket ? SIGCONT : SIGKILL);
      return false;
    }
  }
  return !socket && kill_remains(state, id, record);
}

Result<> halt_attempts(const StateDirectory& state) {
  std::vector<AttemptId> left = WEIR_TRY(state.attempts());
  std::optional<Error> trouble;
  const auto is_halted = [&](AttemptId id) {
    const Result<bool> halted = halt_attempt(state, id);
    if (!halted) trouble = halted.error();
    return halted.value_or(false);
  };
  const auto all_are_halted = [&] {
    trouble.reset();
    std::erase_if(left, is_halted);
    return left.empty();
  };
  if (os::poll_until(all_are_halted, kPatience)) return {};
  if (trouble) return Failure(*trouble);
  return fail(ErrorCode::Unavailable,
              "processes of attempt {} survive SIGKILL; they may be waiting for a device or a file system",
              left.front());
}

Result<> remove_cgroups(const os::Cgroup& node) {
  const auto is_removed = [&] {
    node.kill();
    return node.remove();
  };
  if (os::poll_until(is_removed, kPatience)) return {};
  return fail(ErrorCode::Unavailable, "processes in the cgroup {} survive SIGKILL", printable(node.path()));
}

Result<> kill_everything(const StateDirectory& state) {
  WEIR_TRY(halt_attempts(state));
  if (os::exists(state.scripts_path()) && !os::poll_until([&] { return kill_scripts(state); }, kPatience))
    return fail(ErrorCode::Unavailable, "processes of a lifecycle script survive SIGKILL");
  return state.cgroup() ? remove_cgroups(*state.cgroup()) : Result<>();
}

}  // namespace

Result<> kill_agent(const std::string& state_dir) {
  while (const std::optional<int> agent = WEIR_TRY(os::DirectoryLock::holder(state_dir))) {
    if (*agent == ::getpid())
      return fail(ErrorCode::Invalid, "a process cannot halt its own state directory");
    WEIR_TRY(os::end_process(*agent, SIGKILL, kPatience));
  }
  return {};
}

Result<> shut_down(const std::string& state_dir) {
  constexpr Duration kLongestGrace = 10min;
  WEIR_TRY(kill_agent(state_dir));
  if (!StateDirectory::exists(state_dir)) return {};
  const StateDirectory state = WEIR_TRY(StateDirectory::open(state_dir));
  std::vector<os::Fd> supervisors;
  for (const AttemptId id : WEIR_TRY(state.attempts())) {
    auto socket = WEIR_TRY(os::connect_at(state.attempts_directory(), file_name(id, AttemptFile::Socket)));
    if (socket)
      os::send_byte(supervisors.emplace_back(*std::move(socket)), std::to_underlying(Request::Stop));
  }
  const auto has_ended = [](const os::Fd& socket) { return os::receive_bytes(socket).peer_is_gone; };
  os::poll_until([&] { return std::ranges::all_of(supervisors, has_ended); }, kLongestGrace);
  return kill_everything(state);
}

Result<> halt(const std::string& state_dir) {
  WEIR_TRY(kill_agent(state_dir));
  if (!StateDirectory::exists(state_dir)) return {};
  const StateDirectory state = WEIR_TRY(StateDirectory::open(state_dir));
  WEIR_TRY(kill_everything(state));
  // They lie outside the state directory, and there may never be another agent to remove them.
  for (const Consignment& consignment : WEIR_TRY(stored_consignments(state)))
    WEIR_TRY(remove_directory(consignment));
  return {};
}

}  // namespace weir::agent
