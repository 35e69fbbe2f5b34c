#include "os/exec_plan.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "model/text.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"

namespace weir::os {
namespace {

std::vector<std::string> candidates_for(const SpawnOptions& options) {
  const std::string& program = options.program;
  if (program.empty() || program.contains('/')) return {program};

  const auto path = options.environment.find("PATH");
  std::vector<std::string> candidates;
  for (const auto directory : split(path == options.environment.end() ? kDefaultPath : path->second, ':')) {
    candidates.push_back(fmt::format("{}/{}", directory.empty() ? "." : directory, program));
  }
  return candidates;
}

std::vector<const char*> null_terminated(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

/// Like fork, except that the child is born in `cgroup`.
int fork_into(const Fd& cgroup) {
  clone_args arguments{
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = static_cast<__u64>(cgroup.get())};
  return static_cast<int>(::syscall(SYS_clone3, &arguments, sizeof arguments));
}

bool join(const Fd& members) {
  return ::write(members.get(), "0", 1) == 1;
}

bool close_on_exec_from(int first) {
  if (::close_range(first, ~0U, CLOSE_RANGE_CLOEXEC) == 0) return true;

  // Before Linux 5.11.
  const Fd listing(::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t filled = ::getdents64(listing.get(), buffer.data(), buffer.size());
    if (filled <= 0) return filled == 0;
    for (ssize_t offset = 0; offset < filled;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[offset]);
      const std::string_view name = entry->d_name;
      int descriptor = -1;
      std::from_chars(name.begin(), name.end(), descriptor);
      if (descriptor >= first) ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      offset += entry->d_reclen;
    }
  }
}

void restore_default_signals() {
  // glibc's wrapper refuses the two signals that glibc keeps for itself, and its posix_spawn leaves those
  // ignored. All zeros mean the default in the kernel's layout too.
  constexpr std::size_t kKernelMaskSize = NSIG / 8;
  const struct sigaction by_default{};
  for (int number = 1; number < NSIG; ++number)
    ::syscall(SYS_rt_sigaction, number, &by_default, nullptr, kKernelMaskSize);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

ExecPlan::ExecPlan(const SpawnOptions& options, int reports)
    : options_(options),
      reports_(reports),
      descriptors_(options.descriptors),
      candidates_(candidates_for(options)),
      argv_(null_terminated(options.command)) {
  if (options.account) groups_.assign(options.account->groups.begin(), options.account->groups.end());
  for (const auto& [name, value] : options.environment) {
    variables_.push_back(fmt::format("{}={}", name, value));
  }
  envp_ = null_terminated(variables_);
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, original_open_files_limit());
    open_files_ = limit;
  }
}

Result<int> ExecPlan::start() {
  // The child must not run this program's signal handlers.
  const BlockedSignals blocked;
  is_born_in_cgroup_ = static_cast<bool>(options_.cgroup);
  int pid = is_born_in_cgroup_ ? fork_into(options_.cgroup) : -1;
  if (pid < 0) {
    is_born_in_cgroup_ = false;
    pid = ::_Fork();
  }
  if (pid == 0) follow();
  if (pid < 0) return fail_errno("create a process for", options_.program);
  return pid;
}

void ExecPlan::follow() {
  using enum ExecReport::Kind;
  if (!join_cgroups()) give_up(CgroupFailed, errno);
  if (options_.detached) detach();
  if (::setsid() < 0 || !arrange_descriptors()) give_up(SetupFailed, errno);
  if (options_.has_terminal && ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) give_up(SetupFailed, errno);
  if (open_files_) ::setrlimit(RLIMIT_NOFILE, &*open_files_);
  if (options_.umask) ::umask(*options_.umask);
  restore_default_signals();
  if (options_.account && !become_account()) give_up(AccountFailed, errno);
  if (!options_.directory.empty() && ::chdir(options_.directory.c_str()) < 0) give_up(DirectoryFailed, errno);
  give_up(ExecFailed, execute());
}

bool ExecPlan::join_cgroups() const {
  if (options_.cgroup && !is_born_in_cgroup_) {
    // Old kernels and some containers allow only a move, which takes milliseconds.
    const Fd members(::openat(options_.cgroup.get(), "cgroup.procs", O_WRONLY | O_CLOEXEC));
    if (!join(members) && options_.needs_cgroup) return false;
  }
  // A thread that moves itself is spared that wait, and this process has no other.
  return std::ranges::all_of(options_.older_cgroups, [](const Fd& tasks) { return join(tasks); });
}

void ExecPlan::detach() const {
  const int pid = ::_Fork();
  if (pid < 0) give_up(ExecReport::Kind::SetupFailed, errno);
  if (pid == 0) return;
  report(ExecReport::Kind::Detached, pid);
  ::_exit(EXIT_SUCCESS);
}

bool ExecPlan::arrange_descriptors() {
  const int count = static_cast<int>(descriptors_.size());
  const auto move_aside = [count](int& descriptor) {
    const int moved = descriptor < count ? ::fcntl(descriptor, F_DUPFD_CLOEXEC, count) : descriptor;
    if (moved >= 0) descriptor = moved;
    return moved >= 0;
  };
  if (!move_aside(reports_) || !std::ranges::all_of(descriptors_, move_aside)) return false;
  for (int target = 0; target < count; ++target) {
    if (::dup2(descriptors_[target], target) < 0) return false;
  }
  return close_on_exec_from(count);
}

bool ExecPlan::become_account() const {
  const Account& account = *options_.account;
  // The C library's versions of these calls would wait for threads that this process does not have.
  const bool has_groups = ::syscall(SYS_setgroups, groups_.size(), groups_.data()) == 0;
  // A user namespace can forbid setting groups, which is no reason for its root not to run as itself.
  if (!has_groups && account.uid != ::geteuid()) return false;
  return ::syscall(SYS_setresgid, account.gid, account.gid, account.gid) == 0 &&
         ::syscall(SYS_setresuid, account.uid, account.uid, account.uid) == 0;
}

/// Returns the errno that says best why no candidate ran.
int ExecPlan::execute() const {
  const bool is_search = !options_.program.contains('/');
  int cause = ENOENT;
  for (const std::string& candidate : candidates_) {
    ::execve(candidate.c_str(), const_cast<char**>(argv_.data()), const_cast<char**>(envp_.data()));
    const int number = errno;
    if (!is_search) return number;
    // A directory that the account may not search does not count as holding the program.
    if (::access(candidate.c_str(), F_OK) < 0) continue;
    if (number != EACCES) return number;
    cause = number;
  }
  return cause;
}

void ExecPlan::report(ExecReport::Kind kind, int value) const {
  const ExecReport message{.kind = kind, .value = value};
  std::ignore = ::write(reports_, &message, sizeof message);
}

void ExecPlan::give_up(ExecReport::Kind kind, int number) const {
  report(kind, number);
  ::_exit(EXIT_FAILURE);
}

}  // namespace weir::os
