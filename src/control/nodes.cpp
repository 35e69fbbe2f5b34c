#include "control/nodes.hpp"

#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/consolidation.hpp"
#include "control/instances.hpp"
#include "control/lifecycle.hpp"
#include "control/lookup.hpp"
#include "control/markets.hpp"
#include "control/retirement.hpp"
#include "model/gpu_models.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// A node that has only just gone quiet, or come back with strays to kill, is no reason to rent another.
constexpr Duration kBriefAbsence = 15s;
/// How many times `lostAfter` a node gets if most of its group fell silent with it.
constexpr int kPatienceInOutage = 12;

bool is_joined(const Node& node) {
  return node.registration && !node.lost && !node.released_because;
}

void set_membership(std::set<NodeId>& set, NodeId node, bool member) {
  if (member) {
    set.insert(node);
  } else {
    set.erase(node);
  }
}

bool is_wanted(const LiveNode& node) {
  const Node& stored = node.stored;
  return !stored.released_because && !stored.lost && !stored.spec.drained && !node.retiring &&
         !stored.rental.is_trial;
}

bool is_coming(const State& state, const LiveNode& node, Alarm& alarm) {
  if (!is_wanted(node) || is_accepting(state, node)) return false;
  if (!node.stored.ready_at || pending_stage(node.stored)) return true;
  if (node.is_in_touch() && node.strays.empty()) return false;
  return (node.stored.is_rented() && !node.connection) || !alarm.due(node.link_changed_at + kBriefAbsence);
}

/// Brings the node's place in every index up to date.
void index_node(State& state, LiveNode& node, Alarm& alarm) {
  const Node& stored = node.stored;
  LiveGroup& group = state.groups.at(stored.group);
  const bool released = stored.released_because.has_value();
  const bool idle = stored.is_rented() && stored.idle_since && !released;
  set_membership(group.released, stored.id, released);
  set_membership(group.coming, stored.id, is_coming(state, node, alarm));
  set_membership(group.joined, stored.id, is_joined(stored));
  set_membership(group.silent, stored.id, is_joined(stored) && !node.connection);
  set_membership(group.idle, stored.id, idle);
  set_membership(group.expired, stored.id, idle && alarm.due(idle_deadline(state, node)));
  set_membership(group.sparse, stored.id, stored.is_rented() && watch_sparseness(state, node, alarm));
  if (released) group.surplus.erase(stored.id);

  if (stored.ready_at && !stored.is_managed() && (!released || !node.attempts.empty())) {
    show_to_scheduler(state, node);
  } else {
    state.scheduler.erase_node(stored.id);
  }
}

/// Whether it has come back without a GPU that one of its jobs holds, so that its numbers cannot be trusted.
bool has_lost_held_gpu(const State& state, const LiveNode& node) {
  const std::vector<Device>& gpus = node.stored.registration.value().inventory.gpus;
  const auto is_lost = [&](int index) { return std::ranges::count(gpus, index, &Device::index) == 0; };
  return std::ranges::any_of(node.attempts, [&](const auto& each) {
    return std::ranges::any_of(state.jobs.at(each.second).rank(each.first).gpus, is_lost);
  });
}

void lose(State& state, LiveNode& node) {
  const std::string reason = fmt::format(
      "silent for {}", std::chrono::floor<std::chrono::seconds>(state.now - node.link_changed_at) + 0ms);
  if (node.stored.is_rented()) {
    release(state, node, reason);
    return;
  }
  end_ranks_on(
      state, node,
      {.cause = Cause::NodeLost,
       .at = state.now,
       .message = fmt::format("node {} was {}; whatever is left of the job is killed when it returns",
                              node.stored.name, reason)});
  node.stored.lost = true;
  reprice(state, node);
  state.save(node);
  state.record(node, "lost", reason);
}

