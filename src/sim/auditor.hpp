#pragma once

#include "sim/host.hpp"
#include "sim/luggage_auditor.hpp"
#include "sim/rental_auditor.hpp"
#include "sim/restore_auditor.hpp"

namespace weir::sim {

/// Checks the invariants of docs/architecture.md. It keeps its own copy of all that was stored, and compares
/// that, the controller's state and what really happened, by the plainest means there are.
class Auditor {
 public:
  Auditor(Stage& stage, Cloud& cloud, const Host& host)
      : stage_(stage), host_(host), rentals_(stage, cloud, records_, restores_) {}

  void stored(const Changes& changes);
  void loaded(const Snapshot& snapshot);
  void acts(const Effects& effects);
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
  void keep_nodes(const Changes& changes);
  void check_history(const Job& job);
  void check_attempt(const Job& job, const Attempt& attempt);
  void check_result(const Job& job);

  void check_commit(const control::State& state);
  void check_stored(const control::State& state);
  void check_capacity(const control::State& state);
  void check_budgets(const control::State& state);
  void check_limits(const control::State& state);
  void check_services(const control::State& state);
  void check_waiting(const control::State& state);
  void check_open_books(const control::State& state);

  Stage& stage_;
  const Host& host_;

  Records records_;
  RestoreAuditor restores_{stage_};
  RentalAuditor rentals_;
  LuggageAuditor luggage_{stage_, records_};
  AttemptId newest_attempt_;
  NodeId newest_node_;
  /// The pass, and the server that made it, whose reasons were last checked.
  std::pair<std::int64_t, std::int64_t> last_pass_;
};

}  // namespace weir::sim
