#pragma once

#include "model/rows.hpp"

namespace weir::sim {

/// The auditor's own copy of what is stored, finished jobs and nodes that are gone too. A restore takes it
/// back to what it was at the backup.
struct Records {
  std::map<JobId, Job> jobs;
  std::map<NodeId, Node> nodes;
  /// By their tokens.
  ByName<NodeId> intents;
  /// As JSON.
  ByName<std::string> services;
  ByName<std::string> templates;
  /// Sealed, by their keys.
  ByName<std::string> secrets;
  std::vector<LedgerRow> ledger;
  std::map<NodeId, Money> ledger_by_node;
  ByName<Money> ledger_by_job;
  /// The books of each rented node, one for each price that it has had.
  std::map<NodeId, std::vector<Books>> prices;
  /// The newest attempt that a restore has left in doubt.
  AttemptId doubted_up_to;
};

}  // namespace weir::sim
