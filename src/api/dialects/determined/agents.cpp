#include "api/dialects/determined/conventions.hpp"
#include "api/dialects/determined/slots.hpp"
#include "model/text.hpp"

namespace weir::api::determined {
namespace {

struct Switch {
  bool drains = false;
  // The path says these too, and that is what counts.
  std::string agent;
  std::string slot;

  static void describe(auto& field) {
    field("drain", &Switch::drains);
    field("agentId", &Switch::agent);
    field("slotId", &Switch::slot);
  }
};

Result<PooledNode> find_agent(const control::State& state, std::string_view name) {
  for (PooledNode& each : nodes_in_service(state)) {
    if (each.node.metadata.name == name) return std::move(each);
  }
  return fail(ErrorCode::NotFound, "there is no agent {}", in_quotes(name));
}

/// By the path /api/v1/agents/AGENT/slots/SLOT.
Result<GpuStatus> find_slot(const Call& call, const PooledNode& agent) {
  const std::string& slot = call.request.path.at(5);
  for (const GpuStatus& gpu : agent.node.status.gpus) {
    if (std::to_string(gpu.index) == slot) return gpu;
  }
  return fail(ErrorCode::NotFound, "the agent {} has no slot {}", call.name, in_quotes(slot));
}

Result<> list(Call& call) {
  constexpr auto kKeys = words("SORT_BY_UNSPECIFIED", "SORT_BY_ID", "SORT_BY_TIME");
  const bool by_time =
      WEIR_TRY(choose(call.request.query.find("sortBy").value_or(kKeys.front()), kKeys)) == 2;
  const bool backwards = WEIR_TRY(is_descending(call));
  AgentView view;
  view.has_slots = WEIR_TRY(call.parameter<bool>("excludeSlots")) != true;
  view.has_containers = WEIR_TRY(call.parameter<bool>("excludeContainers")) != true;
  return call.read([=](Call& call, const control::State& state) {
    return call.offload([=, nodes = nodes_in_service(state)](Call& call) mutable -> Result<> {
      if (by_time)
        std::ranges::stable_sort(nodes, {}, [](const PooledNode& each) { return each.node.status.ready_at; });
      if (backwards) std::ranges::reverse(nodes);
      const Page page = WEIR_TRY(page_of(call, nodes.size()));
      std::vector<Json> agents;
      for (const PooledNode& each : page.of(nodes)) agents.push_back(agent_of(each, view));
      return reply(call, Json::map({{"agents", agents}, {"pagination", page.pagination}}));
    });
  });
}

Result<> show_agent(Call& call, const control::State& state) {
  const PooledNode agent = WEIR_TRY(find_agent(state, call.name));
  return reply(call, Json::map({{"agent", agent_of(agent)}}));
}

Result<> show_slots(Call& call, const control::State& state) {
  const PooledNode agent = WEIR_TRY(find_agent(state, call.name));
  std::vector<Json> slots;
  for (const GpuStatus& gpu : agent.node.status.gpus) slots.push_back(slot_of(agent, gpu));
  return reply(call, Json::map({{"slots", slots}}));
}

Result<> show_slot(Call& call, const control::State& state) {
  const PooledNode agent = WEIR_TRY(find_agent(state, call.name));
  const GpuStatus gpu = WEIR_TRY(find_slot(call, agent));
  return reply(call, Json::map({{"slot", slot_of(agent, gpu)}}));
}

template <auto Show>
Result<> get(Call& call) {
  return call.read(Show);
}

enum class Target : std::uint8_t { Agent, Slot };

/// Changes the spec of the agent's node, and gives the jobs that are on what was switched.
Result<std::vector<JobId>> put_into(NodeSpec& spec, const Call& call, const PooledNode& agent, Target target,
                                    std::string_view reason) {
  if (target == Target::Agent) {
    spec.drained = !reason.empty();
    spec.drain_reason = reason;
    return agent.node.status.jobs;
  }
  const GpuStatus gpu = WEIR_TRY(find_slot(call, agent));
  std::erase_if(spec.disabled_gpus, [&](const DisabledGpu& each) { return each.uuid == gpu.uuid; });
  if (!reason.empty()) spec.disabled_gpus.push_back({.uuid = gpu.uuid, .reason = std::string(reason)});
  return gpu.jobs;
}

template <Target Which, bool Enables>
Result<> set_enabled(Call& call) {
  const bool drains = WEIR_TRY(read_as<Switch>(WEIR_TRY(call.document()))).drains;
  const std::string_view why_off = drains ? kDraining : kDisabled;
  return call.write([reason = Enables ? "" : why_off](Call& call, control::Controller& controller,
                                                      store::Store&) -> Result<Call::Reader> {
    const PooledNode agent = WEIR_TRY(find_agent(controller.state(), call.name));
    if (agent.node.status.node_group.empty())
      return fail(ErrorCode::Conflict, "{} belongs to the engine of pool {}; drain it there", call.name,
                  agent.node.status.pool);
    NodeSpec spec = agent.node.spec;
    const std::vector<JobId> jobs = WEIR_TRY(put_into(spec, call, agent, Which, reason));
    WEIR_TRY(controller.set_node_spec(call.actor(), call.name, std::move(spec)));
    if (reason == kDisabled) {
      for (const JobId job : jobs)
        controller.interrupt(job,
                             fmt::format("{} disabled what it held of the node {}", call.actor(), call.name));
    }
    // A rented node that is left empty may be on its way out by then.
    return [](Call& call, const control::State& state) {
      if (!find_agent(state, call.name)) return reply(call);
      return Which == Target::Agent ? show_agent(call, state) : show_slot(call, state);
    };
  });
}

}  // namespace

void add_agent_routes(Routes& routes) {
  routes.push_back(
      route("GET", "/agents", Gate::User, list,
            {{"sortBy"}, {"orderBy"}, {"offset"}, {"limit"}, {"excludeSlots"}, {"excludeContainers"}}));
  routes.push_back(route("GET", "/agents/{name}", Gate::User, get<show_agent>));
  routes.push_back(route("GET", "/agents/{name}/slots", Gate::User, get<show_slots>));
  routes.push_back(route("GET", "/agents/{name}/slots/{slot}", Gate::User, get<show_slot>));
  routes.push_back(route("POST", "/agents/{name}/enable", Gate::Admin, set_enabled<Target::Agent, true>));
  routes.push_back(route("POST", "/agents/{name}/disable", Gate::Admin, set_enabled<Target::Agent, false>));
  routes.push_back(
      route("POST", "/agents/{name}/slots/{slot}/enable", Gate::Admin, set_enabled<Target::Slot, true>));
  routes.push_back(
      route("POST", "/agents/{name}/slots/{slot}/disable", Gate::Admin, set_enabled<Target::Slot, false>));
}

}  // namespace weir::api::determined
