#include "os/spawn.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "os/exec_plan.hpp"

namespace weir::os {
namespace {

/// Refuses what the kernel would cut short or misread.
Result<> check(const SpawnOptions& options) {
  const auto has_null = [](const std::string& text) { return text.contains('\0'); };
  if (options.command.empty()) return fail(ErrorCode::Invalid, "the command is empty");
  if (std::ranges::any_of(options.command, has_null) || has_null(options.directory)) {
    return fail(ErrorCode::Invalid, "a command and its directory cannot hold a null character");
  }
  for (const auto& [name, value] : options.environment) {
    if (name.contains('=') || has_null(name) || has_null(value)) {
      return fail(ErrorCode::Invalid, "the variable {} holds a null character, or has = in its name",
                  in_quotes(name));
    }
  }
  return {};
}

std::unexpected<SpawnFailure> failed(Failure failure, std::optional<int> exit_code = {}) {
  return std::unexpected(SpawnFailure{.error = std::move(failure).error(), .exit_code = exit_code});
}

std::unexpected<SpawnFailure> exec_failed(const std::string& program, const std::string& directory,
                                          int number) {
  constexpr int kCannotRun = 126;
  constexpr int kMissing = 127;
  if (number == ENOENT && !program.contains('/')) {
    return failed(fail(ErrorCode::NotFound, "cannot run {}: command not found in PATH{}", in_quotes(program),
                       program.contains(' ') ? "; for a line of shell, use sh -c" : ""),
                  kMissing);
  }
  Failure failure = fail_errno("run", in_quotes(program), number);
  if (number == ENOEXEC) failure.error().message += "; a script must start with a #! line";
  const std::string path =
      program.starts_with('/') || directory.empty() ? program : directory + '/' + program;
  if (number == ENOENT && ::access(path.c_str(), F_OK) == 0) {
    failure.error().message +=
        "; the file is there, so check its #! line, and that its lines do not end in CRLF";
  }
  return failed(std::move(failure), number == ENOENT || number == ENOTDIR ? kMissing : kCannotRun);
}

}  // namespace

Result<Child> Child::spawn(SpawnOptions options) {
  WEIR_TRY(check(options));
  if (options.program.empty()) options.program = options.command.front();
  Pipe reports = WEIR_TRY(make_pipe());
  const int pid = WEIR_TRY(ExecPlan(options, reports.writer.get()).start());
  if (options.detached) reap(pid);
  return Child(pid, std::move(reports.reader), options);
}

Child::Child(int pid, Fd reports, const SpawnOptions& options)
    : pid_(pid),
      reports_(std::move(reports)),
      program_(options.program),
      account_(options.account ? options.account->name : ""),
      directory_(options.directory) {}

std::expected<void, SpawnFailure> Child::await_exec() {
  const Fd reports = std::move(reports_);
  ExecReport report{};
  while (uninterrupted([&] { return ::read(reports.get(), &report, sizeof report); }) == sizeof report) {
    switch (report.kind) {
      using enum ExecReport::Kind;
      case Detached: pid_ = report.value; break;
      case SetupFailed: return failed(fail_errno("set up a process for", in_quotes(program_), report.value));
      case CgroupFailed: return failed(fail_errno("join the cgroups for", in_quotes(program_), report.value));
      case AccountFailed: return failed(fail_errno("become the account", in_quotes(account_), report.value));
      case DirectoryFailed: return failed(fail_errno("enter the directory", directory_, report.value));
      case ExecFailed: return exec_failed(program_, directory_, report.value);
    }
  }
  return {};
}

int reap(int pid) {
  int status = 0;
  uninterrupted([&] { return ::waitpid(pid, &status, __WALL); });
  return status;
}

int exit_code_of(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace weir::os