void watch_silence(State& state, LiveNode& node, Alarm& alarm) {
  const auto lost_after = state.group_spec(node).lost_after.length;
  if (!is_joined(node.stored) || !node.stored.ready_at || node.connection || !lost_after) return;
  if (!alarm.due(node.link_changed_at + *lost_after)) return;

  const LiveGroup& group = state.groups.at(node.stored.group);
  if (!node.silent_with_group && group.silent.size() > 2 && group.silent.size() * 2 > group.joined.size()) {
    node.silent_with_group = true;
    state.record(node, "silent",
                 fmt::format("so is most of its group, and the fault may not be theirs; waiting {}",
                             *lost_after * kPatienceInOutage));
  }
  if (!node.silent_with_group || alarm.due(node.link_changed_at + *lost_after * kPatienceInOutage))
    lose(state, node);
}

/// Nothing but the end of its node can end a process that survives SIGKILL.
void release_if_stuck(State& state, LiveNode& node, Alarm& alarm) {
  const auto is_stuck = [&](const auto& attempt) {
    const Job& job = state.jobs.at(attempt.second);
    return alarm.due(stuck_from(state, job, job.rank(attempt.first)));
  };
  if (!node.attempts.empty() && std::ranges::all_of(node.attempts, is_stuck)) {
    release(state, node, "it runs only processes that cannot be killed");
  }
}

const InstanceType* matching_type(const NodeGroupSpec& group, const Shape& shape) {
  const InstanceType* best = nullptr;
  const auto distance = [&](const InstanceType& type) { return std::abs((type.cpus - shape.cpus).units()); };
  for (const InstanceType& type : group.instance_types) {
    if (type.gpus.count != shape.gpus.count) continue;
    if (shape.gpus.count > 0 && !gpu_model_matches(type.gpus.model, shape.gpus.model)) continue;
    if (best == nullptr || distance(type) < distance(*best)) best = &type;
  }
  return best;
}

}  // namespace

LiveNode& admit(State& state, Node node) {
  const NodeId id = node.id;
  state.nodes_by_name.emplace(node.name, id);
  if (node.registration) state.nodes_by_credential.emplace(node.registration->credential_hash, id);
  if (node.launch) state.nodes_by_launch_token.emplace(node.launch->token, id);
  if (node.instance) state.nodes_by_instance.emplace(node.instance->id, id);
  state.groups.at(node.group).nodes.insert(id);
  LiveNode& live = state.nodes[id] = {.stored = std::move(node), .link_changed_at = state.now};
  state.touch(live);
  return live;
}

void review_nodes(State& state) {
  while (!state.to_review.empty()) {
    LiveNode& node = state.nodes.at(state.to_review.extract(state.to_review.begin()).value());
    Alarm alarm(state.now);
    if (state.is_frozen()) {
      index_node(state, node, alarm);
      continue;
    }
    watch_silence(state, node, alarm);
    if (node.stored.is_rented()) {
      release_if_stuck(state, node, alarm);
      tend_retirement(state, node, alarm);
      tend_sponsor(state, node);
      tend_instance(state, node, alarm);
    }
    close_past_days(state, node, alarm);
    index_node(state, node, alarm);
    state.node_timers.set(node.stored.id, alarm.next());
    state.wants_pass = true;
  }
}

std::vector<int> device_indexes(const Node& node) {
  if (!node.registration) return {};
  const std::vector<Device>& gpus = node.registration->inventory.gpus;
  std::vector<int> devices;
  devices.reserve(gpus.size());
  for (const Device& gpu : gpus) {
    if (node.why_withheld(gpu).empty()) devices.push_back(gpu.index);
  }
  std::ranges::sort(devices);
  if (node.launch) devices.resize(std::min<std::size_t>(devices.size(), node.launch->type().gpus.count));
  return devices;
}

bool lacks_interface(const State& state, const LiveNode& node) {
  const std::string& interface = state.group_spec(node).interface;
  const auto& registration = node.stored.registration;
  return !interface.empty() && registration && !registration->inventory.addresses.contains(interface);
}

std::string address_of(const State& state, const LiveNode& node) {
  const auto& addresses = node.stored.registration.value().inventory.addresses;
  const auto found = addresses.find(state.group_spec(node).interface);
  return found == addresses.end() ? node.stored.private_ip : found->second;
}

