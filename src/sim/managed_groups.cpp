#include "sim/managed_groups.hpp"

#include "model/offer.hpp"

namespace weir::sim {
namespace {

constexpr Duration kTerminatedLingers = 20s;

}  // namespace

ManagedGroup ManagedGroups::resize(const effect::ResizeGroup& wanted) {
  const auto found = groups_.find(wanted.group);
  if (found == groups_.end()) return create(wanted);
  Group& group = found->second;
  terminate_named(group, wanted.to_terminate);

  ManagedGroup shown{.exists = true};
  for (const Member& member : members_) {
    if (member.group == group.name && is_listed(member)) shown.members.push_back(member.instance);
  }
  const auto running =
      static_cast<int>(std::ranges::count(shown.members, InstanceState::Running, &Instance::state));
  shown.is_sized = update(group, std::max(wanted.size, running));
  if (is_sold_out_ && running < group.size) shown.issues = "there is no capacity";
  return shown;
}

ManagedGroup ManagedGroups::create(const effect::ResizeGroup& wanted) {
  if (wanted.size == 0) return {.is_sized = true};
  Group& group = groups_[wanted.group] = {
      .name = wanted.group, .shape = declared_offers(wanted.spec).front().shape_in(wanted.group)};
  set_size(group, wanted.size);
  return {.exists = true, .is_sized = true};
}

std::vector<ManagedGroups::Member*> ManagedGroups::running_in(const Group& group) {
  std::vector<Member*> running;
  for (Member& member : members_) {
    if (member.group == group.name && member.instance.state == InstanceState::Running)
      running.push_back(&member);
  }
  return running;
}

bool ManagedGroups::is_listed(const Member& member) const {
  const Instance& instance = member.instance;
  if (stage_.sabotage == Sabotage::MemberUnlistedEarly && instance.state != InstanceState::Running)
    return false;
  return member.visible_at <= stage_.now() &&
         (!instance.terminated_at || stage_.now() < *instance.terminated_at + kTerminatedLingers);
}

void ManagedGroups::terminate_named(Group& group, const std::vector<std::string>& ids) {
  for (Member* member : running_in(group)) {
    const std::string& id = member->instance.id;
    if (std::ranges::count(ids, id) == 0) continue;
    stage_.expect(engine_.cluster.was_cleared(id), "managed groups",
                  "{} is terminated, and was never seen cordoned and empty", id);
    stage_.note("memberTerminated", id);
    terminate(*member);
    set_size(group, std::max(group.size - 1, 0));
  }
}

/// Says whether it has the size already.
bool ManagedGroups::update(Group& group, int size) {
  if (size == group.size) return true;
  if (std::exchange(group.is_updating, true)) return false;
  for (Member* member : running_in(group)) member->is_protected |= size < group.size && is_listed(*member);
  stage_.timeline.after(stage_.dice.between(100ms, 5s), [this, &group, size] {
    group.is_updating = false;
    set_size(group, size);
  });
  return false;
}

void ManagedGroups::set_size(Group& group, int size) {
  group.past_sizes.emplace_back(std::exchange(group.size, size), stage_.now());
  converge_soon(group);
}

void ManagedGroups::converge_soon(Group& group) {
  stage_.timeline.after(stage_.dice.between(100ms, 10s), [this, &group] {
    const std::vector<Member*> running = running_in(group);
    std::int64_t excess = std::ssize(running) - group.size;
    for (Member* member : running) {
      if (excess <= 0 || member->is_protected) continue;
      terminate(*member);
      --excess;
    }
    for (; excess < 0 && !is_sold_out_; ++excess) launch(group);
  });
}

void ManagedGroups::launch(const Group& group) {
  const bool is_hidden = stage_.dice.percent(stage_.faults.hidden_instance);
  const Member& member = members_.emplace_back(
      Member{.instance = {.id = fmt::format("m-{}", members_.size() + 1), .launched_at = stage_.now()},
             .group = group.name,
             .visible_at = stage_.now() + (is_hidden ? hides_for : 0ms)});
  if (is_hidden) stage_.note("memberHidden", member.instance.id);
  if (stage_.dice.percent(stage_.faults.broken_image)) return;
  stage_.timeline.after(boots_in, [this, &member, &group] {
    if (member.instance.state == InstanceState::Running) engine_.add_node(member.instance.id, group.shape);
  });
}

void ManagedGroups::terminate(Member& member) {
  member.instance.state = InstanceState::Terminating;
  engine_.lose_node(member.instance.id);
  stage_.timeline.after(stage_.dice.between(1s, 20s), [this, &member] {
    member.instance.state = InstanceState::Terminated;
    member.instance.terminated_at = stage_.now();
  });
}

void ManagedGroups::reclaim(Member& member) {
  if (member.instance.state != InstanceState::Running) return;
  stage_.note("memberReclaimed", member.instance.id);
  member.instance.was_reclaimed = stage_.dice.percent(50);
  terminate(member);
  converge_soon(groups_.at(member.group));
}

void ManagedGroups::set_sold_out(bool sold_out) {
  is_sold_out_ = sold_out;
  for (auto& [name, group] : groups_) converge_soon(group);
}

const ManagedGroups::Member* ManagedGroups::find(std::string_view instance_id) const {
  const auto found = std::ranges::find(
      members_, instance_id, [](const Member& member) -> std::string_view { return member.instance.id; });
  return found == members_.end() ? nullptr : &*found;
}

std::vector<ManagedGroups::Member*> ManagedGroups::billed() {
  std::vector<Member*> billed;
  for (Member& member : members_) {
    if (member.instance.state != InstanceState::Terminated) billed.push_back(&member);
  }
  return billed;
}

int ManagedGroups::least_size(const std::string& group, Time since) const {
  const auto found = groups_.find(group);
  if (found == groups_.end()) return 0;
  int least = found->second.size;
  for (const auto& [size, until] : found->second.past_sizes) {
    if (until >= since) least = std::min(least, size);
  }
  return least;
}

}  // namespace weir::sim
