#include "model/node_group.hpp"

#include <set>

#include "model/budget.hpp"
#include "model/catalog.hpp"
#include "model/gpu_models.hpp"
#include "model/paths.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr int kMostNodes = 100'000;
constexpr int kDefaultLocalNodes = 4;
constexpr std::size_t kMostInstanceTypes = 256;
constexpr std::size_t kLongestModel = 128;
constexpr std::string_view kOnlyRented = "this applies only to rented nodes; remove it from a static group";
constexpr std::string_view kBoundsTheBill = "a cloud group needs this, since it bounds the bill";

Failure unknown_type(const InstanceType& type, const std::string& field, ProviderKind provider) {
  std::vector<std::string_view> known;
  for (const CatalogEntry& entry : catalog()) {
    if (find_in_catalog(provider, entry.type.name) == &entry) known.push_back(entry.type.name);
  }
  return fail_at(field + ".name", "the catalog has no {}{}; give its cpus, memory and gpus",
                 in_quotes(type.name), suggestion(type.name, known));
}

/// Prices stay out of the spec, or applying what `weir get` prints would pin them.
Result<> fill_in(InstanceType& type, const std::string& field, const NodeGroupSpec& group) {
  const CatalogEntry* listed = group.is_rented() ? find_in_catalog(group.provider, type.name) : nullptr;
  const bool has_price = type.price_per_hour || type.spot_price_per_hour || type.reserved_price_per_hour;
  if (type.currency.empty())
    type.currency = listed == nullptr || has_price ? kDefaultCurrency : listed->type.currency;
  if (listed == nullptr) {
    if (group.is_rented() && type.cpus == Cpus() && type.memory == Bytes())
      return unknown_type(type, field, group.provider);
    if (group.provider == ProviderKind::Local && !has_price)
      return fail_at(field + ".pricePerHour", "a rented type needs a price; write 0 if it really is free");
    return {};
  }
  if (type.cpus == Cpus()) type.cpus = listed->type.cpus;
  if (type.memory == Bytes()) type.memory = listed->type.memory;
  if (type.gpus == Gpus{}) type.gpus = listed->type.gpus;
  type.architecture = listed->type.architecture;
  return {};
}

Result<> check(const InstanceType& type, const std::string& field, const NodeGroupSpec& group) {
  WEIR_TRY(check_text(type.gpus.model, kLongestModel, field + ".gpus.model"));
  if (type.cpus == Cpus()) return fail_at(field + ".cpus", "a node needs some CPU");
  if (type.memory == Bytes()) return fail_at(field + ".memory", "a node needs some memory");
  if (const auto& kept = type.system_reserve) {
    if (!group.is_rented() || group.is_managed())
      return fail_at(field + ".systemReserve",
                     "this applies only to rented nodes that run an agent; remove it");
    if (kept->cpus >= type.cpus || kept->memory >= type.memory)
      return fail_at(field + ".systemReserve", "this leaves nothing of the node's cpus or memory to jobs");
  }
  if (type.gpus.count < 0 || type.gpus.count > kMostGpusPerNode) {
    return fail_at(field + ".gpus.count", "must be from 0 to {}", kMostGpusPerNode);
  }
  if (type.gpus.count > 0 && trim(type.gpus.model).empty())
    return fail_at(field + ".gpus.model", "name the model, such as h100");
  WEIR_TRY(check_price(type.price_per_hour, field + ".pricePerHour"));
  WEIR_TRY(check_price(type.spot_price_per_hour, field + ".spotPricePerHour"));
  WEIR_TRY(check_price(type.reserved_price_per_hour, field + ".reservedPricePerHour"));
  if (type.spot_price_per_hour && !group.is_rented())
    return fail_at(field + ".spotPricePerHour", kOnlyRented);
  if (type.reserved_price_per_hour && group.provider != ProviderKind::Aws)
    return fail_at(field + ".reservedPricePerHour", "only the provider aws has reservations");
  if (!type.accelerator.empty() && (group.provider != ProviderKind::Gcp || type.gpus.count == 0))
    return fail_at(field + ".accelerator",
                   "this is for the provider gcp, and for a type whose gpus are given");
  return check_currency(type.currency, field + ".currency");
}

Result<> complete_instance_types(NodeGroupSpec& spec) {
  if (spec.instance_types.size() > kMostInstanceTypes) {
    return fail_at("spec.instanceTypes", "at most {} types are allowed", kMostInstanceTypes);
  }
  std::set<std::string_view> seen;
  for (InstanceType& type : spec.instance_types) {
    const std::string field = fmt::format("spec.instanceTypes[{}]", seen.size());
    WEIR_TRY(check_name(type.name, field + ".name"));
    WEIR_TRY(fill_in(type, field, spec));
    WEIR_TRY(check(type, field, spec));
    if (!seen.insert(type.name).second)
      return fail_at(field + ".name", "{} is listed twice", in_quotes(type.name));
  }
  return {};
}

