#include "api/dialects/pcs/group_settings.hpp"

#include "model/catalog.hpp"
#include "model/ec2_shapes.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

constexpr int kUsualIdleSeconds = 600;
/// In the order of PurchaseOption.
constexpr std::array kPurchases{Purchase::OnDemand, Purchase::Spot, Purchase::CapacityBlock,
                                Purchase::InterruptibleReservation};

template <class To, class From>
To recast(std::optional<From> value) {
  return static_cast<To>(value.value_or(From{}));
}

Text unless_empty(const std::string& text) {
  return text.empty() ? Text() : text;
}

std::vector<LifecycleScript> to_native(const Items<Script>& scripts) {
  std::vector<LifecycleScript> native;
  for (const Script& each : scripts.value_or(std::vector<Script>())) {
    native.push_back({.name = each.name,
                      .location = each.source.location,
                      .s3_version_id = each.source.s3_version_id.value_or(""),
                      .checksum = each.source.checksum.value_or(""),
                      .arguments = each.arguments.value_or(std::vector<std::string>()),
                      .on_error = recast<OnError>(each.on_error),
                      .run_on = recast<RunOn>(each.execution)});
  }
  return native;
}

std::optional<Lifecycle> to_native(const std::optional<LifecycleActions>& actions) {
  if (!actions) return std::nullopt;
  return Lifecycle{.node_bootstrapped = to_native(actions->stages.node_bootstrapped),
                   .node_ready = to_native(actions->stages.node_ready),
                   .caching = recast<Caching>(actions->caching)};
}

/// PCS has no form for an inline script.
Items<Script> from_native(const std::vector<LifecycleScript>& native) {
  std::vector<Script> scripts;
  for (const LifecycleScript& each : native) {
    if (each.location.empty()) continue;
    scripts.push_back({.name = each.name,
                       .source = {.location = each.location,
                                  .s3_version_id = unless_empty(each.s3_version_id),
                                  .checksum = unless_empty(each.checksum)},
                       .arguments = each.arguments,
                       .on_error = static_cast<ScriptOnError>(each.on_error),
                       .execution = static_cast<ExecutionPolicy>(each.run_on)});
  }
  return scripts.empty() ? Items<Script>() : scripts;
}

std::optional<LifecycleActions> from_native(const std::optional<Lifecycle>& native) {
  if (!native) return std::nullopt;
  return LifecycleActions{.stages = {.node_bootstrapped = from_native(native->node_bootstrapped),
                                     .node_ready = from_native(native->node_ready)},
                          .caching = static_cast<CachingPolicy>(native->caching)};
}

AllocationStrategy strategy_of(const GroupSettings& settings) {
  return settings.spot.value_or(SpotOptions{}).strategy.value_or(AllocationStrategy::PriceCapacityOptimized);
}

/// Members that PCS requires stay as they were written if the spec has lost them.
void take_from_aws(GroupSettings& settings, const NodeGroupSpec& spec) {
  const AwsSettings& aws = spec.aws.value();
  settings.ami_id = unless_empty(aws.image_id);
  if (!aws.subnet_ids.empty()) settings.subnet_ids = aws.subnet_ids;
  if (aws.instance_profile.starts_with("arn:")) settings.instance_profile = aws.instance_profile;
  if (const auto& native = aws.launch_template; native && !native->id.empty())
    settings.launch_template = {.id = native->id,
                                .version = unless_empty(native->version).value_or("$Default")};
  if (const auto* known = std::ranges::find(kPurchases, spec.purchase.front()); known != kPurchases.end())
    settings.purchase = static_cast<PurchaseOption>(known - kPurchases.begin());
  const auto strategy = spec.spot.value_or(SpotSettings{}).allocation_strategy;
  if (strategy && strategy != strategy_of(settings)) settings.spot = SpotOptions{strategy};
}

void put_into_aws(NodeGroupSpec& spec, const GroupSettings& update, const GroupSettings& whole) {
  AwsSettings& aws = spec.aws.value();
  if (update.ami_id) aws.image_id = *update.ami_id;
  if (update.subnet_ids) aws.subnet_ids = *update.subnet_ids;
  if (update.instance_profile) aws.instance_profile = *update.instance_profile;
  if (const auto& given = update.launch_template)
    aws.launch_template = {.id = given->id, .version = given->version};
  if (update.purchase) spec.purchase = {kPurchases.at(std::to_underlying(*update.purchase))};
  if (!update.purchase && !update.spot) return;
  SpotSettings spot = spec.spot.value_or(SpotSettings{});
  spot.allocation_strategy = strategy_of(whole);
  spec.spot = std::ranges::count(spec.purchase, Purchase::Spot) > 0 ? std::optional(spot) : std::nullopt;
}

}  // namespace

