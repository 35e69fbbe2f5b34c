#pragma once

#include "sim/cloud.hpp"
#include "sim/host.hpp"
#include "sim/restore_auditor.hpp"

namespace weir::sim {

/// Checks the invariants of docs/architecture.md. It keeps its own copy of all that was stored, and compares
/// that, the controller's state and what really happened, by the plainest means there are.
class Auditor {
 public:
  Auditor(Stage& stage, Cloud& cloud, const Host& host) : stage_(stage), cloud_(cloud), host_(host) {}

  void stored(const Changes& changes);
  void loaded(const Snapshot& snapshot);
  void acts(const Effects& effects) { restores_.acts(effects); }
  /// The store is about to be replaced by a backup, which had these.
  void rewind(const Records& backup);
  void acknowledged_submission(SubmissionId id);
  void acknowledged_cancellation(JobId id);

  /// After every step.
  void check();
  /// Once nothing has arrived or failed for long enough that all should be over.
  void check_at_rest();

  /// As last stored, finished and gone ones too.
  const std::map<JobId, Job>& jobs() const { return records_.jobs; }
  const std::map<NodeId, Node>& nodes() const { return records_.nodes; }
  const std::vector<LedgerRow>& ledger() const { return records_.ledger; }
  const Records& records() const { return records_; }

 private:
  void check_history(const Job& job);
  void check_attempt(const Job& job, const Attempt& attempt);
  void check_result(const Job& job);
  void check_launch(const Node& node);
  bool is_given_up(const Node& node) const;
  void check_final_bill(const Node& node);

  void check_commit(const control::State& state);
  void check_stored(const control::State& state);
  void check_capacity(const control::State& state);
  void check_budgets(const control::State& state);
  void check_limits(const control::State& state);
  void check_services(const control::State& state);
  void check_waiting(const control::State& state);
  void check_open_books(const control::State& state);
  void check_instances();

  Stage& stage_;
  Cloud& cloud_;
  const Host& host_;

  Records records_;
  RestoreAuditor restores_{stage_};
  AttemptId newest_attempt_;
  NodeId newest_node_;
  /// The pass, and the server that made it, whose reasons were last checked.
  std::pair<std::int64_t, std::int64_t> last_pass_;
};

}  // namespace weir::sim
