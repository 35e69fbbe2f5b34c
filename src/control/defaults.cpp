#include "control/defaults.hpp"

#include "control/lookup.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr Duration kUsualLease = 8h;

std::string origin_in(const auto& resource, std::string_view field) {
  return fmt::format("the {} of {} {}", field, lower(decltype(resource.spec)::kKind), resource.metadata.name);
}

void cap_grace(JobSpec& spec, Origins& origins, const Pool& pool) {
  if (spec.grace <= pool.spec.scheduler.grace_period) return;
  spec.grace = pool.spec.scheduler.grace_period;
  origins["grace"] = origin_in(pool, "gracePeriod");
}

}  // namespace

Result<> apply_template(const Configuration& configuration, const Workspace& workspace, const Stated& stated,
                        JobSpec& spec, Origins& origins) {
  const std::vector<std::string>& bound = workspace.spec.templates;
  if (spec.template_name.empty()) {
    spec.template_name = workspace.spec.default_template;
    if (spec.template_name.empty()) return {};
    origins["template"] = origin_in(workspace, "defaultTemplate");
  }
  const Template& chosen =
      *WEIR_TRY(find_named(configuration.templates, spec.template_name, "spec.template"));
  if (!bound.empty() && std::ranges::count(bound, spec.template_name) == 0) {
    return fail_at("spec.template", "workspace {} may use only the templates {}", workspace.metadata.name,
                   join_some(bound));
  }
  for (const std::string& field : fill_in(spec, stated, chosen.spec))
    origins[field] = "template " + spec.template_name;
  return {};
}

Result<std::pair<std::string, std::string>> default_pool(const Configuration& configuration,
                                                         const Workspace& workspace, const JobSpec& spec) {
  const bool is_auxiliary = spec.request().is_auxiliary();
  const std::string& name = workspace.metadata.name;
  if (is_auxiliary && !workspace.spec.default_auxiliary_pool.empty())
    return std::pair(workspace.spec.default_auxiliary_pool,
                     fmt::format("the defaultAuxiliaryPool of workspace {}", name));
  if (!workspace.spec.default_pool.empty())
    return std::pair(workspace.spec.default_pool, fmt::format("the defaultPool of workspace {}", name));
  for (const auto& [pool_name, pool] : configuration.pools) {
    if (std::ranges::count(pool.spec.default_for, is_auxiliary ? JobClass::Auxiliary : JobClass::Gpu) > 0)
      return std::pair(pool_name, fmt::format("the defaultFor of pool {}", pool_name));
  }
  if (configuration.pools.contains(kDefaultName))
    return std::pair(std::string(kDefaultName), std::string("the pool called default"));
  return fail_at("spec.pool", "name a pool: the workspace {} has no defaultPool, and none is called default",
                 name);
}

void adapt_priority(JobSpec& spec, Origins& origins, const Pool& pool, const Workspace& workspace) {
  if (spec.priority) return;
  const bool is_capped = workspace.spec.max_priority.value_or(kHighestPriority) < pool.spec.default_priority;
  spec.priority = is_capped ? workspace.spec.max_priority : pool.spec.default_priority;
  origins["priority"] = is_capped ? origin_in(workspace, "maxPriority") : origin_in(pool, "defaultPriority");
}

void adapt_times(JobSpec& spec, Origins& origins, const Pool& pool, const Workspace& workspace) {
  cap_grace(spec, origins, pool);
  if (spec.limit()) return;
  const bool is_open = !spec.time_limit;
  const auto limit_to = [&](std::optional<Duration> limit, std::string origin) {
    if (!limit || *limit >= spec.limit().value_or(Duration::max())) return;
    spec.time_limit = Timeout{limit};
    origins["timeLimit"] = std::move(origin);
  };
  if (is_open) limit_to(pool.spec.default_time_limit.length, origin_in(pool, "defaultTimeLimit"));
  if (is_open && !spec.limit() && spec.type == JobType::Lease)
    limit_to(kUsualLease, "the default for a lease");
  limit_to(pool.spec.max_time_limit.length, origin_in(pool, "maxTimeLimit"));
  limit_to(workspace.spec.max_time_limit, origin_in(workspace, "maxTimeLimit"));
}

bool is_default(std::string_view origin) {
  return origin.starts_with("the ");
}

}  // namespace weir::control