Result<> check_purchase(const NodeGroupSpec& spec) {
  // A launch template may name the reservation, if no node is bought in another way.
  const bool may_reserve =
      spec.aws && (!spec.aws->capacity_reservation_ids.empty() ||
                   (spec.aws->launch_template && std::ranges::all_of(spec.purchase, is_reserved)));
  std::set<Purchase> seen;
  for (const Purchase purchase : spec.purchase) {
    const std::string field = fmt::format("spec.purchase[{}]", seen.size());
    if (!seen.insert(purchase).second) return fail_at(field, "{} is listed twice", purchase);
    if (is_reserved(purchase) && !may_reserve)
      return fail_at(field, "{} needs the provider aws, and its capacityReservationIds", purchase);
  }
  if (spec.aws && !spec.aws->capacity_reservation_ids.empty() && std::ranges::none_of(seen, is_reserved))
    return fail_at(
        "spec.purchase",
        "to use the capacityReservationIds, list reservation, interruptibleReservation or capacityBlock");
  WEIR_TRY(check_price(spec.max_price_per_hour, "spec.maxPricePerHour"));
  if (spec.spot) WEIR_TRY(check_price(spec.spot->max_price, "spec.spot.maxPrice"));
  if (spec.spot && !seen.contains(Purchase::Spot))
    return fail_at("spec.spot", "list spot under purchase too");
  if (spec.spot && spec.spot->allocation_strategy && spec.provider != ProviderKind::Aws)
    return fail_at("spec.spot.allocationStrategy", "only the provider aws has these");
  return {};
}

Result<> check_warm_reserve(const WarmReserve& warm, const NodeGroupSpec& spec) {
  if (warm.nodes < 0 || warm.nodes > spec.max_nodes)
    return fail_at("spec.warm.nodes", "must be from 0 to maxNodes");
  if (warm.tflops < 0) return fail_at("spec.warm.tflops", "must not be negative");
  const auto has_figures = [](const InstanceType& type) {
    return type.gpus.count > 0 && find_gpu_model(type.gpus.model);
  };
  if ((warm.tflops > 0 || warm.gpu_memory > Bytes()) &&
      std::ranges::none_of(spec.instance_types, has_figures))
    return fail_at("spec.warm", "Weir knows the TFLOPS and memory of none of this group's GPUs; give nodes");
  return {};
}

/// The settings of the group's own cloud are needed, and no other's are allowed.
template <class Settings>
Result<> check_cloud(const std::optional<Settings>& settings, ProviderKind cloud,
                     const NodeGroupSpec& group) {
  const ProviderKind provider = group.provider;
  const std::string field = fmt::format("spec.{}", cloud);
  if (provider != cloud)
    return settings ? fail_at(field, "the group's provider is {}; remove this", provider) : Result<>();
  if (!settings)
    return fail_at(field, "the provider {0} needs this; see `weir explain nodegroup.spec.{0}`", cloud);
  return group.node_class.empty() ? check(*settings) : Result<>();
}

/// A managed node group is of one kind of node, which runs no agent.
Result<> check_managed(const NodeGroupSpec& spec) {
  if (spec.instance_types.size() != 1)
    return fail_at("spec.instanceTypes", "list just one; a pool may have a group for each type");
  if (spec.purchase.size() > 1) return fail_at("spec.purchase", "list either onDemand or spot");
  const std::initializer_list<std::pair<std::string_view, bool>> settings{
      {"lifecycle", spec.lifecycle.has_value()},
      {"orphanAfter", spec.orphan_after.has_value()},
      {"consolidateAfter", spec.consolidate_after.has_value()},
      {"warm", spec.warm.has_value()},
      {"spot", spec.spot.has_value()},
      {"interface", !spec.interface.empty()},
      {"lostAfter", spec.lost_after != NodeGroupSpec{}.lost_after}};
  for (const auto& [field, is_set] : settings) {
    if (is_set)
      return fail_at(fmt::format("spec.{}", field), "the provider eks has no such setting; remove it");
  }
  return spec.max_nodes ? Result<>() : fail_at("spec.maxNodes", kBoundsTheBill);
}

Result<> check_provider_settings(const NodeGroupSpec& spec) {
  if (!spec.node_class.empty() && spec.provider != ProviderKind::Aws &&
      spec.provider != ProviderKind::Alibaba)
    return fail_at("spec.nodeClass", "only the providers aws and alibaba take a class");
  WEIR_TRY(check_cloud(spec.eks, ProviderKind::Eks, spec));
  if (spec.is_managed()) WEIR_TRY(check_managed(spec));
  WEIR_TRY(check_cloud(spec.aws, ProviderKind::Aws, spec));
  WEIR_TRY(check_cloud(spec.gcp, ProviderKind::Gcp, spec));
  WEIR_TRY(check_cloud(spec.alibaba, ProviderKind::Alibaba, spec));
  if (is_cloud(spec.provider)) {
    if (!spec.max_nodes) return fail_at("spec.maxNodes", kBoundsTheBill);
    return check_extra_params(spec.extra_params, spec.provider);
  }
  constexpr std::string_view kOnlyClouds =
      "this applies only to a cloud's nodes that run an agent; remove it";
  if (!spec.server_url.empty()) return fail_at("spec.serverUrl", kOnlyClouds);
  if (!spec.pre_join.empty()) return fail_at("spec.preJoin", kOnlyClouds);
  if (spec.agent) return fail_at("spec.agent", kOnlyClouds);
  if (!spec.extra_params.empty()) return fail_at("spec.extraParams", kOnlyClouds);
  return {};
}

