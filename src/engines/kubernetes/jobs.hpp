#pragma once

#include "engines/kubernetes/follower.hpp"

namespace weir::engines::kubernetes {

/// Keeps a Job for each entry that is no replica.
///
/// Three things keep a command from running twice. A Job is created suspended, and released only once its uid
/// is stored, so it is never created again after it may have run. Its pods are created with a gate, which
/// Weir opens only for the first of each rank, so those that the Job controller makes late, or after a
/// suspension, never start. And a finalizer keeps each pod until its end is stored, so the first can always
/// be told.
class Jobs {
 public:
  explicit Jobs(Cluster& cluster);

  Watch& watch() { return mirror_.watch(); }
  /// Fails only for an outage.
  Result<> run(const engine::Round& round, const PodsByOwner& pods, engine::Reply& reply);
  void note_outage();

 private:
  /// What is kept of an attempt between rounds. It only saves requests.
  struct Memory {
    std::map<int, Follower> logs;
    /// The word of an event or of Kueue's, what it is about, and when to ask again.
    std::string reason;
    std::string subject;
    int times_asked = 0;
    Duration next_ask_at{};
  };
  class Visit;

  Result<engine::Report> submit(const engine::Entry& entry);
  Result<> sweep(const engine::Round& round, const std::map<std::string, BatchJob>& jobs,
                 const PodsByOwner& pods, engine::Reply& reply);

  Cluster& cluster_;
  std::map<AttemptId, Memory> memories_;
  Mirror<BatchJob> mirror_;
};

}  // namespace weir::engines::kubernetes
