#include "control/groups.hpp"

#include "control/lookup.hpp"
#include "control/managed_groups.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"

namespace weir::control {
namespace {

constexpr int kBootFailuresBeforePause = 3;

void record(State& state, const NodeGroup& group, std::string action, std::string message,
            std::string actor = {}) {
  state.record({.actor = std::move(actor),
                .action = std::move(action),
                .kind = std::string(NodeGroupSpec::kKind),
                .name = group.metadata.name,
                .message = std::move(message)});
}

Result<NodeGroup*> find_group(State& state, std::string_view name) {
  const NodeGroup* found = WEIR_TRY(find_named(state.configuration.groups, name));
  if (found->phase == Phase::Deleting)
    return fail(ErrorCode::Conflict, "the group {} is being deleted", name);
  return &state.configuration.groups.find(name)->second;
}

}  // namespace

void take_up(State& state, const NodeGroup& group) {
  LiveGroup& live = state.groups[group.metadata.name];
  live.has_offers = false;
  live.offer_calls = {};
  live.refusals.clear();
  live.resize_calls.failures = 0;
  if (group.spec.is_rented()) set_markets(state, group, {});
  for (const NodeId id : live.nodes) {
    reprice(state, state.nodes.at(id));
    state.touch(state.nodes.at(id));
  }
  state.wants_pass = true;
}

Phase phase_after_apply(const NodeGroup& group, bool is_new) {
  if (!group.spec.is_rented()) return Phase::Active;
  if (is_new || group.phase == Phase::Creating) return Phase::Creating;
  return group.phase == Phase::Suspended ? Phase::Suspended : Phase::Updating;
}

void set_phase(State& state, NodeGroup& group, Phase phase, std::string actor) {
  group.phase = phase;
  state.save(group);
  if (phase >= Phase::Suspended) record(state, group, to_text(phase), "", std::move(actor));
  for (const NodeId id : state.groups.at(group.metadata.name).nodes) state.to_review.insert(id);
  state.wants_pass = true;
}

void tend_groups(State& state, Alarm& alarm) {
  std::vector<std::string> emptied;
  for (auto& [name, group] : state.configuration.groups) {
    LiveGroup& live = state.groups.at(name);
    live.reconciled_at = state.now;
    if (!group.spec.is_rented()) continue;
    alarm.ring_at(group.boot_failures.paused_until);
    tend_markets(state, group, alarm);
    if (group.spec.is_managed()) tend_managed_group(state, group, alarm);
    if (group.phase == Phase::Deleting && live.nodes.empty() && !group.may_exist) emptied.push_back(name);
  }
  for (const std::string& name : emptied) {
    set_phase(state, state.configuration.groups.at(name), Phase::Deleted);
    state.deleted_groups.insert(state.configuration.groups.extract(name));
    state.groups.erase(name);
  }
}

void note_failure(const State& state, Calls& calls, const ProviderError& error) {
  calls.error = error.text();
  calls.next_at = state.now + backoff(++calls.failures, 1s, 1min);
}

void note_boot_failure(State& state, const Node& node, std::string_view reason) {
  avoid_zone(state, node);
  NodeGroup& failed = state.configuration.groups.at(node.group);
  BootFailures& failures = failed.boot_failures;
  failures.last = fmt::format("{}: {}", node.name, reason);
  if (!is_paused(state, failed) && ++failures.in_a_row >= kBootFailuresBeforePause) {
    const Duration pause = backoff(failures.in_a_row - kBootFailuresBeforePause + 1, 10min, 6h);
    failures.paused_until = state.now + pause;
    record(state, failed, "paused",
           fmt::format("for {}, since {} nodes in a row failed to boot", pause, failures.in_a_row));
  }
  state.save(failed);
}

void clear_boot_failures(State& state, const std::string& group) {
  NodeGroup& working = state.configuration.groups.at(group);
  if (working.boot_failures.in_a_row == 0) return;
  if (is_paused(state, working)) record(state, working, "resumed", "a node has booted");
  working.boot_failures = {};
  state.save(working);
}

bool is_paused(const State& state, const NodeGroup& group) {
  return group.boot_failures.paused_until > state.now;
}

Result<> suspend_group(State& state, std::string_view actor, std::string_view name) {
  NodeGroup& group = *WEIR_TRY(find_group(state, name));
  if (!group.spec.is_rented())
    return fail(ErrorCode::Invalid, "the group {} is static, and rents nothing; drain its nodes instead",
                name);
  if (group.phase != Phase::Suspended) set_phase(state, group, Phase::Suspended, std::string(actor));
  return {};
}

Result<> resume_group(State& state, std::string_view actor, std::string_view name) {
  NodeGroup& group = *WEIR_TRY(find_group(state, name));
  group.boot_failures = {};
  if (group.phase == Phase::Suspended) group.phase = Phase::Resuming;
  state.save(group);
  take_up(state, group);
  record(state, group, "resumed", "", std::string(actor));
  return {};
}

void set_stopped(State& state, std::string_view actor, bool stopped) {
  if (stopped != state.renting.stopped_by.empty()) return;
  state.renting.stopped_by = stopped ? actor : "";
  state.journal.changes.renting = state.renting;
  state.record({.actor = std::string(actor),
                .action = stopped ? "stopped" : "resumed",
                .kind = "Cloud",
                .name = "launches"});
  for (const auto& [token, id] : state.nodes_by_launch_token) state.to_review.insert(id);
  state.wants_pass = true;
}

void refresh_offers(State& state) {
  for (auto& [name, live] : state.groups) live.offer_calls.next_at = state.now;
  state.wants_pass = true;
}

}  // namespace weir::control
