#pragma once

#include <optional>
#include <set>
#include <vector>

#include "model/event.hpp"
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

  // For each call to the provider or the engine.
  int refused_call = 0;
  int failed_call = 0;
  /// The call has its effect, and the answer is an error, or never comes.
  int lost_answer = 0;

  // For each instance.
  int broken_image = 0;
  /// No look-up shows it for a while.
  int hidden_instance = 0;
  /// The server stalls as it asks for it, and a standby takes over.
  int stalled_launch = 0;

  /// For each job in the engine: nothing is left to say how it ended.
  int forgotten_job = 0;
};

/// A bug to plant, to show that the invariants notice it.
enum class Sabotage : std::uint8_t {
  None,
  ActBeforeCommit,
  ReplyBeforeCommit,
  NewTokenOnRetry,
  StaleAttemptAccepted,
  AgentForgetsEpoch,
  RestoreKeepsIds,
  RestoreIsNotHeld,
  AgentHidesAttempts,
  FalseTermination,
  MemberUnlistedEarly
};

/// What really became of an attempt, whatever anyone was told.
struct Process {
  std::string job;
  std::string attempt;
  std::string node;
  /// On a rented node or in an engine, where Weir can make sure that it has ended.
  bool can_be_ended = false;
  std::set<std::string> gpus;
  /// Of each of them.
  GpuAmount share = kWholeGpu;
  std::int64_t log_size = 0;
  std::optional<Outcome> outcome;
  Period healthy;
  /// From when it leaves its GPUs unused.
  Time idle_from = Time::max();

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

  /// If set, agents sample their GPUs this often, and half of all attempts go idle.
  std::optional<Duration> sample_interval;
  /// How far the clock of the server's machine is ahead, and the most by which Weir's time has been wrong.
  Duration clock_error{};
  Duration worst_clock_error{};
  /// The tokens of the launches that a former leader sent after it woke, long past their time.
  std::set<std::string> late_launches;
  /// The attempts that a restore has wiped from the store.
  std::set<AttemptId> wiped;
  /// An admin who accepts a restore with `--jobs run` lets an engine be given the attempts up to this one
  /// again.
  AttemptId repeatable_up_to;

  /// Every event that was ever stored, and among them what the simulation did.
  std::vector<Event> history;
  std::vector<std::string> violations;

  Time now() const { return timeline.now(); }

  /// How long a call or its answer is on its way: a moment, or up to `if_late`.
  Duration transit(Duration if_late);

  /// Adds to the history, with "Fault" as the kind.
  void note(std::string action, std::string name = {});

  /// A process starts. Checks that it may, beside those that have run and those that do.
  void begin(AttemptId id, Process process);

  /// Notes a violation unless `holds`. Invariants go by their numbers in docs/architecture.md.
  template <class... Args>
  void expect(bool holds, int invariant, fmt::format_string<Args...> otherwise, Args&&... args) {
    if (holds) return;
    violations.push_back(fmt::format("{}: invariant {}: {}", now(), invariant,
                                     fmt::format(otherwise, std::forward<Args>(args)...)));
  }
  /// The same for what one feature promises beyond those.
  template <class... Args>
  void expect(bool holds, std::string_view feature, fmt::format_string<Args...> otherwise, Args&&... args) {
    if (holds) return;
    violations.push_back(
        fmt::format("{}: {}: {}", now(), feature, fmt::format(otherwise, std::forward<Args>(args)...)));
  }
};

}  // namespace weir::sim
