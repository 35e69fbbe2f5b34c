#pragma once

#include <string>
#include <vector>

#include "model/time.hpp"

namespace weir::sim {

/// Exit codes, as a shell reports them.
inline constexpr int kNoSuchCommand = 127;
inline constexpr int kTerminated = 128 + 15;
inline constexpr int kKilled = 128 + 9;

/// Longer than any simulation.
inline constexpr Duration kForEver = 1000 * 24h;

/// What a simulated job does. It travels as the job's command, where the scheduler never looks.
struct Script {
  Duration runs_for = 1min;
  int exit_code = 0;
  bool fails_to_start = false;
  /// It runs on until it is killed.
  bool ignores_signal = false;
  /// As with a hung driver: only its own time, or the end of its node, ends it.
  bool survives_kill = false;
  /// Half is written at its start, and half at its end.
  std::int64_t output = 0;
  /// Its outputs or its last checkpoint, if it has any, cannot be stored.
  bool loses_files = false;
  /// If set, only this rank of a gang does as the rest says. The others run for a day, and succeed.
  std::optional<int> only_rank;
  /// When, from its start, a replica passes its health check.
  Duration healthy_from{};
  std::optional<Duration> healthy_until;

  static void describe(auto& field) {
    field("runsFor", &Script::runs_for);
    field("exitCode", &Script::exit_code);
    field("failsToStart", &Script::fails_to_start);
    field("ignoresSignal", &Script::ignores_signal);
    field("survivesKill", &Script::survives_kill);
    field("output", &Script::output);
    field("losesFiles", &Script::loses_files);
    field("onlyRank", &Script::only_rank);
    field("healthyFrom", &Script::healthy_from);
    field("healthyUntil", &Script::healthy_until);
  }

  Script for_rank(std::string_view rank) const;
  std::vector<std::string> as_command() const;
  static Script of(const std::vector<std::string>& command);
};

}  // namespace weir::sim
