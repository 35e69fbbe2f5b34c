#include "api/route.hpp"
#include "control/nodes.hpp"
#include "control/views.hpp"
#include "protocol/wire.hpp"

namespace weir::api {
namespace {

Result<> list(Call& call) {
  const bool with_gone = WEIR_TRY(call.parameter<bool>("all")).value_or(false);
  return call.read([with_gone](Call& call, const control::State& state) {
    std::map<NodeId, NodeResource> nodes;
    for (const auto& [id, node] : state.nodes) nodes.emplace(id, control::present(state, node));
    return call.offload([with_gone, nodes = std::move(nodes)](Call& call) mutable -> Result<> {
      if (with_gone) {
        for (const Node& node : WEIR_TRY(call.services.history.gone_nodes(std::nullopt)))
          nodes[node.id] = present(node);
      }
      ListOf<NodeResource> list;
      for (auto& [id, node] : nodes) list.items.push_back(std::move(node));
      return call.reply(list);
    });
  });
}

/// The node with the call's name, or else the last one that had it.
Result<> reply_with_node(Call& call, const control::State& state) {
  Result<NodeId> id = control::find_node_named(state, call.name);
  if (id) return call.reply(control::present(state, state.nodes.at(*id)));
  return call.offload([missing = std::move(id).error()](Call& call) -> Result<> {
    const std::vector<Node> gone = WEIR_TRY(call.services.history.gone_nodes(call.name));
    if (gone.empty()) return Failure(missing);
    return call.reply(present(gone.back()));
  });
}

Result<> get(Call& call) {
  return call.read(reply_with_node);
}

Result<> set_spec(Call& call, NodeSpec spec) {
  return call.write([spec = std::move(spec)](Call& call, control::Controller& controller,
                                             store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(controller.set_node_spec(call.actor(), call.name, spec));
    return reply_with_node;
  });
}

Result<> drain(Call& call) {
  DrainRequest request = WEIR_TRY(call.body<DrainRequest>());
  return set_spec(call, {.drained = true, .drain_reason = std::move(request.reason)});
}

Result<> resume(Call& call) {
  return set_spec(call, {});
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
                    .handle = drain});
  routes.push_back({.method = "POST",
                    .path = native("/nodes/{name}/resume"),
                    .gate = Gate::Admin,
                    .summary = "Gives a drained node jobs again.",
                    .response = node,
                    .handle = resume});
  routes.push_back({.method = "GET",
                    .path = std::string(protocol::kPath),
                    .gate = Gate::Agent,
                    .summary = "Opens an agent's WebSocket, with a node's credential instead of a key.",
                    .handle = connect_agent});
}

}  // namespace weir::api
