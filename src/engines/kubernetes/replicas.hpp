#pragma once

#include <set>

#include "engines/kubernetes/follower.hpp"
#include "net/http_client.hpp"

namespace weir::engines::kubernetes {

/// Keeps the Deployments and volumes of services.
///
/// An entry is a slot of a Deployment, which has as many replicas as it has slots that are to run. A pod
/// belongs to the slot that its annotation names, and a slot that has lost its pod takes the next one that
/// has none.
class Replicas {
 public:
  explicit Replicas(Cluster& cluster);

  Watch& watch() { return mirror_.watch(); }
  /// Fails only for an outage.
  Result<> run(const engine::Round& round, const PodsByOwner& pods, engine::Reply& reply);
  void note_outage();

  /// Through the API server's proxy for pods. For any thread.
  Result<std::unique_ptr<net::Exchange>> forward(AttemptId replica, const net::ClientRequest& request,
                                                 std::function<void()> wake);

 private:
  struct Slot {
    Slot(Cluster& cluster, const engine::Entry& entry) : log(cluster, entry, 0) {}

    Follower log;
    bool has_started = false;
  };
  class Visit;

  Result<> sweep_claims(const engine::Round& round);

  Cluster& cluster_;
  std::map<AttemptId, Slot> slots_;
  /// The services that there were when the claims were last looked at.
  std::optional<std::set<std::string>> swept_for_;
  std::mutex mutex_;
  /// For each slot that is ready, its pod and port as the proxy takes them.
  std::map<AttemptId, std::string> routes_;
  Mirror<Deployment> mirror_;
};

}  // namespace weir::engines::kubernetes
