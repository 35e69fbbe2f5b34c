#include "agent/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace weir::agent {

ProcessTree::ProcessTree(const std::string& cgroup) {
  if (!cgroup.empty()) cgroup_.emplace(cgroup);
}

Result<os::Child> ProcessTree::spawn(os::SpawnOptions options) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) return os::fail_errno("take charge of", "the job's processes");
  if (cgroup_) options.cgroup = cgroup_->open().value_or(os::Fd());
  os::Child child = WEIR_TRY(os::Child::spawn(std::move(options)));
  main_ = child.pid();
  has_children_ = true;
  return child;
}

std::optional<int> ProcessTree::reap() {
  std::optional<int> main_status;
  while (true) {
    siginfo_t ended{};
    has_children_ = ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
    const int pid = ended.si_pid;
    if (pid == 0) return main_status;

    // A process that keeps forking and exiting outruns any listing, but its zombies name its group.
    if (is_killing_) {
      if (const int group = ::getpgid(pid); group > 1 && group != ::getpgrp()) ::killpg(group, SIGKILL);
    }
    const int status = os::reap(pid);
    if (pid == main_ && !std::exchange(main_reaped_, true)) main_status = status;
  }
}

void ProcessTree::warn(int signal) const {
  const std::vector<os::Process> processes = members();
  // A signal to a group also reaches a child that was forked after the listing.
  const auto in_main_group = [this](const os::Process& process) { return process.group == main_; };
  for (const int each : {signal, SIGCONT}) {
    if (main_ && std::ranges::any_of(processes, in_main_group)) ::killpg(*main_, each);
    for (const os::Process& process : processes) {
      if (!in_main_group(process)) os::send_signal(process, each);
    }
  }
}

void ProcessTree::kill() {
  is_killing_ = true;
  if (cgroup_) cgroup_->kill();
  for (const os::Process& process : members()) os::send_signal(process, SIGKILL);
}

bool ProcessTree::confirm_gone() const {
  return !has_children_ && (!cgroup_ || cgroup_->remove());
}

std::vector<os::Process> ProcessTree::members() const {
  std::vector<os::Process> table = os::all_processes();
  std::set<int> pids{::getpid()};
  if (cgroup_) std::ranges::copy(cgroup_->processes(), std::inserter(pids, pids.end()));
  os::add_descendants(table, pids);
  pids.erase(::getpid());
  std::erase_if(table, [&](const os::Process& process) { return !pids.contains(process.pid); });
  return table;
}

}  // namespace weir::agent
