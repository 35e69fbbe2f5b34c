#pragma once

// The first process of every container is this program, as the job's account. It runs the job's `Processes`
// for the supervisor outside, so that signals, sessions and ports work in the same way under any tool. The
// command and its variables come over a socket, and the tool never learns them.
//
// When the socket closes, the keeper ends, and the container with it.

#include <optional>
#include <string>
#include <string_view>

#include "agent/errand.hpp"
#include "model/process.hpp"

namespace weir::agent::container {

/// The argument of `supervise` that makes it a keeper.
inline constexpr std::string_view kKeepRole = "keep";
int keep();

struct Task {
  std::vector<std::string> command;
  bool is_builtin = false;
  /// On top of the image's.
  Environment environment;
  /// The account's, to be HOME if the container has it.
  std::string home;
  /// Nothing for the image's own.
  std::optional<std::string> directory;
  Umask umask;

  static void describe(auto& field) {
    field("command", &Task::command);
    field("builtin", &Task::is_builtin);
    field("environment", &Task::environment);
    field("home", &Task::home);
    field("directory", &Task::directory);
    field("umask", &Task::umask);
  }
};

/// A message to the keeper. The first is empty, and comes with a file that holds the Task, and the job's
/// output. The keeper sends News, and shuts its side down once it has no process left.
struct Instruction {
  /// One with a target comes with the line to answer on.
  std::optional<Errand> errand;
  std::optional<int> signal;
  bool kill = false;

  static void describe(auto& field) {
    field("errand", &Instruction::errand);
    field("signal", &Instruction::signal);
    field("kill", &Instruction::kill);
  }
};

}  // namespace weir::agent::container
