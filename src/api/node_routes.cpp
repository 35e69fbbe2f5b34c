#include "api/route.hpp"
#include "control/engine_views.hpp"
#include "control/nodes.hpp"
#include "control/views.hpp"
#include "model/text.hpp"
#include "protocol/wire.hpp"

namespace weir::api {
namespace {

Result<> list(Call& call) {
  const bool with_gone = WEIR_TRY(call.parameter<bool>("all")).value_or(false);
  return call.read([with_gone](Call& call, const control::State& state) {
    std::map<NodeId, NodeResource> nodes;
    for (const auto& [id, node] : state.nodes) nodes.emplace(id, control::present(state, node));
    return call.offload([with_gone, nodes = std::move(nodes),
                         others = control::engine_nodes(state)](Call& call) mutable -> Result<> {
      if (with_gone) {
        for (const Node& node : WEIR_TRY(call.services.history.gone_nodes(std::nullopt)))
          nodes[node.id] = present(node);
      }
      ListOf<NodeResource> list;
      for (auto& [id, node] : nodes) list.items.push_back(std::move(node));
      std::ranges::move(others, std::back_inserter(list.items));
      return call.reply(list);
    });
  });
}

/// The node with the call's name, or else the last one that had it.
Result<> reply_with_node(Call& call, const control::State& state) {
  Result<NodeId> id = control::find_node_named(state, call.name);
  if (id) return call.reply(control::present(state, state.nodes.at(*id)));
  for (const NodeResource& node : control::engine_nodes(state)) {
    if (node.metadata.name == call.name) return call.reply(node);
  }
  return call.offload([missing = std::move(id).error()](Call& call) -> Result<> {
    const std::vector<Node> gone = WEIR_TRY(call.services.history.gone_nodes(call.name));
    if (gone.empty()) return Failure(missing);
    return call.reply(present(gone.back()));
  });
}

Result<> get(Call& call) {
  return call.read(reply_with_node);
}

/// Changes a part of the node's spec, and leaves the rest.
Result<> edit_spec(Call& call, std::function<Result<>(const Node&, NodeSpec&)> edit) {
  return call.write([edit = std::move(edit)](Call& call, control::Controller& controller,
                                             store::Store&) -> Result<Call::Reader> {
    const control::State& state = controller.state();
    const Node& node = state.nodes.at(WEIR_TRY(control::find_node_named(state, call.name))).stored;
    NodeSpec spec = node.spec;
    WEIR_TRY(edit(node, spec));
    WEIR_TRY(controller.set_node_spec(call.actor(), call.name, std::move(spec)));
    return reply_with_node;
  });
}

Result<> set_drained(Call& call, bool drained, std::string reason) {
  return edit_spec(call, [drained, reason = std::move(reason)](const Node&, NodeSpec& spec) -> Result<> {
    spec.drained = drained;
    spec.drain_reason = reason;
    return {};
  });
}

Result<> drain(Call& call) {
  return set_drained(call, true, WEIR_TRY(call.body<DrainRequest>()).reason);
}

Result<> resume(Call& call) {
  return set_drained(call, false, "");
}

Result<std::string> uuid_of(const Node& node, const std::string& gpu) {
  if (std::ranges::count(node.spec.disabled_gpus, gpu, &DisabledGpu::uuid) > 0) return gpu;
  const Registration registration = node.registration.value_or(Registration{});
  for (const Device& each : registration.inventory.gpus) {
    if (gpu == std::to_string(each.index)) return each.uuid;
    if (!gpu.empty() && (gpu == each.uuid || gpu == each.parent)) return gpu;
  }
  return fail(ErrorCode::NotFound, "node {0} has no GPU {1}; `weir gpus {0}` lists them", node.name,
              in_quotes(gpu));
}

Result<> set_disabled(Call& call, bool disabled) {
  GpuSwitch request = WEIR_TRY(call.body<GpuSwitch>());
  if (!disabled && !request.reason.empty()) return fail_at("reason", "only a GPU that is disabled has one");
  return edit_spec(
      call, [disabled, request = std::move(request)](const Node& node, NodeSpec& spec) -> Result<> {
        const std::string uuid = WEIR_TRY(uuid_of(node, request.gpu));
        std::erase_if(spec.disabled_gpus, [&](const DisabledGpu& each) { return each.uuid == uuid; });
        if (disabled) spec.disabled_gpus.push_back({.uuid = uuid, .reason = request.reason});
        return {};
      });
}

Result<> connect_agent(Call& call) {
  call.services.gateway.accept(call.request, call.take_responder());
  return {};
}

}  // namespace

void add_node_routes(Routes& routes) {
  const BodyType node = body_type<NodeResource>("Node");
  routes.push_back({.method = "GET",
                    .path = native("/nodes"),
                    .gate = Gate::User,
                    .summary = "Lists the nodes.",
                    .parameters = {{"all", "true adds nodes that are gone."}},
                    .response = body_type<ListOf<NodeResource>>("NodeList"),
                    .handle = list});
  routes.push_back({.method = "GET",
                    .path = native("/nodes/{name}"),
                    .gate = Gate::User,
                    .summary = "Shows a node.",
                    .response = node,
                    .handle = get});
  routes.push_back({.method = "POST",
                    .path = native("/nodes/{name}/drain"),
                    .gate = Gate::Admin,
                    .summary = "Lets a node finish its jobs, and gives it no new ones.",
                    .request = body_type<DrainRequest>("DrainRequest"),
                    .response = node,
                    .is_relief = true,
                    .handle = drain});
  routes.push_back(
      {.method = "POST",
       .path = native("/nodes/{name}/resume"),
       .gate = Gate::Admin,
       .summary = "Gives a drained or quarantined node jobs again, and accepts the loss of missing GPUs.",
       .response = node,
       .handle = resume});
  routes.push_back({.method = "POST",
                    .path = native("/nodes/{name}/disable-gpu"),
                    .gate = Gate::Admin,
                    .summary = "Gives one GPU of a node to no new job.",
                    .request = body_type<GpuSwitch>("GpuSwitch"),
                    .response = node,
                    .handle = [](Call& call) { return set_disabled(call, true); }});
  routes.push_back({.method = "POST",
                    .path = native("/nodes/{name}/enable-gpu"),
                    .gate = Gate::Admin,
                    .summary = "Offers a disabled GPU again.",
                    .request = body_type<GpuSwitch>("GpuSwitch"),
                    .response = node,
                    .handle = [](Call& call) { return set_disabled(call, false); }});
  routes.push_back({.method = "GET",
                    .path = std::string(protocol::kPath),
                    .gate = Gate::Agent,
                    .summary = "Opens an agent's WebSocket, with a node's credential instead of a key.",
                    .handle = connect_agent});
}

}  // namespace weir::api
