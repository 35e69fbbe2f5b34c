#include "sim/rental_auditor.hpp"

#include "control/nodes.hpp"
#include "model/gpu_models.hpp"

namespace weir::sim {
namespace {

/// No answer of a provider takes as long to arrive.
constexpr Duration kOldestAnswer = 3min;

Money cost_until(const Books& books, Time time) {
  return books.price_per_hour.amount.part((time - books.opened_at).count(), Duration(1h).count());
}

/// Whether these nodes, all of them empty, are all that the group is to keep.
bool suffice(const std::vector<const Node*>& nodes, const NodeGroupSpec& group) {
  int whole = 0;
  std::int64_t tflops = 0;
  Bytes gpu_memory;
  for (const Node* node : nodes) {
    const Gpus bought = node->launch.value().type().gpus;
    const GpuModel model = find_gpu_model(bought.model).value_or(GpuModel{});
    const std::int64_t usable = std::ssize(control::device_indexes(*node));
    whole += usable == bought.count ? 1 : 0;
    tflops += model.tflops * usable;
    gpu_memory += model.memory.part(usable, 1);
  }
  const WarmReserve warm = group.warm.value_or(WarmReserve{});
  return std::ssize(nodes) >= group.min_nodes && whole >= warm.nodes && tflops >= warm.tflops &&
         gpu_memory >= warm.gpu_memory;
}

}  // namespace

std::int64_t RentalAuditor::nodes_in(const std::string& group) const {
  return std::ranges::count_if(
      records_.nodes, [&](const auto& each) { return each.second.group == group && !each.second.gone_at; });
}

void RentalAuditor::check_launch(const Node& node, const NodeGroupSpec& group) const {
  // One that has its instance from the start is no launch: its managed group has added that by itself.
  stage_.expect(node.instance || nodes_in(node.group) <= group.max_nodes, 2,
                "launching {} takes its group past maxNodes", node.name);
}

void RentalAuditor::check_member(const Node& node, const Changes& changes) const {
  if (node.instance) {
    const auto has_it_too = [&](const auto& each) {
      const Node& other = each.second;
      return other.id != node.id && other.instance && other.instance->id == node.instance->id;
    };
    stage_.expect(std::ranges::none_of(records_.nodes, has_it_too), 5, "{} is the instance of two nodes",
                  node.instance->id);
  } else if (node.gone_at) {
    const auto gone_with_it = std::ranges::count_if(
        changes.nodes, [&](const Node& each) { return each.group == node.group && each.gone_at; });
    stage_.expect(cloud_.managed.least_size(node.group, stage_.now() - kOldestAnswer) <
                      nodes_in(node.group) + gone_with_it,
                  6, "{} is gone, and its group is still asked for its instance", node.name);
  }
}

/// A former leader can send a launch at any later time, so no settling period covers it. The design leaves
/// such an instance to the sweep, and `check_at_rest` sees that it goes.
bool RentalAuditor::is_given_up(const Node& node) const {
  return node.gone_at && !node.instance && stage_.late_launches.contains(node.launch.value().token);
}

void RentalAuditor::check_final_bill(const Node& node) const {
  const auto rows = records_.ledger_by_node.find(node.id);
  stage_.expect((rows == records_.ledger_by_node.end() ? Money() : rows->second) == node.cost.amount, 10,
                "the rows of {} do not add up to its cost", node.name);
  if (!node.launch || is_given_up(node)) return;
  if (node.is_managed() && node.instance) {
    Instance instance = cloud_.managed.find(node.instance->id)->instance;
    stage_.expect(instance.state == InstanceState::Terminated, 6,
                  "{} still costs money, and its node is gone", instance.id);
    // A group can add an instance before Weir has an intent to give it to.
    instance.launched_at = std::max(instance.launched_at, node.created_at);
    check_bill(node, instance);
  }
  for (const Cloud::Server& server : cloud_.servers()) {
    if (server.instance.token == node.launch->token) check_bill(node, server.instance);
  }
}

void RentalAuditor::check_bill(const Node& node, const Instance& instance) const {
  const Time gone_at = node.gone_at.value();
  // An agent can join before its instance is known, and then the books open with the intent.
  std::vector<Books> prices{{.price_per_hour = node.launch.value().type().price().value(),
                             .opened_at = std::clamp(instance.launched_at, node.created_at, gone_at)}};
  if (const auto known = records_.prices.find(node.id); known != records_.prices.end())
    prices = known->second;
  // The provider's times are true, and Weir's only as good as its clock.
  const Duration error = stage_.worst_clock_error;
  stage_.expect(
      prices.front().opened_at <= instance.launched_at + error && instance.terminated_at <= gone_at + error,
      6, "{} was not billed for all of its life", node.name);
  // One that came and went unseen, while the server was away, can leave no trace.
  if (!node.instance && !node.ready_at) return;
  Money due;
  for (auto each = prices.begin(); each != prices.end(); ++each)
    due += cost_until(*each, each + 1 == prices.end() ? gone_at : each[1].opened_at);
  stage_.expect(node.cost.amount == due, 10, "{} does not cost its price times its life", node.name);
}

void RentalAuditor::acts(const Effects& effects) const {
  for (const effect::ToProvider& effect : effects.providers) {
    const auto* resize = std::get_if<effect::ResizeGroup>(&effect.call);
    if (resize == nullptr) continue;
    stage_.expect(resize->size + std::ssize(resize->to_terminate) <= nodes_in(resize->group), 5,
                  "the group {} is asked for more instances than it has stored intents", resize->group);
  }
}

void RentalAuditor::check_instances() const {
  std::set<std::string_view> tokens;
  for (const Cloud::Server* server : cloud_.billed()) {
    const Instance& instance = server->instance;
    const auto intent = records_.intents.find(instance.token);
    const Node* node = intent == records_.intents.end() ? nullptr : &records_.nodes.at(intent->second);
    stage_.expect(tokens.insert(instance.token).second, 5, "{} is a second instance for one intent",
                  instance.id);
    // A restore loses the intents since its backup. Their instances are the sweep's, once it is accepted.
    if (node == nullptr ? restores_.was_ever_stored(instance.token) : is_given_up(*node)) continue;
    // Once the instance is known, the price in its intent follows the market.
    stage_.expect(node != nullptr && (node->instance || node->launch == server->request), 5,
                  "{} has no stored intent", instance.id);
    stage_.expect(node == nullptr || !node->gone_at, 6, "{} still costs money, and its node is gone",
                  instance.id);
  }
}

void RentalAuditor::check_reserve(const control::State& state, const NodeGroup& group) const {
  const std::string& name = group.metadata.name;
  std::vector<const Node*> nodes;
  for (const NodeId id : state.groups.at(name).nodes) nodes.push_back(&state.nodes.at(id).stored);
  stage_.expect(suffice(nodes, group.spec), 8,
                "the group {} has {} nodes, which fall short of its minimum or its warm reserve", name,
                nodes.size());
  for (const Node* node : nodes) {
    std::vector<const Node*> others = nodes;
    std::erase(others, node);
    stage_.expect(!suffice(others, group.spec), 8, "the group {} keeps {}, and has enough without it", name,
                  node->name);
  }
}

void RentalAuditor::check_at_rest(const control::State& state) const {
  std::size_t kept = 0;
  for (const auto& [name, group] : state.configuration.groups) {
    if (!group.spec.is_rented()) continue;
    check_reserve(state, group);
    kept += state.groups.at(name).nodes.size();
  }
  const std::vector<ManagedGroups::Member*> members = cloud_.managed.billed();
  for (const ManagedGroups::Member* member : members) {
    stage_.expect(state.nodes_by_instance.contains(member->instance.id), 5, "{} has no stored intent",
                  member->instance.id);
  }
  const std::size_t billed = cloud_.billed().size() + members.size();
  stage_.expect(billed == kept, 8, "{} instances cost money, and {} should", billed, kept);
}

}  // namespace weir::sim
