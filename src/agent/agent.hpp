#pragma once

// The program on each node: it runs what the server sends, and reports what became of it.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "agent/metadata.hpp"

namespace weir::agent {

struct Options {
  std::string state_dir;
  /// Or several, joined by commas.
  std::string server_url;
  /// Needed only until the node has joined.
  std::string join_token_file;
  std::string group;
  /// Empty for `default_node_name()`.
  std::string name;
  std::optional<Gpus> simulate_gpus;
  /// What to offer instead of all that the machine has.
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
  /// Certificates to trust for the server, instead of the join token's pin.
  std::string ca_file;
  /// The agent ends once it has had neither a server nor a running attempt for this long.
  Timeout orphan_after;
  /// Until this many GPUs are listed, the agent says so and looks more often.
  int expected_gpus = 0;
  /// The real GPUs to offer: indexes, UUIDs or models, joined by commas. Empty for all.
  std::string devices;
  Duration sample_every = 10s;
  Duration gpu_tool_timeout = 30s;
  /// Where jobs with an upload get their directories. Every account must be able to reach it.
  std::string work_dir = "/var/tmp";
  /// Set on a cloud's node.
  std::optional<MetadataService> metadata;
  /// Where in CloudWatch Logs the log also goes, if anywhere. The stream's default is the node's name.
  std::string log_group;
  std::string log_stream;
};

/// The short host name, in lower case.
std::string default_node_name();

/// Why the node is of no more use: the server has refused it for good, or it is orphaned. It runs no job.
using Dismissal = std::optional<Error>;

/// Runs the agent in the foreground. SIGTERM and SIGINT end it without a dismissal, and leave its jobs
/// running for the next agent on the same state directory.
Result<Dismissal> run(Options options);

/// The agent starts a supervisor by running its own program with this as the first argument. `main` must then
/// return `supervise` of the remaining arguments, before it does anything else.
inline constexpr std::string_view kSuperviseCommand = "supervise";
int supervise(std::span<char* const> arguments);

/// Leaves its jobs running. Succeeds if there is no agent.
Result<> kill_agent(const std::string& state_dir);

/// Does to a node what powering it off would: kills its agent, scripts, supervisors and jobs, and returns
/// once all are gone. A later agent reports those attempts as lost. Succeeds if there is nothing to kill. The
/// directories of uploads go too.
Result<> halt(const std::string& state_dir);

/// As `halt`, but jobs first get their signal and their grace, and a later agent reports when they really
/// ended, and stores their outputs.
Result<> shut_down(const std::string& state_dir);

}  // namespace weir::agent
