#pragma once

// What a node's disk says of an attempt. Each version is appended to the attempt's file as a line of JSON,
// and the last whole line counts: that is atomic without a rename, and seldom needs more room on a full disk.
// One process writes at a time: the agent, then the supervisor, then the agent again if the supervisor died.
//
// Supervisors outlive upgrades, so fields may be added but never changed.

#include <optional>
#include <string>

#include "model/messages.hpp"
#include "os/process_table.hpp"

namespace weir::agent {

/// An instant by both clocks. The uptime is right within its boot, and the wall clock is a guess across
/// boots.
struct Moment {
  Time wall;
  Duration uptime{};

  static Moment now();
  static void describe(auto& field) {
    field("wall", &Moment::wall);
    field("uptime", &Moment::uptime);
  }
};

/// A moment at which a process had a certain id.
struct Sighting {
  int pid = 0;
  Moment at;

  /// A process that was given the id afterwards must have started afterwards.
  bool is_of(const os::Process& process) const { return process.pid == pid && process.started <= at.uptime; }
  static void describe(auto& field) {
    field("pid", &Sighting::pid);
    field("at", &Sighting::at);
  }
};

struct Conclusion {
  Outcome outcome;
  Moment at;

  static void describe(auto& field) {
    field("outcome", &Conclusion::outcome);
    field("at", &Conclusion::at);
  }
};

struct Record {
  /// The boot and the state directory's key, which say where the process ids below mean something.
  std::string boot;
  std::string directory;
  /// Written before the command is started. Without it, the command has not run in that boot.
  std::optional<Sighting> supervisor;
  /// The main process, as it began to run the command. It leads the job's session.
  std::optional<Sighting> command;
  /// Written once all of the job's processes are gone.
  std::optional<Conclusion> conclusion;

  static void describe(auto& field) {
    field("boot", &Record::boot);
    field("directory", &Record::directory);
    field("supervisor", &Record::supervisor);
    field("command", &Record::command);
    field("conclusion", &Record::conclusion);
  }
};

Result<> write_record(const std::string& path, const Record& record);

/// Nothing if the file is missing or empty. A damaged one gives a record of no known boot.
Result<std::optional<Record>> read_record(const std::string& path);

}  // namespace weir::agent
