#include "cli/trial.hpp"

#include <thread>

#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/event.hpp"
#include "model/node_status.hpp"

namespace weir::cli {
namespace {

constexpr Duration kPause = 250ms;

Duration since_launch(const NodeStatus& node, Time at) {
  return std::chrono::round<std::chrono::seconds>(at - node.created_at);
}

/// Tells the node's events, and whatever else it has to say of its state. Gives what is left of it.
Checked<NodeStatus> follow(Client& client, const std::string& name) {
  std::string last_event = "0";
  std::string last_message;
  while (true) {
    NodeStatus node = WEIR_TRY(client.fetch_as<NodeResource>({.path = path_of("nodes", name)})).status;
    const ApiRequest news{.path = "/events", .query = {{{"name", name}, {"after", last_event}}}};
    for (const EventResource& each : WEIR_TRY(client.fetch_as<ListOf<EventResource>>(news)).items) {
      const Event& event = each.spec;
      last_event = each.metadata.name;
      if (event.kind == NodeSpec::kKind && event.time >= node.created_at)
        notify(fmt::format("{:>6}  {} {}: {}", since_launch(node, event.time), name, event.action,
                           event.message));
    }
    if (node.state == NodeState::Gone) return node;
    if (std::exchange(last_message, node.message) != node.message && !node.message.empty())
      notify(fmt::format("{:>6}  {} is {}: {}", "", name, node.state, node.message));
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

Checked<std::vector<Finding>> try_launch(Client& client, const std::string& group) {
  const auto trial = WEIR_TRY(
      client.fetch_as<NodeResource>({.method = "POST", .path = path_of("nodegroups", group) + "/trial"}));
  const std::string& name = trial.metadata.name;
  client.outlast_restarts();
  const NodeStatus node = WEIR_TRY(follow(client, name));

  const std::string outcome = node.ready_at
                                  ? fmt::format("was ready after {}", since_launch(node, *node.ready_at))
                                  : "never became ready: " + node.message;
  return std::vector<Finding>{
      {.subject = group,
       .check = "launch",
       .ok = node.ready_at.has_value(),
       .message = fmt::format("{} {}", name, outcome)},
      {.subject = group,
       .check = "cleanup",
       .ok = true,
       .message = fmt::format("{} was gone after {}, and cost {} {}", name,
                              since_launch(node, node.gone_at.value_or(node.created_at)), node.cost.amount,
                              node.cost.currency)}};
}

}  // namespace weir::cli
