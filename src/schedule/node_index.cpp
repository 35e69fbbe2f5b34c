#include "schedule/node_index.hpp"

#include <tuple>

namespace weir::schedule {

Slack slack_of(const Shape& shape, const Claim& used) {
  return {.gpus = shape.gpus.count - used.gpus,
          .cpus = shape.cpus - used.cpus,
          .memory = shape.memory - used.memory};
}

void NodeIndex::put(NodeId node, Entry entry) {
  if (const auto known = entries_.find(node); known != entries_.end() && known->second == entry) return;
  erase(node);
  SameShape& same = groups_[entry.group][entry.shape];
  ++same.count;
  if (entry.accepting) same.accepting.emplace(slack_of(entry.shape, entry.used), node);
  entries_.emplace(node, std::move(entry));
}

void NodeIndex::erase(NodeId node) {
  const auto removed = entries_.extract(node);
  if (!removed) return;
  const Entry& entry = removed.mapped();
  auto& shapes = groups_.at(entry.group);
  SameShape& same = shapes.at(entry.shape);
  same.accepting.erase({slack_of(entry.shape, entry.used), node});
  if (--same.count == 0) shapes.erase(entry.shape);
}

void NodeIndex::take(const Fit& fit) {
  Entry entry = entries_.at(fit.node);
  entry.used += fit.claim;
  put(fit.node, std::move(entry));
}

bool NodeIndex::admits(NodeId node, const Claim& claim, const Search& search) const {
  const Entry& entry = entries_.at(node);
  return entry.accepting && has_room(entry.shape, entry.used, claim, search.auxiliary_places) &&
         (claim.is_weightless() || !search.reserved.contains(node));
}

std::optional<Fit> NodeIndex::fit_on(NodeId node, std::string_view group, const Search& search) const {
  const auto found = entries_.find(node);
  if (found == entries_.end() || found->second.group != group) return std::nullopt;
  const Entry& entry = found->second;
  const auto claim = claim_on(entry.shape, search.demand);
  if (!claim || !admits(node, *claim, search)) return std::nullopt;
  return Fit{.left = slack_of(entry.shape, entry.used + *claim), .node = node, .claim = *claim};
}

std::optional<Fit> NodeIndex::best_fit(std::string_view group, const Search& search) const {
  const auto shapes = groups_.find(group);
  if (shapes == groups_.end()) return std::nullopt;
  std::optional<Fit> best;
  for (const auto& [shape, same] : shapes->second) {
    const auto claim = claim_on(shape, search.demand);
    if (!claim) continue;
    const Slack least{.gpus = claim->gpus, .cpus = claim->cpus, .memory = claim->memory};
    const auto found = std::find_if(same.accepting.lower_bound({least, NodeId{}}), same.accepting.end(),
                                    [&](const auto& each) { return admits(each.second, *claim, search); });
    if (found == same.accepting.end()) continue;
    const NodeId node = found->second;
    const Fit fit{.left = slack_of(shape, entries_.at(node).used + *claim), .node = node, .claim = *claim};
    if (!best || std::tie(fit.left, fit.node) < std::tie(best->left, best->node)) best = fit;
  }
  return best;
}

std::optional<std::pair<Slack, NodeId>> NodeIndex::emptiest(std::string_view group, const Shape& shape,
                                                            const std::set<NodeId>& reserved) const {
  const auto& accepting = groups_.find(group)->second.at(shape).accepting;
  const auto is_open = [&](const auto& each) { return !reserved.contains(each.second); };
  const auto newest = std::find_if(accepting.rbegin(), accepting.rend(), is_open);
  if (newest == accepting.rend()) return std::nullopt;
  return *std::find_if(accepting.lower_bound({newest->first, NodeId{}}), accepting.end(), is_open);
}

std::vector<NodeIndex::ShapeCount> NodeIndex::shapes(std::string_view group) const {
  std::vector<ShapeCount> counts;
  if (const auto shapes = groups_.find(group); shapes != groups_.end()) {
    for (const auto& [shape, same] : shapes->second)
      counts.push_back({.shape = shape, .accepting = same.accepting.size()});
  }
  return counts;
}

}  // namespace weir::schedule