int idle_seconds_of(const ClusterRecord& cluster) {
  return cluster.settings.slurm.value_or(ClusterSlurm{}).idle_seconds.value_or(kUsualIdleSeconds);
}

GroupSettings settings_of(const Group& group, const ClusterRecord& cluster) {
  const NodeGroupSpec& spec = group.native->as_declared();
  GroupSettings settings = group.record.settings;
  settings.scaling = {.least = spec.min_nodes, .most = spec.max_nodes.value_or(spec.min_nodes)};
  settings.purchase = settings.purchase.value_or(PurchaseOption::OnDemand);
  if (spec.aws) take_from_aws(settings, spec);
  if (to_native(settings.lifecycle) != spec.lifecycle) settings.lifecycle = from_native(spec.lifecycle);

  constexpr Duration kLongestIdle = std::chrono::seconds(kLongestIdleSeconds);
  const Duration idle = spec.scale_down_after.value_or(Timeout{}).length.value_or(kLongestIdle);
  const int seconds = static_cast<int>(std::min(idle, kLongestIdle) / 1s);
  if (seconds != settings.slurm.value_or(GroupSlurm{}).idle_seconds.value_or(idle_seconds_of(cluster)))
    lay_over(settings, {.slurm = GroupSlurm{{.idle_seconds = seconds}}});
  return settings;
}

void put_into(NodeGroupSpec& spec, const GroupSettings& update, const GroupSettings& whole,
              const ClusterRecord& cluster) {
  if (update.scaling) {
    spec.min_nodes = update.scaling->least;
    spec.max_nodes = update.scaling->most;
  }
  if (update.lifecycle) spec.lifecycle = to_native(update.lifecycle);
  if (update.slurm.value_or(GroupSlurm{}).idle_seconds || !spec.scale_down_after) {
    const std::optional<int> own = whole.slurm.value_or(GroupSlurm{}).idle_seconds;
    spec.scale_down_after = Timeout{std::chrono::seconds(own.value_or(idle_seconds_of(cluster)))};
  }
  if (spec.aws) put_into_aws(spec, update, whole);
}

Result<InstanceType> instance_type_named(const std::string& name, ProviderKind provider) {
  if (find_in_catalog(ProviderKind::Aws, name) != nullptr) return InstanceType{.name = name};
  std::optional<InstanceType> type = ec2_type_without_gpus(name);
  if (!type) {
    return fail_at("instanceConfigs",
                   "Weir does not know the shape of {}; it knows those of `weir get offers --provider aws`, "
                   "and the c, m, r and t families from the size large on",
                   in_quotes(name));
  }
  if (provider == ProviderKind::Local) type->price_per_hour = Money();
  return *std::move(type);
}

std::vector<std::string> only_for_slurm(const GroupSettings& settings) {
  const GroupSlurm slurm = settings.slurm.value_or(GroupSlurm{});
  std::vector<std::string> lines;
  note_slurm_settings(lines, "slurmCustomSettings", slurm.custom);
  if (slurm.gres && !slurm.gres->empty())
    lines.emplace_back("slurmConfiguration.gresCustomSettings: Weir's agent finds a node's GPUs by itself");
  return lines;
}

std::vector<std::string> not_acted_on(const GroupSettings& settings, ProviderKind provider) {
  std::vector<std::string> lines = only_for_slurm(settings);
  if (provider == ProviderKind::Local) {
    lines.emplace_back(
        "amiId, subnetIds, customLaunchTemplate, iamInstanceProfileArn, purchaseOption, spotOptions: "
        "the local provider has no use for these");
  }
  return lines;
}

std::string setting_behind(const std::string& field) {
  constexpr auto kSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"spec.aws.imageId", "amiId"},
      {"spec.aws.instanceProfile", "iamInstanceProfileArn"},
      {"spec.aws.launchTemplate", "customLaunchTemplate"},
      {"spec.aws.subnetIds", "subnetIds"},
      {"spec.instanceTypes", "instanceConfigs"},
      {"spec.lifecycle", "nodeLifecycleActions.stages"},
      {"spec.nodeGroups", "computeNodeGroupConfigurations"},
      {"spec.purchase", "purchaseOption"},
  });
  for (const auto& [native, setting] : kSettings) {
    if (field.starts_with(native)) return fmt::format("{}{}", setting, field.substr(native.size()));
  }
  return field;
}

}  // namespace weir::api::pcs
