#pragma once

// What Weir and an engine say to each other.
//
// They talk in rounds, one at a time for each pool. A round lists all that Weir wants the engine to have, as
// that is stored, and the reply says how each entry stands. So a round may be lost, repeated or cut short at
// any point: the next one asks for the same. Whatever the engine has of the pool's that a round does not
// list is over, and is removed.

#include "model/bootstrap.hpp"
#include "model/job.hpp"

namespace weir::engine {

/// What makes an entry one of a service's replicas. Those of one revision are interchangeable.
struct Serving {
  std::string service;
  std::int64_t revision = 0;
  int port = 0;
  /// With its path filled in.
  HealthCheck health_check;
  std::optional<ModelVolume> volume;
};

/// All that it takes to submit an attempt.
struct Order {
  JobId job;
  std::string user;
  std::string workspace;
  std::string display_name;
  int priority = kDefaultPriority;

  /// With a batch script, its arguments alone.
  std::vector<std::string> command;
  Rare<BatchScript> batch;
  std::string image;
  /// Empty for the account's home, or the image's own.
  std::string directory;
  Umask umask;
  AccountIds ids;
  Environment environment;
  /// The submitter's, to be laid under that. It must reach no listing and no command line.
  Environment inherited;
  /// To be laid over it, and as secret.
  Environment secrets;
  /// If set, ranks get NODE_RANK and NNODES and, unless `environment` has them, MASTER_ADDR and this as
  /// MASTER_PORT.
  std::optional<int> master_port;

  /// For each rank. CPUs and memory that are 0 are left to the engine.
  Claim claim;
  std::optional<Bytes> shm_size;
  /// The engine's own names, the commonest first. Empty for any.
  std::vector<std::string> gpu_models;
  Labels selector;
  std::optional<Architecture> architecture;
  /// Whether it may use the engine's own nodes, and the managed group whose nodes it may use besides.
  bool may_own = true;
  std::string group;
  /// Weir stops it on time. The engine must do so too, give or take a minute, in case Weir is away.
  std::optional<Duration> time_limit;
  std::optional<Serving> serving;
};

/// Any wish but `Run` also means that an attempt which has not started never must.
enum class Wish : std::uint8_t {
  Run,
  Withdraw,  ///< One that has started goes on.
  Warn,      ///< Send it its signal.
  Await,     ///< It has been warned.
  Kill,
};

struct Entry {
  /// Its first rank. Those of the others follow.
  AttemptId attempt;
  int ranks = 1;
  std::string account;
  /// What a report has called it, once that is stored. From then on it is never submitted again.
  std::string engine_id;
  Wish wish = Wish::Run;
  Signal signal = Signal::Term;
  Duration grace{};
  /// Then only its first rank runs a command.
  bool is_batch = false;
  /// For all ranks together.
  Bytes log_limit;
  /// Set if it is to be submitted, unless that has happened. A replica always has one.
  std::optional<Order> order;
};

struct Round {
  /// In the order in which they were handed over, which is that of their ids.
  std::vector<Entry> entries;
  bool wants_survey = false;
  /// The instances of managed groups that are to go, and must get no more pods.
  std::vector<std::string> leaving_instances;
  /// All that exist. A volume that is not to be retained goes with its service.
  std::vector<std::string> services;
};

enum class Stage : std::uint8_t {
  Unsent,   ///< Submitting it failed, perhaps only in seeming, and may work later.
  Refused,  ///< The engine will never take it.
  Waiting,  ///< No rank has a node.
  Placed,   ///< Some have, and not all have started.
  Running,
  Ended,      ///< Its processes are gone, and its logs are stored.
  Withdrawn,  ///< As wished, it never started and never will.
};

/// Times are the cluster's, which may be wrong.
struct Report {
  AttemptId attempt;
  Stage stage = Stage::Unsent;
  std::string engine_id;
  /// Why it waits, is not running yet, is not ready, was refused or ended, in the engine's words.
  std::string message;
  /// The engine has looked for nodes, and found too few.
  bool lacks_room = false;
  std::optional<Time> expected_start;
  /// By rank. Empty for one that has none yet.
  std::vector<std::string> nodes;
  std::optional<Time> started_at;
  /// For a replica: whether it passes its health check.
  bool is_ready = false;

  /// Once it has ended: Completed, NonZeroExit, StartFailed, TimeLimit or OutOfMemory; Cancelled if anyone
  /// stopped it; Interrupted if the engine preempted or evicted it; NodeLost if nothing is known of its end.
  Cause cause = Cause::NodeLost;
  std::optional<int> exit_code;
  /// The first that did not complete.
  int failed_rank = 0;
  std::optional<Time> ended_at;
};

struct Node {
  std::string name;
  /// Its GPUs' model is in the engine's spelling, or empty. It has a group only if Weir manages that.
  Shape shape;
  /// By anyone's jobs.
  Claim used;
  /// Why it takes no jobs. Empty if it does.
  std::string trouble;
  bool is_down = false;
  std::string address;
  std::string instance_id;
};

/// What the engine has for the pool.
struct Survey {
  std::vector<Node> nodes;
  std::optional<Duration> max_time_limit;
  /// The Unix account that the commandPrefix gives.
  std::string account;
};

struct Reply {
  /// Set if the engine could not be asked. The rest then holds what was learnt before that.
  std::string error;
  /// What is wrong for only some entries, or only with the survey.
  std::string warning;
  /// An entry without one is as it was, for all that is known.
  std::vector<Report> reports;
  /// If it was wanted, or has changed.
  std::optional<Survey> survey;
  /// Of the leaving instances: those that are cordoned and were then seen to be empty, or never joined.
  std::vector<std::string> cleared_instances;
};

}  // namespace weir::engine
