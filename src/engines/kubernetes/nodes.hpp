#pragma once

#include <atomic>

#include "engines/kubernetes/cluster.hpp"

namespace weir::engines::kubernetes {

struct Machine {
  /// Without its use.
  engine::Node node;
  /// Whether it matches the pool's nodeSelector, or is of a managed group.
  bool is_of_pool = false;

  bool operator==(const Machine& other) const;
};

Machine read_machine(Part node, const KubernetesSettings& settings);

/// Tells what nodes the pool has, and empties those that are to go.
class Nodes {
 public:
  explicit Nodes(Cluster& cluster);

  /// Fails only for an outage.
  Result<> run(const engine::Round& round, engine::Reply& reply);
  void note_outage();

 private:
  void note_change();
  engine::Survey survey() const;
  /// Whether nothing that matters runs on it, and nothing more will.
  Result<bool> clear(const std::string& instance);

  Cluster& cluster_;
  std::atomic<bool> has_changed_ = true;
  /// On the steady clock.
  std::atomic<Duration> next_survey_at_ = 0ms;
  Mirror<Machine> machines_;
  Mirror<Load> loads_;
};

}  // namespace weir::engines::kubernetes
