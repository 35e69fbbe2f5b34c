#pragma once

// Where a node keeps things.
//
//   lock                  held by the running agent
//   node.token            the node's credential
//   authority.json        the newest server obeyed
//   attempts/ID.record    what became of an attempt
//   attempts/ID.log       its output, once it has any
//   attempts/ID.socket    its supervisor listens here for as long as it lives
//   attempts/ID.container for as long as it has one: see `container/berth.hpp`
//   lifecycle/            a rented node's scripts: see `scripts.hpp`
//
// Its cgroups are weir-KEY/supervisors and weir-KEY/attempt-ID, at the top of the hierarchy. For those of
// version 1, see `confinement.hpp`.

#include <optional>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "os/cgroup.hpp"

namespace weir::agent {

enum class AttemptFile : std::uint8_t { Record, Log, Socket, Container };
constexpr auto names(AttemptFile /*tag*/) {
  return words("record", "log", "socket", "container");
}

std::string file_name(AttemptId id, AttemptFile file);

class StateDirectory {
 public:
  /// Creates what is missing.
  static Result<StateDirectory> open(const std::string& path);
  /// Whether an agent has ever opened it.
  static bool exists(const std::string& path);

  const std::string& path() const { return path_; }
  const std::string& boot() const { return boot_; }
  /// Tells this directory from all others on the machine, copies and earlier ones of the same name included.
  const std::string& key() const { return key_; }

  std::string attempts_path() const;
  const os::Fd& attempts_directory() const { return attempts_; }
  std::string path_of(AttemptId id, AttemptFile file) const;

  /// Every attempt that has any file, in order.
  Result<std::vector<AttemptId>> attempts() const;
  /// The record goes first, so that a crash cannot leave one without its log.
  Result<> remove(AttemptId id) const;

  /// Nothing where cgroups cannot be had.
  const std::optional<os::Cgroup>& cgroup() const { return cgroup_; }
  std::optional<os::Cgroup> cgroup_of(AttemptId id) const;

  /// The value of `kMarkVariable` in the attempt's processes.
  std::string mark_of(AttemptId id) const;

  std::string scripts_path() const { return path_ + "/lifecycle"; }
  /// The same in lifecycle scripts, and in whatever they leave running.
  std::string mark_of_scripts() const { return key_ + "/lifecycle"; }

 private:
  StateDirectory() = default;

  std::string path_;
  std::string boot_;
  std::string key_;
  os::Fd attempts_;
  std::optional<os::Cgroup> cgroup_;
};

/// Lets an agent recognise a job's processes when neither a supervisor nor a cgroup holds them.
inline constexpr std::string_view kMarkVariable = "WEIR_PROCESS_MARK";

}  // namespace weir::agent
