#pragma once

#include "providers/provider.hpp"
#include "sim/leader.hpp"

namespace weir::sim {

/// Where the server runs: a real SQLite store, the process that leads, and those that once did.
class Host {
 public:
  struct Backup {
    std::string path;
    /// By the clock of the server's machine.
    Time taken_at;
    std::map<AttemptId, std::int64_t> log_sizes;
  };

  Host(Stage& stage, std::string database, providers::Provider& provider, Engine& engine, Watchers watchers);

  /// Each does nothing if things are so already.
  void start();
  void crash();

  /// The leader stalls, and a standby takes over once its term has run out. The former leader wakes `later`
  /// than that, and lasts until it tries to commit, or for a minute. Agents may dial either.
  void fail_over(Duration later);

  Backup back_up();
  /// As `weir restore` does, once every server is stopped.
  void restore(const Backup& backup);

  /// Dropped if the server is down.
  void post(Leader::Command command);
  /// Runs a round now, instead of when it is due.
  void run_round();

  Result<std::shared_ptr<Link>> accept(const AgentProof& proof);

  /// Null while no server leads.
  const control::State* state() const { return leader_ ? &leader_->state() : nullptr; }
  std::int64_t stored_log_size(AttemptId attempt) const {
    return premises_.log_sizes.contains(attempt) ? premises_.log_sizes.at(attempt) : 0;
  }

 private:
  std::unique_ptr<store::Store> take_over() const;
  void bury(const Leader& leader);

  Stage& stage_;
  std::string database_;
  Leader::Premises premises_;
  int backups_ = 0;
  std::unique_ptr<Leader> leader_;
  /// By epoch.
  std::map<std::int64_t, std::unique_ptr<Leader>> former_;
};

}  // namespace weir::sim
