#pragma once

#include <optional>
#include <set>
#include <vector>

#include "model/messages.hpp"
#include "sim/dice.hpp"
#include "sim/timeline.hpp"

namespace weir::sim {

/// How often things go wrong, in percent. They can be changed at any moment.
struct Faults {
  // For each message between an agent and the server. Losing one breaks its connection, as it does with TCP.
  int lost_message = 0;
  int late_message = 0;
  int repeated_message = 0;

  // For each commit. A failed one has reached the disk half of the time.
  int failed_commit = 0;
  int crash_before_commit = 0;
  int crash_after_commit = 0;

  // For each call to the provider.
  int refused_call = 0;
  int failed_call = 0;
  /// The call has its effect, and the answer is an error, or never comes.
  int lost_answer = 0;

  // For each instance.
  int broken_image = 0;
  /// No look-up shows it for a while.
  int hidden_instance = 0;
};

/// A bug to plant, to show that the invariants notice it.
enum class Sabotage : std::uint8_t {
  None,
  ActBeforeCommit,
  ReplyBeforeCommit,
  NewTokenOnRetry,
  AgentHidesAttempts,
  FalseTermination
};

/// What really became of an attempt, whatever anyone was told.
struct Process {
  std::string job;
  std::string attempt;
  std::string node;
  bool on_rented_node = false;
  std::set<std::string> gpus;
  /// Of each of them.
  GpuAmount share = kWholeGpu;
  std::int64_t log_size = 0;
  std::optional<Outcome> outcome;
  Period healthy;

  bool is_healthy(Time now) const { return !outcome && healthy.contains(now); }
};

/// What all parts of a simulation share.
struct Stage {
  Timeline timeline;
  Dice dice;
  Faults faults;
  Sabotage sabotage = Sabotage::None;

  /// Every attempt that was ever started, and which of them still run.
  std::map<AttemptId, Process> processes;
  std::set<AttemptId> running;

  std::vector<std::string> violations;

  Time now() const { return timeline.now(); }

  /// Notes a violation unless `holds`. Invariants go by their numbers in docs/architecture.md.
  template <class... Args>
  void expect(bool holds, int invariant, fmt::format_string<Args...> otherwise, Args&&... args) {
    if (holds) return;
    violations.push_back(fmt::format("{}: invariant {}: {}", now(), invariant,
                                     fmt::format(otherwise, std::forward<Args>(args)...)));
  }
};

}  // namespace weir::sim
