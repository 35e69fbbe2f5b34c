#pragma once

#include <deque>

#include "model/effects.hpp"
#include "sim/engine.hpp"

namespace weir::sim {

/// Managed node groups whose instances join the engine, behind an adapter that acts as the one for EKS does.
/// A group takes a new size in its own time, runs out of capacity, lists new instances late, and replaces by
/// itself those that it loses.
class ManagedGroups {
 public:
  struct Member {
    Instance instance;
    std::string group;
    Time visible_at;
    /// From being chosen when the size is lowered.
    bool is_protected = false;
  };

  ManagedGroups(Stage& stage, Engine& engine) : stage_(stage), engine_(engine) {}

  Duration boots_in = 1min;
  /// For how long a hidden instance is hidden.
  Duration hides_for = 1min;

  /// For a call that has arrived. Failing it is up to the caller.
  ManagedGroup resize(const effect::ResizeGroup& wanted);

  /// Takes an instance away without notice.
  void reclaim(Member& member);
  /// While it is set, no group gets a new instance.
  void set_sold_out(bool sold_out);

  /// Null if there never was one.
  const Member* find(std::string_view instance_id) const;
  /// Those that still cost money.
  std::vector<Member*> billed();
  /// The least that the group has been set to at any time from `since` on.
  int least_size(const std::string& group, Time since) const;

 private:
  struct Group {
    std::string name;
    Shape shape;
    int size = 0;
    bool is_updating = false;
    /// Each size that it had before, and until when.
    std::vector<std::pair<int, Time>> past_sizes;
  };

  ManagedGroup create(const effect::ResizeGroup& wanted);
  std::vector<Member*> running_in(const Group& group);
  bool is_listed(const Member& member) const;
  void terminate_named(Group& group, const std::vector<std::string>& ids);
  bool update(Group& group, int size);
  void set_size(Group& group, int size);
  void converge_soon(Group& group);
  void launch(const Group& group);
  void terminate(Member& member);

  Stage& stage_;
  Engine& engine_;
  ByName<Group> groups_;
  std::deque<Member> members_;
  bool is_sold_out_ = false;
};

}  // namespace weir::sim