void show_to_scheduler(State& state, const LiveNode& node) {
  const Node& stored = node.stored;
  schedule::NodeFacts facts{.group = stored.group,
                            .rented = stored.is_rented(),
                            .shape = state.shape_of(node),
                            .devices = device_indexes(stored),
                            .accepting = is_accepting(state, node)};
  facts.handicap = {.gpus = facts.shape.gpus.count - static_cast<int>(facts.devices.size()),
                    .is_apart = lacks_interface(state, node)};
  if (stored.registration) facts.links = schedule::links_of(stored.registration->inventory.gpus);
  state.scheduler.put_node(stored.id, facts);
}

bool is_whole(const Node& node) {
  if (!node.registration || !node.launch) return node.registration.has_value();
  // One that boots with a faulty GPU has failed to boot, or Weir would rent one such after another.
  const std::size_t gpus =
      node.ready_at ? node.registration->inventory.gpus.size() : device_indexes(node).size();
  return std::cmp_greater_equal(gpus, node.launch->type().gpus.count);
}

bool is_accepting(const State& state, const LiveNode& node) {
  return node.connection && node.strays.empty() && is_whole(node.stored) && !pending_stage(node.stored) &&
         is_wanted(node) && !has_lost_held_gpu(state, node);
}

std::optional<Time> idle_deadline(const State& state, const LiveNode& node) {
  const auto& after = state.group_spec(node).scale_down_after;
  return after && node.stored.idle_since ? after->from(*node.stored.idle_since) : std::nullopt;
}

void hang_up(State& state, LiveNode& node, message::Refused why) {
  if (!node.connection) return;
  state.tell(effect::Refuse{.connection = *node.connection, .message = std::move(why)});
  state.nodes_by_connection.erase(*node.connection);
  node.connection.reset();
  node.link_changed_at = state.now;
  state.touch(node);
}

void release(State& state, LiveNode& node, std::string reason, std::string actor) {
  if (node.stored.released_because) return;
  // What a shutdown does to its jobs must not be taken for their own failure.
  hang_up(state, node, {.reason = "this node is being terminated", .retry = true});
  state.record(node, "terminating", reason, std::move(actor));
  node.stored.released_because = std::move(reason);
  if (node.stored.instance) node.calls = {};
  state.save(node);
}

void bury(State& state, LiveNode& node, Time at, std::string reason, std::string actor) {
  Node& stored = node.stored;
  hang_up(state, node, {.reason = "this node has been removed: " + reason});
  for (const auto& [id, job] : node.attempts) {
    const Job& running = state.jobs.at(job);
    at = std::max(at, running.rank(id).started_at.value_or(running.attempts.back().assigned_at));
  }
  if (stored.books) at = std::max(at, stored.books->charged_until);
  if (!stored.released_because) stored.released_because = reason;
  end_ranks_on(state, node,
               {.cause = cause_of_loss(stored),
                .at = at,
                .message = fmt::format("node {} is gone: {}", stored.name, *stored.released_because)});
  close_books(state, node, at);
  stored.books.reset();
  stored.idle_since.reset();
  stored.gone_at = at;
  if (stored.is_rented()) note_lifetime(state, stored, at);
  state.record(node, "gone", std::move(reason), std::move(actor));

  const NodeId id = stored.id;
  state.nodes_by_name.erase(stored.name);
  if (stored.registration) state.nodes_by_credential.erase(stored.registration->credential_hash);
  if (stored.launch) state.nodes_by_launch_token.erase(stored.launch->token);
  if (stored.instance) state.nodes_by_instance.erase(stored.instance->id);
  LiveGroup& group = state.groups.at(stored.group);
  for (auto* set : {&group.nodes, &group.released, &group.coming, &group.joined, &group.silent, &group.idle,
                    &group.expired, &group.surplus, &group.sparse, &state.to_review, &state.journal.nodes}) {
    set->erase(id);
  }
  state.scheduler.erase_node(id);
  state.node_timers.set(id, std::nullopt);
  state.journal.changes.nodes.push_back(std::move(stored));
  state.nodes.erase(id);
  state.wants_pass = true;
}

