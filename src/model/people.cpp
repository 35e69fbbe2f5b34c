#include "model/people.hpp"

#include <set>

#include "model/pool.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

Result<> check_weight(int weight) {
  return weight >= 1 ? Result<>() : fail_at("spec.weight", "must be at least 1");
}

Result<> check_account_id(const UserSpec& spec, std::optional<std::int64_t> id, std::string field) {
  // One more is what system calls read as "leave unchanged".
  constexpr std::int64_t kLargestId = 0xFFFF'FFFE;
  if (!id) return {};
  if (spec.unix_account.empty()) return fail_at(std::move(field), "this needs a unixAccount");
  if (*id < 0 || *id > kLargestId) return fail_at(std::move(field), "must be from 0 to {}", kLargestId);
  return {};
}

}  // namespace

Quota WorkspaceSpec::quota_in(std::string_view pool) const {
  const auto found = std::ranges::find(quotas, pool, &Quota::pool);
  return found == quotas.end() ? Quota{.pool = std::string(pool)} : *found;
}

Result<> complete(WorkspaceSpec& spec) {
  if (spec.max_gpus.value_or(0) < 0) return fail_at("spec.maxGpus", "must not be negative");
  if (spec.max_priority) WEIR_TRY(check_priority(*spec.max_priority, "spec.maxPriority"));
  if (spec.max_time_limit == 0ms) return fail_at("spec.maxTimeLimit", "must be more than 0");
  if (spec.max_requests.value_or(0) < 0) return fail_at("spec.maxRequests", "must not be negative");
  if (!spec.templates.empty() && !spec.default_template.empty() &&
      std::ranges::count(spec.templates, spec.default_template) == 0)
    return fail_at("spec.defaultTemplate", "must be one of the workspace's templates");
  if (!spec.default_pool.empty() && !spec.may_use(spec.default_pool))
    return fail_at("spec.defaultPool", "must be one of the workspace's pools");
  if (!spec.default_auxiliary_pool.empty() && !spec.may_use(spec.default_auxiliary_pool))
    return fail_at("spec.defaultAuxiliaryPool", "must be one of the workspace's pools");
  if (spec.budget) {
    WEIR_TRY(check_amount(spec.budget->amount, "spec.budget.amount"));
    WEIR_TRY(check_currency(spec.budget->currency, "spec.budget.currency"));
  }
  std::set<std::string_view> seen;
  for (const Quota& quota : spec.quotas) {
    const std::string field = fmt::format("spec.quotas[{}]", seen.size());
    if (!seen.insert(quota.pool).second)
      return fail_at(field + ".pool", "{} is listed twice", in_quotes(quota.pool));
    if (quota.max_gpus.value_or(0) < 0) return fail_at(field + ".maxGpus", "must not be negative");
    if (quota.guaranteed_gpus < 0) return fail_at(field + ".guaranteedGpus", "must not be negative");
    for (const auto& limit : {quota.max_gpus, spec.max_gpus}) {
      if (limit && quota.guaranteed_gpus > *limit)
        return fail_at(field + ".guaranteedGpus", "must be at most the maxGpus of {}", *limit);
    }
  }
  return check_weight(spec.weight);
}

std::optional<Role> UserSpec::role_in(std::string_view workspace) const {
  const auto found = std::ranges::find(workspaces, workspace, &Membership::name);
  return found == workspaces.end() ? std::nullopt : std::optional(found->role);
}

Result<> complete(UserSpec& spec) {
  constexpr std::size_t kLongestAccount = 256;
  const std::string& account = spec.unix_account;
  // Directory services allow far more than useradd does, so only what could be misread is refused.
  if (account.size() > kLongestAccount || account.starts_with('-') || account.contains(':') ||
      printable(account) != account || parse_integer(account)) {
    return fail_at("spec.unixAccount", "{} is not the name of a Unix account", in_quotes(account));
  }
  WEIR_TRY(check_account_id(spec, spec.uid, "spec.uid"));
  WEIR_TRY(check_account_id(spec, spec.gid, "spec.gid"));
  std::set<std::string_view> seen;
  for (const Membership& membership : spec.workspaces) {
    const std::string field = fmt::format("spec.workspaces[{}].name", seen.size());
    if (!seen.insert(membership.name).second)
      return fail_at(field, "{} is listed twice", in_quotes(membership.name));
  }
  return check_weight(spec.weight);
}

}  // namespace weir
