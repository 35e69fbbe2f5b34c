#pragma once

// What server and agent say to each other. `protocol/` puts these on the wire.
//
// Within one connection messages arrive in order. A connection can end at any point, and each new one starts
// from Hello and Welcome, which bring both sides up to date. Any message may arrive twice.

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "model/bootstrap.hpp"
#include "model/container.hpp"
#include "model/ids.hpp"
#include "model/process.hpp"

namespace weir {

/// How an attempt ended, as its node saw it. In every case all of its processes are gone.
enum class Ending : std::uint8_t {
  Exited,       ///< By itself, or by a signal that was not Weir's.
  TimeLimit,    ///< After the warning for its time limit.
  Stopped,      ///< After it was asked to stop.
  StartFailed,  ///< Its command never ran.
  Lost,         ///< Its supervisor died, so there is no exit status.
  Rebooted,     ///< The node restarted under it.
  OutOfMemory,  ///< It failed, and the kernel had killed one of its processes for its memory limit.
  NodeFault,    ///< Its command never ran, and the fault is the node's.
};
constexpr auto names(Ending /*tag*/) {
  return words("exited", "timeLimit", "stopped", "startFailed", "lost", "rebooted", "outOfMemory",
               "nodeFault");
}

struct Outcome {
  Ending ending = Ending::Lost;
  /// As a shell reports it: 128 plus the signal's number, 127 for a missing command, 126 for one that cannot
  /// run.
  std::optional<int> exit_code;
  /// More about the ending, if there is more to say.
  std::string message;
  /// Why its outputs or its last checkpoint could not be stored, if they could not.
  std::string files_error;

  bool operator==(const Outcome&) const = default;
  static void describe(auto& field) {
    field("ending", &Outcome::ending);
    field("exitCode", &Outcome::exit_code);
    field("message", &Outcome::message);
    field("filesError", &Outcome::files_error);
  }
};

namespace message {

/// The agent's first message. Its credentials came with the request that opened the connection.
struct Hello {
  static constexpr std::string_view kType = "hello";
  int protocol = 0;
  std::string agent_version;
  std::string name;
  std::string group;
  /// Differs for each run of the agent. Only the run that holds a connection may replace it.
  std::string session;
  /// Differs for each boot of the node. Within one boot an agent never forgets an attempt untold, so the
  /// server knows that an attempt missing from `attempts` never arrived, and agents need no fsync.
  std::string boot;
  Inventory inventory;
  /// Every attempt that the agent has recorded and not been told to forget, running or not.
  std::vector<AttemptId> attempts;

  static void describe(auto& field) {
    field("protocol", &Hello::protocol);
    field("agentVersion", &Hello::agent_version);
    field("name", &Hello::name);
    field("group", &Hello::group);
    field("session", &Hello::session);
    field("boot", &Hello::boot);
    field("inventory", &Hello::inventory);
    field("attempts", &Hello::attempts);
  }
};

/// The attempt's command runs. Times are relative to sending, so the node's clock need not be right.
struct Started {
  static constexpr std::string_view kType = "started";
  AttemptId attempt;
  Duration ago{};

  static void describe(auto& field) {
    field("attempt", &Started::attempt);
    field("ago", &Started::ago);
  }
};

/// Part of an attempt's output, as raw bytes. Chunks are sent in order, without gaps.
struct LogChunk {
  AttemptId attempt;
  std::int64_t offset = 0;
  std::string data;
};

/// Sent after the attempt's last LogChunk, and again on each connection until the server says Forget.
struct Ended {
  static constexpr std::string_view kType = "ended";
  AttemptId attempt;
  Outcome outcome;
  std::optional<Duration> started_ago;
  Duration ended_ago{};

  static void describe(auto& field) {
    field("attempt", &Ended::attempt);
    field("outcome", &Ended::outcome);
    field("startedAgo", &Ended::started_ago);
    field("endedAgo", &Ended::ended_ago);
  }
};

/// The provider is about to take the node back. The agent warns its attempts by itself, and says this before
/// it reports their ends, on each connection.
struct Notice {
  static constexpr std::string_view kType = "notice";
  /// Until the node is gone.
  Duration left{};

  static void describe(auto& field) { field("left", &Notice::left); }
};

struct ScriptFailure {
  std::string script;
  /// With the end of its output.
  std::string reason;