void reprice(State& state, LiveNode& node) {
  Node& stored = node.stored;
  if (stored.launch) {
    const Cost price = stored.launch->type().price().value();
    if (!stored.books || stored.books->price_per_hour == price) return;
    close_books(state, node, state.now);
    open_books(node, price, state.now);
    return;
  }
  const Shape shape = stored.shape();
  const InstanceType* type = matching_type(state.group_spec(node), shape);
  const std::string name = type == nullptr ? "" : type->name;
  if (std::exchange(stored.instance_type, name) != name) state.save(node);

  const auto price = type == nullptr || stored.lost ? std::nullopt : type->price();
  const auto& books = stored.books;
  if (books ? books->price_per_hour == price && books->gpus == shape.gpus.count && books->cpus == shape.cpus
            : !price)
    return;
  close_books(state, node, state.now);
  stored.books.reset();
  if (price) open_books(node, *price, state.now);
  state.save(node);
}

void set_spec(State& state, std::string_view actor, LiveNode& node, NodeSpec spec) {
  if (node.stored.spec == spec) return;
  const NodeSpec& before = node.stored.spec;
  const auto record = [&](std::string action, std::string message) {
    state.record(node, std::move(action), std::move(message), std::string(actor));
  };
  if (spec.drained != before.drained || spec.drain_reason != before.drain_reason)
    record(spec.drained ? "drained" : "resumed", spec.drain_reason);
  for (const DisabledGpu& gpu : spec.disabled_gpus) {
    if (std::ranges::count(before.disabled_gpus, gpu) == 0)
      record("disabled", gpu.reason.empty() ? gpu.uuid : fmt::format("{}: {}", gpu.uuid, gpu.reason));
  }
  for (const DisabledGpu& gpu : before.disabled_gpus) {
    if (std::ranges::count(spec.disabled_gpus, gpu.uuid, &DisabledGpu::uuid) == 0)
      record("enabled", gpu.uuid);
  }
  if (before.drained && !spec.drained) {
    node.stored.failed_starts.clear();
    node.stored.missing_gpus.clear();
  }
  node.stored.spec = std::move(spec);
  ++node.stored.version;
  state.save(node);
}

void set_labels(State& state, std::string_view actor, LiveNode& node, Labels labels) {
  if (node.stored.labels == labels) return;
  node.stored.labels = std::move(labels);
  ++node.stored.version;
  state.record(node, "labelled", summary(state.shape_of(node)), std::string(actor));
  state.save(node);
}

Result<NodeId> find_node_named(const State& state, std::string_view name) {
  if (const auto found = state.nodes_by_name.find(name); found != state.nodes_by_name.end())
    return found->second;
  for (const auto& [pool, engine] : state.engines) {
    if (engine.survey && std::ranges::count(engine.survey->nodes, name, &engine::Node::name) > 0)
      return fail(ErrorCode::NotFound, "node {} is one of {}'s, in pool {}; change it there", name,
                  engine.settings.name(), pool);
  }
  std::vector<std::string_view> names;
  for (const auto& each : state.nodes_by_name) names.push_back(each.first);
  return no_such(NodeSpec::kKind, name, names);
}

Result<> delete_node(State& state, std::string_view actor, std::string_view name) {
  LiveNode& node = state.nodes.at(WEIR_TRY(find_node_named(state, name)));
  // Deleting is also how an operator gives up on a node that is unreachable, or whose cancelled jobs do not
  // end.
  std::vector<std::string> jobs;
  for (const auto& [attempt, job] : node.attempts) {
    if (state.jobs.at(job).state != JobState::Stopping) jobs.push_back(to_text(job));
  }
  if (node.is_in_touch() && !jobs.empty()) {
    return fail(ErrorCode::Conflict, "node {} runs the jobs {}; drain it and wait, or cancel them", name,
                join_some(jobs));
  }
  std::string reason = fmt::format("deleted by {}", actor);
  if (node.stored.is_rented()) {
    release(state, node, std::move(reason), std::string(actor));
  } else {
    bury(state, node, state.now, std::move(reason), std::string(actor));
  }
  return {};
}

}  // namespace weir::control
