#pragma once

// The bodies of the native API that are not resources.

#include "model/cost_report.hpp"
#include "model/resource.hpp"

namespace weir {

constexpr auto names(ErrorCode /*tag*/) {
  return words("invalid", "unauthenticated", "forbidden", "notFound", "conflict", "tooLarge", "unavailable",
               "internal");
}

struct ErrorDetail {
  ErrorCode code = ErrorCode::Internal;
  std::string message;
  std::string field;

  static void describe(auto& field) {
    field("code", &ErrorDetail::code, "The kind of failure.", Use::Required);
    field("message", &ErrorDetail::message,
          "The cause and the way out. For a bad body it starts with file and line.", Use::Required);
    field("field", &ErrorDetail::field, "The field at fault, such as spec.priority.");
  }
};

struct ErrorBody {
  ErrorDetail error;

  static void describe(auto& field) { field("error", &ErrorBody::error, "", Use::Required); }
};

struct ManifestFile {
  std::string name;
  std::string text;

  static void describe(auto& field) {
    field("name", &ManifestFile::name, "What errors call this file.", Use::Required);
    field("text", &ManifestFile::text, "YAML or JSON, with any number of resources.", Use::Required);
  }
};

struct ApplyRequest {
  std::vector<ManifestFile> files;
  bool dry_run = false;

  static void describe(auto& field) {
    field("files", &ApplyRequest::files, "Applied together, all or nothing.", Use::Required);
    field("dryRun", &ApplyRequest::dry_run, "Check and report, but change nothing.");
  }
};

enum class ApplyAction : std::uint8_t { Created, Updated, Unchanged };
constexpr auto names(ApplyAction /*tag*/) {
  return words("created", "updated", "unchanged");
}

/// What a rented group costs an hour with `maxNodes` nodes of its dearest offer.
struct WorstCase {
  static constexpr bool kPrintsEmptyFields = true;

  std::optional<Cost> cost_per_hour;
  std::optional<Cost> cost_per_hour_before;
  std::string note;

  static void describe(auto& field) {
    field("costPerHour", &WorstCase::cost_per_hour, "Null if no price is known yet.");
    field("costPerHourBefore", &WorstCase::cost_per_hour_before, "The same for the group as it is now.");
    field("note", &WorstCase::note, "How it comes about, and which prices are not known.");
  }
};

struct Applied {
  std::string kind;
  std::string name;
  ApplyAction action = ApplyAction::Unchanged;
  std::string before;
  std::string after;
  std::optional<WorstCase> worst_case;

  static void describe(auto& field) {
    field("kind", &Applied::kind, "The resource's kind.");
    field("name", &Applied::name, "Its name. A dry run leaves it out for a new job.");
    field("action", &Applied::action, "What happened, or would.");
    field("before", &Applied::before, "In a dry run, what it is now, as YAML.");
    field("after", &Applied::after, "In a dry run, what it would be, as YAML.");
    field("worstCase", &Applied::worst_case, "In a dry run, for a rented group that would change.");
  }
};

/// The headers of a reply with part of a log.
inline constexpr std::string_view kAttemptHeader = "Weir-Attempt";
inline constexpr std::string_view kLogStateHeader = "Weir-Log-State";

/// What follows the part of a log that a reply has.
enum class LogState : std::uint8_t {
  More,        ///< More of it is stored already.
  Open,        ///< Nothing yet.
  Superseded,  ///< Nothing ever, but the job has or will have a later attempt.
  Complete,    ///< Nothing ever, and the job has finished.
};
constexpr auto names(LogState /*tag*/) {
  return words("more", "open", "superseded", "complete");
}

/// What `PATCH /jobs/ID` changes. What is left out stays.
struct JobUpdate {
  std::optional<int> priority;
  std::optional<std::string> display_name;
  std::optional<std::string> pool;
  std::optional<Timeout> burst_after;
  std::optional<Money> max_cost;

  static void describe(auto& field) {
    field("priority", &JobUpdate::priority, "From 1 to 300.");
    field("displayName", &JobUpdate::display_name, "A name for people.");
    field("pool", &JobUpdate::pool, "Only while the job, or all that is left of an array, waits.");
    field("burstAfter", &JobUpdate::burst_after, "How long it waits before it may use rented nodes.");
    field("maxCost", &JobUpdate::max_cost, "Only while the job, or all that is left of an array, waits.");
  }
};

struct ExtendRequest {
  Duration by{};

  static void describe(auto& field) {
    field("by", &ExtendRequest::by, "What to add to its time limit.", Use::Required);
  }
};

struct HoldRequest {
  std::string reason;

  static void describe(auto& field) { field("reason", &HoldRequest::reason, "Why, for others."); }
};

struct DrainRequest {
  std::string reason;

  static void describe(auto& field) { field("reason", &DrainRequest::reason, "Why, for other operators."); }
};

struct Deleted {
  std::string kind;
  std::string name;
  bool pending = false;

  static void describe(auto& field) {
    field("kind", &Deleted::kind, "The resource's kind.");
    field("name", &Deleted::name, "Its name.");
    field("pending", &Deleted::pending, "True for a rented group that stays until its nodes are gone.");
  }
};

struct RentingStatus {
  static constexpr bool kPrintsEmptyFields = true;

  bool stopped = false;
  std::string stopped_by;
  int rented_nodes = 0;

  static void describe(auto& field) {
    field("stopped", &RentingStatus::stopped, "Whether all launches are halted.");
    field("stoppedBy", &RentingStatus::stopped_by, "Who halted them.");
    field("rentedNodes", &RentingStatus::rented_nodes, "Those that exist, and so cost money.");
  }
};

struct ServerInfo {
  std::string version;

  static void describe(auto& field) { field("version", &ServerInfo::version, "The server's release."); }
};

struct Overview {
  static constexpr bool kPrintsEmptyFields = true;

  std::string version;
  std::string installation;
  std::int64_t epoch = 0;
  std::string url;
  std::string user;
  std::vector<std::string> attention;
  int nodes = 0;
  int nodes_ready = 0;
  int gpus = 0;
  GpuAmount gpus_in_use;
  int simulated_gpus = 0;
  int jobs_queued = 0;
  int jobs_running = 0;
  std::vector<CostTotal> cost_per_hour;

  static void describe(auto& field) {
    field("version", &Overview::version, "The server's release.");
    field("installation", &Overview::installation, "The id that tags this installation's instances.");
    field("epoch", &Overview::epoch, "Rises each time a server takes over the store.");
    field("url", &Overview::url, "How agents and clients on other machines reach the server.");
    field("user", &Overview::user, "Who is asking.");
    field("attention", &Overview::attention, "What an operator should look at.");
    field("nodes", &Overview::nodes, "In every state but gone.");
    field("nodesReady", &Overview::nodes_ready, "Those that can take jobs.");
    field("gpus", &Overview::gpus, "On nodes that have joined and are not terminating.");
    field("gpusInUse", &Overview::gpus_in_use, "Held by jobs.");
    field("simulatedGpus", &Overview::simulated_gpus, "How many of the GPUs are simulated.");
    field("jobsQueued", &Overview::jobs_queued, "In all pools.");
    field("jobsRunning", &Overview::jobs_running, "Starting, running or stopping, in all pools.");
    field("costPerHour", &Overview::cost_per_hour, "What the present nodes cost.");
  }
};

}  // namespace weir
