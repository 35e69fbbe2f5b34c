#pragma once

#include "control/state.hpp"
#include "sim/cloud.hpp"
#include "sim/records.hpp"
#include "sim/restore_auditor.hpp"

namespace weir::sim {

/// Compares the rented nodes that are stored with the instances that there really are, single ones and those
/// of managed groups: invariants 2, 5, 6, 8 and 10, as far as they speak of those.
class RentalAuditor {
 public:
  RentalAuditor(Stage& stage, Cloud& cloud, const Records& records, const RestoreAuditor& restores)
      : stage_(stage), cloud_(cloud), records_(records), restores_(restores) {}

  // These three are for what a commit holds, once the records have all of it.
  void check_launch(const Node& node, const NodeGroupSpec& group) const;
  void check_member(const Node& node, const Changes& changes) const;
  void check_final_bill(const Node& node) const;

  void acts(const Effects& effects) const;
  /// After every step.
  void check_instances() const;
  void check_at_rest(const control::State& state) const;

 private:
  std::int64_t nodes_in(const std::string& group) const;
  bool is_given_up(const Node& node) const;
  void check_bill(const Node& node, const Instance& instance) const;
  void check_reserve(const control::State& state, const NodeGroup& group) const;

  Stage& stage_;
  Cloud& cloud_;
  const Records& records_;
  const RestoreAuditor& restores_;
};

}  // namespace weir::sim
