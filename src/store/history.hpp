#pragma once

#include "model/cost_report.hpp"
#include "model/rows.hpp"

namespace weir::store {

/// The workspaces whose rows a query may see. Nothing means all rows, also those of no workspace.
using Scope = std::optional<std::vector<std::string>>;

struct JobQuery {
  /// Both bounds are included.
  JobId first;
  JobId last;
  Scope scope;
  std::int64_t limit = 0;
};

struct EventQuery {
  std::int64_t after = 0;
  /// If given, only events about something with this name.
  std::optional<std::string> name;
  Scope scope;
  std::int64_t limit = 0;
  /// Whether a limit keeps the newest events rather than the oldest.
  bool newest = false;
  std::optional<std::string> actor;
  std::optional<std::string> action;
  /// These two match in any case of ASCII letters. The text may be anywhere in the name or the message.
  std::optional<std::string> kind;
  std::optional<std::string> text;
  std::optional<Time> since;
  std::optional<Time> until;
};

struct NumberedEvent {
  std::int64_t number;
  Event event;
};

struct LedgerQuery {
  Period period;
  CostGrouping by = CostGrouping::Workspace;
  Scope scope;
  std::int64_t mark = 0;
};

/// Reads what has left the owning thread's memory. Thread-safe, and it never holds up a commit. Results are
/// in order of id.
class History {
 public:
  virtual ~History() = default;

  virtual Result<std::vector<Job>> finished_jobs(const JobQuery& query) = 0;
  /// The newest `limit` of them.
  virtual Result<std::vector<Job>> finished_leases(const std::string& workspace, std::int64_t limit) = 0;
  /// Those whose logs and outputs have not been removed. They come in no order.
  virtual Result<std::vector<SubmissionId>> submissions_with_files(Time finished_before,
                                                                   std::int64_t limit) = 0;
  virtual Result<std::vector<Node>> gone_nodes(const std::optional<std::string>& name) = 0;
  virtual Result<std::vector<NumberedEvent>> events(const EventQuery& query) = 0;
  /// Sums that keep apart what `summarise` does. The period of each spans its rows.
  virtual Result<std::vector<LedgerRow>> ledger_sums(const LedgerQuery& query) = 0;
};

}  // namespace weir::store