  bool operator==(const ScriptFailure&) const = default;
  static void describe(auto& field) {
    field("script", &ScriptFailure::script);
    field("reason", &ScriptFailure::reason);
  }
};

/// The answer to Prepare: each script has run, or been skipped as the `onError` of an earlier one asks.
struct Prepared {
  static constexpr std::string_view kType = "prepared";
  LifecycleStage stage = LifecycleStage::NodeBootstrapped;
  std::vector<ScriptFailure> failures;

  static void describe(auto& field) {
    field("stage", &Prepared::stage);
    field("failures", &Prepared::failures);
  }
};

/// The latest look at the node's real GPUs. It is sent once, and only while there is a connection.
struct Samples {
  static constexpr std::string_view kType = "samples";
  std::vector<GpuSample> gpus;
  /// When the next can be expected. A longer gap is missing data.
  Duration interval{};
  /// Set if it has changed since the Hello, or since it was last set.
  std::optional<Inventory> inventory;

  static void describe(auto& field) {
    field("gpus", &Samples::gpus);
    field("interval", &Samples::interval);
    field("inventory", &Samples::inventory);
  }
};

/// An attempt that goes on from an earlier connection.
struct Resumed {
  AttemptId attempt;
  /// How much of its log the server has. The agent sends from here.
  std::int64_t log_offset = 0;

  static void describe(auto& field) {
    field("attempt", &Resumed::attempt);
    field("logOffset", &Resumed::log_offset);
  }
};

/// The answer to an accepted Hello. An attempt of the Hello that is not resumed is a stray: the agent kills
/// it without grace, sends none of its log, and reports Ended. The node gets no new work until then.
struct Welcome {
  static constexpr std::string_view kType = "welcome";
  std::string installation;
  /// Rises each time a server takes over the store. An agent that has seen a higher one hangs up.
  std::int64_t epoch = 0;
  std::vector<Resumed> attempts;

  static void describe(auto& field) {
    field("installation", &Welcome::installation);
    field("epoch", &Welcome::epoch);
    field("attempts", &Welcome::attempts);
  }
};

/// The server's last word on a connection.
struct Refused {
  static constexpr std::string_view kType = "refused";
  std::string reason;
  /// If false, trying again cannot help, and the agent ends with `reason` as its error.
  bool retry = false;

  static void describe(auto& field) {
    field("reason", &Refused::reason);
    field("retry", &Refused::retry);
  }
};

struct Container {
  std::string image;
  /// The job's own. The node checks them against the settings again, since only it can follow links.
  std::vector<Mount> mounts;
  std::optional<Bytes> shm_size;
  ContainerSettings settings;

  static void describe(auto& field) {
    field("image", &Container::image);
    field("mounts", &Container::mounts);
    field("shmSize", &Container::shm_size);
    field("settings", &Container::settings);
  }
};

/// What an attempt gets from the server, and gives back before its end is reported.
struct Files {
  /// As the job's spec has them.
  std::string upload;
  std::vector<std::string> outputs;
  std::string checkpoint;
  Duration checkpoint_every{};
  /// For the outputs together, and for each checkpoint.
  Bytes size_limit;

  static void describe(auto& field) {
    field("upload", &Files::upload);
    field("outputs", &Files::outputs);
    field("checkpoint", &Files::checkpoint);
    field("checkpointEvery", &Files::checkpoint_every);
    field("sizeLimit", &Files::size_limit);
  }
};

/// The first words of the commands that `Start::is_builtin` marks.
inline constexpr std::string_view kOccupyCommand = "occupy";
inline constexpr std::string_view kBatchCommand = "batch";

/// Starts come in rising order of attempt on each connection, so an agent ignores one that is not above the
/// last.
struct Start {
  static constexpr std::string_view kType = "start";
  AttemptId attempt;
  std::vector<std::string> command;
  /// The Unix account to run as.
  std::string account;
  /// Entered after dropping root. Empty for the account's home.
  std::string directory;
  Umask umask;
  /// A secret, never written to the node's disk. Where it lacks them, the agent adds HOME, SHELL and PATH; it
  /// always sets USER and LOGNAME.
  Environment environment;
  /// Sent to all of the job's processes on Stop and at `warn_after`. What is left `grace` later is killed.
  Signal signal = Signal::Term;
  Duration grace{};
  /// From the command's start. Enforced on the node, with or without server and agent.
  std::optional<Duration> warn_after;
  /// The log never grows past this. Of longer output it keeps the start and the end.
  Bytes log_limit;
  /// Set on a cloud's node, which creates the account if it lacks it.
  std::optional<AccountIds> new_account;
  /// The command is the arguments of the agent's own program, as for a lease, which runs nothing else.
  bool is_builtin = false;
  /// What to hold it to. Zero for no limit.
  Cpus cpus;
  Bytes memory;
  /// Its devices, and the files of the node's others.
  std::vector<Device> gpus;
  std::vector<std::string> closed_files;
  /// It gets the node's InfiniBand devices, and may lock any amount of memory.
  bool is_gang = false;
  std::optional<Container> container;
  std::optional<Files> files;

