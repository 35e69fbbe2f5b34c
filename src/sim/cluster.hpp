#pragma once

#include <set>

#include "model/engine.hpp"

namespace weir::sim {

/// The nodes of the simulated engine: its own, of eight GPUs each, and those that managed groups add.
class Cluster {
 public:
  Cluster() { set_own_nodes(2); }

  /// Only before anything runs.
  void set_own_nodes(int count);

  /// A managed group's node is named after its instance, and is not the same text.
  static std::string name_of(std::string_view instance_id);
  void join(const std::string& instance_id, Shape shape);
  void mark_down(const std::string& instance_id);
  /// It must be empty.
  void remove(const std::string& instance_id);

  /// Cordons the instance's node, and says whether it is empty or has not joined.
  bool clear(const std::string& instance_id);
  bool was_cleared(const std::string& instance_id) const { return cleared_.contains(instance_id); }

  /// Takes a node for each rank, or none at all.
  std::vector<std::string> take(const engine::Order& order, int ranks);
  void give_back(const std::string& node, const Claim& claim) { nodes_.at(node).used -= claim; }

  /// Whether a node has come, gone or changed since the last `survey`.
  bool has_changed() const { return has_changed_; }
  std::vector<engine::Node> survey();

 private:
  ByName<engine::Node> nodes_;
  std::set<std::string> cleared_;
  bool has_changed_ = false;
};

}  // namespace weir::sim
