#include "model/node_group.hpp"

#include <set>

#include "model/text.hpp"

namespace weir {
namespace {

constexpr int kMostNodes = 100'000;
constexpr int kDefaultLocalNodes = 4;
constexpr std::size_t kMostInstanceTypes = 256;
constexpr std::size_t kLongestModel = 128;
/// A million an hour keeps a node's cost far from overflow for centuries.
constexpr Money kHighestPrice{1'000'000'000'000};

Result<> check(const InstanceType& type, const std::string& field, const NodeGroupSpec& group) {
  WEIR_TRY(check_name(type.name, field + ".name"));
  WEIR_TRY(check_text(type.gpus.model, kLongestModel, field + ".gpus.model"));
  if (type.cpus == Cpus()) return fail_at(field + ".cpus", "a node needs some CPU");
  if (type.memory == Bytes()) return fail_at(field + ".memory", "a node needs some memory");
  if (type.gpus.count < 0 || type.gpus.count > kMostGpusPerNode) {
    return fail_at(field + ".gpus.count", "must be from 0 to {}", kMostGpusPerNode);
  }
  if (type.gpus.count > 0 && trim(type.gpus.model).empty())
    return fail_at(field + ".gpus.model", "name the model, such as h100");
  if (group.is_rented() && !type.price_per_hour) {
    return fail_at(field + ".pricePerHour", "a rented type needs a price; write 0 if it really is free");
  }
  if (type.price_per_hour > kHighestPrice)
    return fail_at(field + ".pricePerHour", "must be at most {}", kHighestPrice);
  if (type.currency.size() != 3 ||
      !std::ranges::all_of(type.currency, [](char letter) { return letter >= 'A' && letter <= 'Z'; })) {
    return fail_at(field + ".currency", "{} is not a code of three capitals, such as USD",
                   in_quotes(type.currency));
  }
  return {};
}

Result<> check_instance_types(const NodeGroupSpec& spec) {
  if (spec.instance_types.size() > kMostInstanceTypes) {
    return fail_at("spec.instanceTypes", "at most {} types are allowed", kMostInstanceTypes);
  }
  std::set<std::string_view> seen;
  for (const InstanceType& type : spec.instance_types) {
    const std::string field = fmt::format("spec.instanceTypes[{}]", seen.size());
    WEIR_TRY(check(type, field, spec));
    if (!seen.insert(type.name).second)
      return fail_at(field + ".name", "{} is listed twice", in_quotes(type.name));
  }
  return {};
}

Result<> complete_rented(NodeGroupSpec& spec) {
  if (spec.instance_types.empty()) return fail_at("spec.instanceTypes", "list at least one type to rent");
  spec.max_nodes = spec.max_nodes.value_or(std::max(spec.min_nodes, kDefaultLocalNodes));
  spec.scale_down_after = spec.scale_down_after.value_or(Timeout{2min});
  spec.boot_timeout = spec.boot_timeout.value_or(Timeout{15min});
  spec.orphan_after = spec.orphan_after.value_or(Timeout{6h});
  if (spec.boot_timeout->length == 0ms) return fail_at("spec.bootTimeout", "no node can boot in no time");
  if (spec.orphan_after->length == 0ms)
    return fail_at("spec.orphanAfter", "every node would end before it had joined");
  return {};
}

Result<> check_static(const NodeGroupSpec& spec) {
  constexpr std::string_view kWhy = "this applies only to rented nodes; remove it from a static group";
  if (spec.scale_down_after) return fail_at("spec.scaleDownAfter", kWhy);
  if (spec.boot_timeout) return fail_at("spec.bootTimeout", kWhy);
  if (spec.orphan_after) return fail_at("spec.orphanAfter", kWhy);
  return {};
}

}  // namespace

Shape NodeGroupSpec::labelled(Shape shape) const {
  shape.labels.insert(node_labels.begin(), node_labels.end());
  return shape;
}

Result<> complete(NodeGroupSpec& spec) {
  WEIR_TRY(check_labels(spec.node_labels, "spec.nodeLabels"));
  WEIR_TRY(check_instance_types(spec));
  WEIR_TRY(spec.is_rented() ? complete_rented(spec) : check_static(spec));
  if (spec.min_nodes < 0 || spec.min_nodes > kMostNodes)
    return fail_at("spec.minNodes", "must be from 0 to {}", kMostNodes);
  if (spec.max_nodes && (*spec.max_nodes < spec.min_nodes || *spec.max_nodes > kMostNodes)) {
    return fail_at("spec.maxNodes", "must be from minNodes ({}) to {}", spec.min_nodes, kMostNodes);
  }
  if (spec.lost_after.length == 0ms)
    return fail_at("spec.lostAfter",
                   "every restart of an agent would lose its jobs; allow at least a few seconds");
  return {};
}

}  // namespace weir
