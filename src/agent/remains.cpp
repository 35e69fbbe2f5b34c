#include "agent/remains.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "agent/agent.hpp"
#include "agent/confinement.hpp"
#include "agent/container/container.hpp"
#include "os/environment.hpp"
#include "os/host.hpp"

namespace weir::agent {
namespace {

std::vector<os::Process> find_remains(std::string_view mark, const std::optional<Sighting>& command) {
  std::vector<os::Process> table = os::all_processes();
  std::set<int> pids;
  for (const os::Process& process : table) {
    if ((command && command->is_of(process)) || os::was_started_with(process, mark)) pids.insert(process.pid);
  }

  // The session's id may have been reused, so it counts only while a known process is in it.
  const auto in_session = [&](const os::Process& process) {
    return command && process.session == command->pid;
  };
  const auto is_known = [&](const os::Process& process) { return pids.contains(process.pid); };
  if (std::ranges::any_of(table,
                          [&](const auto& process) { return in_session(process) && is_known(process); })) {
    for (const os::Process& process : table) {
      if (in_session(process)) pids.insert(process.pid);
    }
  }
  os::add_descendants(table, pids);
  std::erase_if(table, std::not_fn(is_known));
  return table;
}

/// An engine can take long to answer, so a process of its own asks it.
void have_container_removed(const std::string& berth, const std::string& mark) {
  if (!find_remains(fmt::format("{}={}", kMarkVariable, mark), std::nullopt).empty()) return;
  const Result<os::Fd> null = os::open_file("/dev/null", O_RDWR);
  if (!null) return;
  Environment environment = os::environment();
  environment[std::string(kMarkVariable)] = mark;
  Result<os::Child> remover = os::Child::spawn(
      {.command = {"weir", std::string(kSuperviseCommand), std::string(container::kRemoveRole), berth},
       .program = os::kOwnProgram,
       .environment = std::move(environment),
       .descriptors = {null->get(), null->get(), null->get()},
       .detached = true});
  // Only then does it carry its mark.
  if (remover) std::ignore = remover->await_exec();
}

}  // namespace

bool kill_remains(const StateDirectory& state, AttemptId id, const Record& record) {
  const std::string berth_path = state.path_of(id, AttemptFile::Container);
  const std::optional<container::Berth> berth = container::Berth::find(berth_path);
  if (!record.boot.empty() && record.boot != state.boot()) {
    // An engine removes what a restart has stopped.
    if (berth) std::ignore = berth->clear();
    return true;
  }

  const std::vector<os::Cgroup> cgroups = cgroups_left_by(state, id);
  for (const os::Cgroup& cgroup : cgroups) cgroup.kill();
  const std::vector<os::Process> remains =
      find_remains(fmt::format("{}={}", kMarkVariable, state.mark_of(id)),
                   record.directory == state.key() ? record.command : std::nullopt);
  for (const os::Process& process : remains) os::send_signal(process, SIGKILL);
  if (!remains.empty() || !std::ranges::all_of(cgroups, &os::Cgroup::remove)) return false;
  if (berth) have_container_removed(berth_path, state.mark_of(id) + "/removal");
  return !berth;
}

bool kill_scripts(const StateDirectory& state) {
  const std::vector<os::Process> remains =
      find_remains(fmt::format("{}={}", kMarkVariable, state.mark_of_scripts()), std::nullopt);
  for (const os::Process& process : remains) os::send_signal(process, SIGKILL);
  return remains.empty();
}

}  // namespace weir::agent
