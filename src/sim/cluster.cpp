#include "sim/cluster.hpp"

namespace weir::sim {

void Cluster::set_own_nodes(int count) {
  nodes_.clear();
  for (int index = 0; index < count; ++index) {
    const std::string name = fmt::format("campus-{}", index);
    nodes_[name] = {
        .name = name,
        .shape = {.gpus = {.model = "h100", .count = 8}, .cpus = whole_cpus(64), .memory = gibibytes(256)}};
  }
}

std::string Cluster::name_of(std::string_view instance_id) {
  return fmt::format("ip-{}", instance_id);
}

void Cluster::join(const std::string& instance_id, Shape shape) {
  const std::string name = name_of(instance_id);
  nodes_[name] = {.name = name, .shape = std::move(shape), .instance_id = instance_id};
  has_changed_ = true;
}

void Cluster::mark_down(const std::string& instance_id) {
  const auto found = nodes_.find(name_of(instance_id));
  if (found == nodes_.end()) return;
  found->second.trouble = "NotReady";
  found->second.is_down = has_changed_ = true;
}

void Cluster::remove(const std::string& instance_id) {
  has_changed_ |= nodes_.erase(name_of(instance_id)) > 0;
}

bool Cluster::clear(const std::string& instance_id) {
  if (const auto found = nodes_.find(name_of(instance_id)); found != nodes_.end()) {
    engine::Node& node = found->second;
    if (node.trouble.empty()) {
      node.trouble = "cordoned";
      has_changed_ = true;
    }
    if (node.used != Claim{}) return false;
  }
  cleared_.insert(instance_id);
  return true;
}

std::vector<std::string> Cluster::take(const engine::Order& order, int ranks) {
  std::vector<std::string> taken;
  for (const auto& [name, node] : nodes_) {
    const bool is_allowed = node.shape.group.empty() ? order.may_own : node.shape.group == order.group;
    if (std::ssize(taken) < ranks && is_allowed && node.trouble.empty() &&
        is_within(node.shape, node.used + order.claim))
      taken.push_back(name);
  }
  if (std::ssize(taken) < ranks) return {};
  for (const std::string& name : taken) nodes_.at(name).used += order.claim;
  return taken;
}

std::vector<engine::Node> Cluster::survey() {
  has_changed_ = false;
  std::vector<engine::Node> nodes;
  for (const auto& [name, node] : nodes_) nodes.push_back(node);
  return nodes;
}

}  // namespace weir::sim
