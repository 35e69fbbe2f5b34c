#pragma once

// What a new process does between its creation and exec. It is a copy of one thread of a program that may
// have many, so it can make system calls but must not allocate or lock: everything is prepared beforehand.

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/spawn.hpp"

namespace weir::os {

/// What the new process tells its creator, over a pipe that exec closes.
struct ExecReport {
  enum class Kind : std::uint8_t {
    Detached,
    SetupFailed,
    CgroupFailed,
    AccountFailed,
    DirectoryFailed,
    ExecFailed
  };

  Kind kind;
  /// The process id if Detached, otherwise an errno.
  int value;
};

class ExecPlan {
 public:
  /// `options` must outlive the plan.
  ExecPlan(const SpawnOptions& options, int reports);
  ExecPlan(const ExecPlan&) = delete;
  ExecPlan& operator=(const ExecPlan&) = delete;

  /// Creates the process that follows the plan, and returns its id.
  Result<int> start();

 private:
  [[noreturn]] void follow();
  bool join_cgroups() const;
  void detach() const;
  bool arrange_descriptors();
  bool become_account() const;
  int execute() const;

  void report(ExecReport::Kind kind, int value) const;
  [[noreturn]] void give_up(ExecReport::Kind kind, int number) const;

  const SpawnOptions& options_;
  int reports_;
  std::vector<int> descriptors_;
  std::vector<gid_t> groups_;
  std::vector<std::string> candidates_;
  std::vector<std::string> variables_;
  std::vector<const char*> argv_;
  std::vector<const char*> envp_;
  std::optional<rlimit> open_files_;
  bool is_born_in_cgroup_ = false;
};

}  // namespace weir::os
