#pragma once

#include "engines/kubernetes/cluster.hpp"
#include "engines/kubernetes/transcript.hpp"

namespace weir::engines::kubernetes {

/// Copies one rank's output to its log. It keeps a request open for that, since a kubelet discards the log of
/// a deleted pod as soon as its containers have ended. It waits for nothing, and rings when it has more to
/// do.
class Follower {
 public:
  Follower(Cluster& cluster, const engine::Entry& entry, int rank);

  /// `pod` is null while a replica has none.
  Result<> follow(const Pod* pod);
  /// For when no more will be printed. True once the log is whole, or the kubelet has had its time.
  Result<bool> finish(const Pod* pod);
  /// Before the pod is deleted: gives a request that has only just been sent a moment to reach the kubelet.
  void settle();
  /// After an outage, which is not the kubelet's fault and may have left the connection dead.
  void start_over();

 private:
  Result<> collect(const Pod* pod);
  void receive();
  Result<> store();
  void open(const Pod& pod);

  Cluster& cluster_;
  const AttemptId rank_;
  const LogLimit limit_;
  const bool is_replica_;
  std::optional<Transcript> transcript_;
  std::string pod_uid_;
  /// A change means a new container.
  std::pair<std::int64_t, bool> run_;

  std::unique_ptr<Transfer> transfer_;
  Duration opened_at_{};
  /// Whether the transfer began after the container's end, so that it has all the rest.
  bool is_last_ = false;
  std::string refusal_;
  std::string trouble_;
  int idle_tries_ = 0;
  Duration next_try_at_{};
  /// Set by `finish`, and put off by every piece that comes.
  std::optional<Duration> give_up_at_;
  bool has_all_ = false;
  bool is_finished_ = false;
};

}  // namespace weir::engines::kubernetes
