#include "control/engine_views.hpp"

#include "control/handovers.hpp"
#include "control/managed_groups.hpp"
#include "model/gpu_models.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

Wait wait_in_engine(const State& state, const Job& job) {
  const LiveEngine& engine = state.engines.at(job.spec().pool);
  const LiveHandover& live = handover_of(state, job);
  const Handover& handover = job.attempts.back().handover.value();
  const std::string_view name = engine.settings.name();
  if (job.hold)
    return {.reason = WaitReason::Held,
            .message = fmt::format("{}; it is being taken back from {}", *job.hold, name)};
  if (engine.calls.failures > 0)
    return {.reason = WaitReason::EngineUnavailable,
            .message = fmt::format("{} cannot be used: {}", name, engine.calls.error)};
  if (live.submits.failures > 0) {
    return {.reason = WaitReason::EngineUnavailable,
            .message = fmt::format("submitting it to {} failed, and is tried again at {}: {}", name,
                                   live.submits.next_at, live.submits.error)};
  }
  if (handover.engine_id.empty())
    return {.reason = WaitReason::Engine, .message = fmt::format("it is being submitted to {}", name)};
  std::string message = fmt::format("it waits in {} as {}{}{}", name, handover.engine_id,
                                    live.report.message.empty() ? "" : ": ", live.report.message);
  std::optional<Wait> growth = why_no_new_node(state, job);
  if (!growth) return {.reason = WaitReason::Engine, .message = std::move(message)};
  return {.reason = growth->reason, .message = fmt::format("{}; {}", growth->message, message)};
}

/// Engines do not say which GPUs are taken, so these are the first.
std::vector<GpuStatus> gpus_of(const engine::Node& node, const std::string& usual_model) {
  const Gpus& gpus = node.shape.gpus;
  std::vector<GpuStatus> statuses;
  for (int index = 0; index < std::min(gpus.count, kMostGpusPerNode); ++index) {
    GpuStatus& status = statuses.emplace_back(status_of_model(gpus.model.empty() ? usual_model : gpus.model));
    status.index = index;
    status.in_use = index < devices_of(node.used.gpus) ? kWholeGpu : GpuAmount();
  }
  return statuses;
}

NodeResource present(const std::string& pool, const LiveEngine& live, const engine::Node& node) {
  NodeStatus status{.state = node.trouble.empty() ? NodeState::Ready : NodeState::Draining,
                    .message = node.trouble,
                    .pool = pool,
                    .instance_type = node.shape.instance_type,
                    .labels = node.shape.labels,
                    .architecture = node.shape.architecture,
                    .gpus = gpus_of(node, live.settings.gpu_model),
                    .cpus = node.shape.cpus,
                    .cpus_in_use = node.used.cpus,
                    .memory = node.shape.memory,
                    .memory_in_use = node.used.memory,
                    .instance_id = node.instance_id,
                    .private_ip = node.address,
                    .created_at = live.answered_at.value_or(Time())};
  if (node.is_down || live.calls.failures > 0) status.state = NodeState::Unreachable;
  if (live.calls.failures > 0) status.message = engine_trouble(live);
  return {.metadata = {.name = node.name, .uid = fmt::format("node-{}-{}", pool, node.name)},
          .status = std::move(status)};
}

}  // namespace

JobSnapshot snapshot_in_engine(const State& state, const Job& job) {
  const std::optional<Time> start = handover_of(state, job).report.expected_start;
  const std::string_view engine = state.engines.at(job.spec().pool).settings.name();
  JobSnapshot taken{.job = job,
                    .wait = std::make_shared<const Wait>(wait_in_engine(state, job)),
                    .estimate = {.start = start,
                                 .note = fmt::format("{} {}", engine, start ? "expects so" : "gives none")}};
  taken.job.state = JobState::Queued;
  taken.job.attempts.pop_back();
  return taken;
}

std::string trouble_in_engine(const State& state, const Job& job) {
  const LiveEngine& engine = state.engines.at(job.spec().pool);
  return engine.calls.failures > 0 ? engine_trouble(engine) : handover_of(state, job).report.message;
}

std::vector<NodeResource> engine_nodes(const State& state) {
  std::vector<NodeResource> nodes;
  for (const auto& [pool, live] : state.engines) {
    if (!live.survey) continue;
    ByName<std::vector<JobId>> jobs;
    for (const auto& [id, handover] : live.handovers) {
      for (const Rank& rank : state.jobs.at(handover.job).attempts.back().ranks)
        jobs[rank.node_name].push_back(handover.job);
    }
    for (const engine::Node& node : live.survey->nodes) {
      if (!node.shape.group.empty() && state.nodes_by_instance.contains(node.instance_id)) continue;
      nodes.emplace_back(present(pool, live, node)).status.jobs = jobs[node.name];
    }
  }
  return nodes;
}

void add_engine_facts(const State& state, const LiveNode& node, NodeStatus& status) {
  const Pool* pool = pool_over(state, node.stored.group);
  const engine::Node* known =
      pool == nullptr ? nullptr : member_in(state.engines.at(pool->metadata.name), node);
  if (pool != nullptr) status.pool = pool->metadata.name;
  if (known == nullptr) return;
  status.gpus = gpus_of(*known, node.stored.shape().gpus.model);
  status.message += fmt::format("{}Kubernetes calls it {}", status.message.empty() ? "" : "; ", known->name);
  if (known->trouble.empty()) return;
  status.message += ", and says: " + known->trouble;
  if (status.state == NodeState::Ready)
    status.state = known->is_down ? NodeState::Unreachable : NodeState::Draining;
}

void add_engine_facts(const State& state, const std::string& pool, PoolStatus& status) {
  const LiveEngine& live = state.engines.at(pool);
  EngineStatus& engine =
      status.engine.emplace(EngineStatus{.message = engine_trouble(live),
                                         .jobs_waiting = static_cast<int>(live.waiting.size()),
                                         .answered_at = live.answered_at});
  if (live.is_ready()) engine.state = EngineState::Ready;
  if (live.calls.failures > 0) engine.state = EngineState::Unreachable;
  if (!live.survey) return;
  engine.max_time_limit = live.survey->max_time_limit;
  for (const engine::Node& node : live.survey->nodes) {
    ++status.nodes;
    status.gpus += node.shape.gpus.count;
    status.gpus_in_use += node.used.gpus;
  }
}

std::vector<Finding> diagnose_engines(const State& state) {
  std::vector<Finding> findings;
  for (const auto& [pool, live] : state.engines) {
    Finding& finding = findings.emplace_back("pool " + pool, "engine", false, engine_trouble(live));
    if (!finding.message.empty()) continue;
    finding.ok = live.survey.has_value();
    finding.message = fmt::format(
        "{} {}", live.settings.name(),
        live.survey ? "shows " + counted(std::ssize(live.survey->nodes), "node") : "has not answered yet");
  }
  return findings;
}

std::string engine_trouble(const LiveEngine& live) {
  if (live.calls.failures == 0) return live.warning;
  return fmt::format("{} cannot be used: {}", live.settings.name(), live.calls.error);
}

}  // namespace weir::control
