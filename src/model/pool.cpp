#include "model/pool.hpp"

#include <set>

#include "model/text.hpp"

namespace weir {
namespace {

Result<> check(const SchedulerSpec& scheduler) {
  if (scheduler.half_life < 1s) return fail_at("spec.scheduler.halfLife", "must be at least 1s");
  if (scheduler.overdue_after.length == 0ms)
    return fail_at("spec.scheduler.overdueAfter", "must be more than 0; to turn it off, write never");
  if (scheduler.max_slices < 1) return fail_at("spec.scheduler.maxSlices", "must be at least 1");
  if (scheduler.time_slice.length == 0ms)
    return fail_at("spec.scheduler.timeSlice", "must be more than 0; to turn it off, write never");
  if (scheduler.time_slice.length && !scheduler.preemption)
    return fail_at("spec.scheduler.timeSlice", "this needs preemption, which is off");
  return {};
}

Result<> check_time_limits(const PoolSpec& spec) {
  constexpr std::string_view kZero = "must be more than 0; for no limit, write never";
  const auto& longest = spec.max_time_limit.length;
  if (longest == 0ms) return fail_at("spec.maxTimeLimit", kZero);
  if (spec.default_time_limit.length == 0ms) return fail_at("spec.defaultTimeLimit", kZero);
  if (longest && spec.default_time_limit.length > longest)
    return fail_at("spec.defaultTimeLimit", "must be at most the maxTimeLimit of {}", *longest);
  return {};
}

/// Only Weir's own placement and agents heed these.
Result<> check_for_engine(const PoolSpec& spec) {
  const PoolSpec usual;
  const std::initializer_list<std::pair<std::string_view, bool>> settings{
      {"scheduler.fitting", spec.scheduler.fitting != usual.scheduler.fitting},
      {"scheduler.minRunTime", spec.scheduler.min_run_time != usual.scheduler.min_run_time},
      {"scheduler.timeSlice", spec.scheduler.time_slice != usual.scheduler.time_slice},
      {"scheduler.maxSlices", spec.scheduler.max_slices != usual.scheduler.max_slices},
      {"auxiliaryPlacesPerNode", spec.auxiliary_places_per_node != usual.auxiliary_places_per_node},
      {"maxUploadSize", spec.max_upload_size != usual.max_upload_size},
      {"maxOutputSize", spec.max_output_size != usual.max_output_size},
      {"idleThreshold", spec.idle_threshold != usual.idle_threshold},
      {"container", spec.container.has_value()},
      {"nodeGroups", !spec.engine->kubernetes && !spec.node_groups.empty()}};
  for (const auto& [field, is_set] : settings) {
    if (is_set)
      return fail_at(fmt::format("spec.{}", field), "this has no effect in a pool that {} runs; remove it",
                     spec.engine->name());
  }
  return check(*spec.engine);
}

}  // namespace

Result<> check_priority(int priority, std::string field) {
  if (priority >= 1 && priority <= kHighestPriority) return {};
  return fail_at(std::move(field), "must be from 1 to {}", kHighestPriority);
}

Result<> complete(PoolSpec& spec) {
  constexpr Bytes kSmallestLog{4096};
  if (spec.engine) WEIR_TRY(check_for_engine(spec));
  std::set<std::string_view> seen;
  for (const std::string& group : spec.node_groups) {
    const std::string field = fmt::format("spec.nodeGroups[{}]", seen.size());
    if (!seen.insert(group).second) return fail_at(field, "{} is listed twice", in_quotes(group));
  }
  if (spec.auxiliary_places_per_node < 0)
    return fail_at("spec.auxiliaryPlacesPerNode", "must not be negative");
  if (spec.max_log_size < kSmallestLog)
    return fail_at("spec.maxLogSize", "must be at least {}", kSmallestLog);
  WEIR_TRY(check_priority(spec.default_priority, "spec.defaultPriority"));
  if (spec.idle_threshold < 1 || spec.idle_threshold > 100)
    return fail_at("spec.idleThreshold", "must be from 1 to 100");
  if (spec.container) WEIR_TRY(check(*spec.container, "spec.container"));
  WEIR_TRY(check_time_limits(spec));
  return check(spec.scheduler);
}

}  // namespace weir
