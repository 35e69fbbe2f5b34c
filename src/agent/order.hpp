#pragma once

// What passes between an agent and a supervisor.
//
// The supervisor starts in the directory of attempts, with a line to the agent that spawned it as
// `kLineDescriptor`. A message there brings two descriptors: a file with the Order, and the attempt's
// listening socket. The agent connects to that beforehand, so a request waits in the kernel until it can be
// read. The supervisor sends a byte, of any value, when its record or log has grown. It keeps the socket open
// until it has nothing more to write, so no process id is needed to tell whether the attempt is supervised.
//
// One that could take another order says so with a byte on its line, before it closes the socket. It then
// waits for as long as the line lasts.

#include <string>

#include "agent/enclosure.hpp"
#include "agent/record.hpp"
#include "agent/visible_gpus.hpp"
#include "os/account.hpp"

namespace weir::agent {

inline constexpr int kLineDescriptor = 3;
inline constexpr const char* kInfinibandDevices = "/dev/infiniband";

struct Order {
  /// With its environment and directory complete.
  message::Start start;
  /// The job's account. An agent that is not root has the same.
  os::Account owner;
  bool is_root = false;
  /// Those to make for the job.
  Cgroups cgroups;
  /// As the agent wrote it.
  Record record;

  /// The one to become, if any.
  std::optional<os::Account> account() const { return is_root ? std::optional(owner) : std::nullopt; }
  /// Whether it needs nothing of its supervisor's own environment, and changes none of its limits.
  bool is_ordinary() const { return !start.container && !start.is_gang; }
  Enclosure enclosure() const {
    return {cgroups, {.memory = start.memory, .cpus = start.cpus, .closed_files = start.closed_files}};
  }
  OtherGpus other_gpus() const { return cgroups.devices.empty() ? OtherGpus::Open : OtherGpus::Closed; }

  static void describe(auto& field) {
    field("start", &Order::start);
    field("owner", &Order::owner);
    field("root", &Order::is_root);
    field("cgroups", &Order::cgroups);
    field("record", &Order::record);
  }
};

/// Supervisors outlive upgrades, so these never change.
enum class Request : char {
  Stop = 's',
  Kill = 'k',
  /// Kill the job and leave no conclusion, as a power cut would.
  Halt = 'h',
  /// Comes with a descriptor: see `errand.hpp`.
  Errand = 'e',
};

}  // namespace weir::agent