Result<> complete_rented(NodeGroupSpec& spec) {
  if (spec.instance_types.empty()) return fail_at("spec.instanceTypes", "list at least one type to rent");
  spec.max_nodes = spec.max_nodes.value_or(std::max(spec.min_nodes, kDefaultLocalNodes));
  spec.scale_down_after = spec.scale_down_after.value_or(Timeout{2min});
  spec.boot_timeout = spec.boot_timeout.value_or(Timeout{15min});
  if (!spec.is_managed()) {
    spec.orphan_after = spec.orphan_after.value_or(Timeout{6h});
    spec.consolidate_after = spec.consolidate_after.value_or(Timeout{5min});
  }
  if (spec.purchase.empty()) spec.purchase = {Purchase::OnDemand};
  WEIR_TRY(check_purchase(spec));
  WEIR_TRY(check_bootstrap(spec));
  if (spec.warm) WEIR_TRY(check_warm_reserve(*spec.warm, spec));
  if (spec.boot_timeout->length == 0ms) return fail_at("spec.bootTimeout", "no node can boot in no time");
  if (spec.orphan_after == Timeout{0ms})
    return fail_at("spec.orphanAfter", "every node would end before it had joined");
  return {};
}

Result<> check_static(const NodeGroupSpec& spec) {
  if (spec.scale_down_after) return fail_at("spec.scaleDownAfter", kOnlyRented);
  if (spec.boot_timeout) return fail_at("spec.bootTimeout", kOnlyRented);
  if (spec.orphan_after) return fail_at("spec.orphanAfter", kOnlyRented);
  if (spec.consolidate_after) return fail_at("spec.consolidateAfter", kOnlyRented);
  if (!spec.purchase.empty()) return fail_at("spec.purchase", kOnlyRented);
  if (spec.max_price_per_hour) return fail_at("spec.maxPricePerHour", kOnlyRented);
  if (spec.warm) return fail_at("spec.warm", kOnlyRented);
  if (spec.spot) return fail_at("spec.spot", kOnlyRented);
  if (spec.lifecycle) return fail_at("spec.lifecycle", kOnlyRented);
  return {};
}

/// As Linux has it.
Result<> check_interface(const std::string& name) {
  constexpr std::size_t kLongestName = 15;
  const auto is_allowed = [](char each) { return each > ' ' && each <= '~' && each != '/'; };
  if (name.size() <= kLongestName && std::ranges::all_of(name, is_allowed)) return {};
  return fail_at("spec.interface", "{} is not the name of a network interface, such as ib0", in_quotes(name));
}

Result<> complete_shared_paths(NodeGroupSpec& spec) {
  constexpr std::size_t kMostPaths = 64;
  const std::string field = "spec.sharedPaths";
  if (!spec.shared_paths.empty() && !is_cloud(spec.provider))
    return fail_at(field, "only a cloud's nodes are kept from jobs for their files; remove this");
  if (spec.shared_paths.size() > kMostPaths) return fail_at(field, "name at most {}", kMostPaths);
  for (std::string& path : spec.shared_paths) {
    WEIR_TRY(check_text(path, kLongestPath, field));
    const std::optional<std::string> normal = normal_path(path);
    if (!normal || !normal->starts_with('/'))
      return fail_at(field, "{} must be an absolute path, without ..", in_quotes(path));
    path = *normal;
  }
  return {};
}

}  // namespace

SystemReserve SystemReserve::of_kubernetes(Cpus cpus, Bytes memory) {
  const std::int64_t mebibytes_in_all = memory.units() / mebibytes(1).units();
  return {.cpus = Cpus(500) + cpus.part(2, 100), .memory = mebibytes(1536 + mebibytes_in_all * 3 / 100)};
}

Shape NodeGroupSpec::labelled(Shape shape) const {
  shape.labels.insert(node_labels.begin(), node_labels.end());
  return shape;
}

std::string what_nodes_are(const NodeGroupSpec& spec) {
  const EksSettings& eks = spec.eks.value();
  std::string text = fmt::format("{} {} {} {} {} {}", spec.instance_types.front().name, spec.purchase.front(),
                                 eks.node_role, join(eks.subnet_ids, ","), eks.ami_type, eks.disk_size);
  for (const Labels* labels : {&spec.node_labels, &eks.tags}) {
    text += '\n';
    for (const auto& [key, value] : *labels) text += fmt::format(" {}={}", key, value);
  }
  return text;
}

Result<> complete(NodeGroupSpec& spec) {
  WEIR_TRY(check_labels(spec.node_labels, "spec.nodeLabels"));
  WEIR_TRY(complete_instance_types(spec));
  WEIR_TRY(check_provider_settings(spec));
  WEIR_TRY(check_interface(spec.interface));
  WEIR_TRY(complete_shared_paths(spec));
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
