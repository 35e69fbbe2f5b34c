#include "agent/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace weir::agent {

Result<os::Child> ProcessTree::spawn(os::SpawnOptions options) {
  if (!child_exits_) {
    sigset_t child_signal;
    ::sigemptyset(&child_signal);
    ::sigaddset(&child_signal, SIGCHLD);
    child_exits_ = os::Fd(::signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!child_exits_ || ::prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
      return os::fail_errno("take charge of", "the job's processes");
  }
  WEIR_TRY(enclosure_.admit(options));
  os::Child child = WEIR_TRY(os::Child::spawn(std::move(options)));
  if (!main_) main_ = child.pid();
  has_children_ = true;
  return child;
}

void ProcessTree::watch(os::Watchlist& list) {
  list.add_reader(child_exits_.get());
  // No signal announces that the cgroup has emptied.
  if (!has_children_) list.wake_in(backoff(++looks_, 2ms, 1s));
}

std::map<int, int> ProcessTree::reap() {
  signalfd_siginfo consumed{};
  std::ignore = ::read(child_exits_.get(), &consumed, sizeof consumed);
  std::map<int, int> statuses;
  while (true) {
    siginfo_t ended{};
    has_children_ = ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
    const int pid = ended.si_pid;
    if (pid == 0) return statuses;

    // A process that keeps forking and exiting outruns any listing, but its zombies name its group.
    if (is_killing_) {
      if (const int group = ::getpgid(pid); group > 1 && group != ::getpgrp()) ::killpg(group, SIGKILL);
    }
    statuses.emplace(pid, os::reap(pid));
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
  enclosure_.kill();
  for (const os::Process& process : members()) os::send_signal(process, SIGKILL);
}

bool ProcessTree::confirm_gone() const {
  return !has_children_ && enclosure_.remove();
}

std::vector<os::Process> ProcessTree::members() const {
  std::vector<os::Process> table = os::all_processes();
  std::set<int> pids{::getpid()};
  std::ranges::copy(enclosure_.processes(), std::inserter(pids, pids.end()));
  os::add_descendants(table, pids);
  pids.erase(::getpid());
  std::erase_if(table, [&](const os::Process& process) { return !pids.contains(process.pid); });
  return table;
}

}  // namespace weir::agent