  static void describe(auto& field) {
    field("attempt", &Start::attempt);
    field("command", &Start::command);
    field("account", &Start::account);
    field("directory", &Start::directory);
    field("umask", &Start::umask);
    field("environment", &Start::environment);
    field("signal", &Start::signal);
    field("grace", &Start::grace);
    field("warnAfter", &Start::warn_after);
    field("logLimit", &Start::log_limit);
    field("newAccount", &Start::new_account);
    field("builtin", &Start::is_builtin);
    field("cpus", &Start::cpus);
    field("memory", &Start::memory);
    field("gpus", &Start::gpus);
    field("closedFiles", &Start::closed_files);
    field("gang", &Start::is_gang);
    field("container", &Start::container);
    field("files", &Start::files);
  }
};

/// Warn the attempt, and kill it after its grace. Repeating this does not extend the grace.
struct Stop {
  static constexpr std::string_view kType = "stop";
  AttemptId attempt;

  static void describe(auto& field) { field("attempt", &Stop::attempt); }
};

/// Takes the place of the Start's `warn_after`, unless that is later or the attempt has begun to end. It
/// comes again on each connection.
struct Extend {
  static constexpr std::string_view kType = "extend";
  AttemptId attempt;
  Duration warn_after{};

  static void describe(auto& field) {
    field("attempt", &Extend::attempt);
    field("warnAfter", &Extend::warn_after);
  }
};

/// A line for the attempt's log, and for every terminal that is attached to it.
struct Announce {
  static constexpr std::string_view kType = "announce";
  AttemptId attempt;
  std::string text;

  static void describe(auto& field) {
    field("attempt", &Announce::attempt);
    field("text", &Announce::text);
  }
};

/// The attempt's log is written up to `offset`. Agents keep only a bounded amount unacknowledged.
struct LogStored {
  static constexpr std::string_view kType = "logStored";
  AttemptId attempt;
  std::int64_t offset = 0;

  static void describe(auto& field) {
    field("attempt", &LogStored::attempt);
    field("offset", &LogStored::offset);
  }
};

/// The attempt's result and log are committed, or of no interest. The agent may delete them.
struct Forget {
  static constexpr std::string_view kType = "forget";
  AttemptId attempt;

  static void describe(auto& field) { field("attempt", &Forget::attempt); }
};

/// Run a stage's lifecycle scripts. It comes on each connection until it is answered, and a script that has
/// finished is not run again. An agent that then finds other GPUs than it reported says so first.
struct Prepare {
  static constexpr std::string_view kType = "prepare";
  LifecycleStage stage = LifecycleStage::NodeBootstrapped;
  std::vector<LifecycleScript> scripts;
  Caching caching = Caching::CacheOnce;
  /// For each script. One that takes longer is killed, and has failed.
  Timeout timeout;

  static void describe(auto& field) {
    field("stage", &Prepare::stage);
    field("scripts", &Prepare::scripts);
    field("caching", &Prepare::caching);
    field("timeout", &Prepare::timeout);
  }
};

using FromAgent = std::variant<Hello, Started, LogChunk, Ended, Notice, Prepared, Samples>;
using FromServer = std::variant<Welcome, Refused, Start, Stop, LogStored, Forget, Prepare, Extend, Announce>;

}  // namespace message
}  // namespace weir
