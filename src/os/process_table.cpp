#include "os/process_table.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::os {
namespace {

/// The fields of /proc/PID/stat, counted from the one after the command's name.
enum Field : std::uint8_t { State = 0, Parent = 1, Group = 2, Session = 3, Threads = 17, StartTime = 19 };

std::string environment_block_of(int pid) {
  return read_file(fmt::format("/proc/{}/environ", pid), mebibytes(8)).value_or("");
}

}  // namespace

std::optional<Process> find_process(int pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::vector<std::string_view> fields = split(std::string_view(stat).substr(name_end + 2), ' ');
  if (fields.size() <= StartTime) return std::nullopt;

  const auto number = [&](Field field) { return parse_integer(fields[field]).value_or(0); };
  if ((fields[State] == "Z" || fields[State] == "X") && number(Threads) <= 1) return std::nullopt;
  return Process{.pid = pid,
                 .parent = static_cast<int>(number(Parent)),
                 .group = static_cast<int>(number(Group)),
                 .session = static_cast<int>(number(Session)),
                 .started = Duration(number(StartTime) * 1000 / ::sysconf(_SC_CLK_TCK))};
}

std::vector<Process> all_processes() {
  std::vector<Process> table;
  for (const std::string& name : list_directory("/proc").value_or(std::vector<std::string>())) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    if (const auto process = find_process(static_cast<int>(*pid))) table.push_back(*process);
  }
  return table;
}

void add_descendants(const std::vector<Process>& table, std::set<int>& pids) {
  std::map<int, std::vector<int>> children;
  for (const Process& process : table) children[process.parent].push_back(process.pid);

  std::vector<int> unvisited(pids.begin(), pids.end());
  while (!unvisited.empty()) {
    const int parent = unvisited.back();
    unvisited.pop_back();
    for (const int child : children[parent]) {
      if (pids.insert(child).second) unvisited.push_back(child);
    }
  }
}

bool was_started_with(const Process& process, std::string_view entry) {
  const std::string block = environment_block_of(process.pid);
  return std::ranges::count(split(block, '\0'), entry) > 0;
}

std::map<std::string, std::string> environment_of(int pid) {
  std::map<std::string, std::string> variables;
  const std::string block = environment_block_of(pid);
  for (const std::string_view entry : split(block, '\0')) {
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

void send_signal(const Process& process, int signal) {
  // The handle is taken before the check, so it cannot be to a later process. Linux before 5.3 gives none.
  const Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0)));
  const auto present = find_process(process.pid);
  if (!present || present->started != process.started) return;
  if (handle && (::syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0) == 0 || errno == ESRCH)) {
    return;
  }
  ::kill(process.pid, signal);
}

}  // namespace weir::os
