#include "schedule/shares.hpp"

#include <cmath>
#include <numbers>

namespace weir::schedule {
namespace {

double mean_life(Duration half_life) {
  return static_cast<double>(half_life.count()) / std::numbers::ln2;
}

/// The part of any use that is forgotten in this time.
double faded(Duration time, Duration half_life) {
  return -std::expm1(-static_cast<double>(std::max(time, 0ms).count()) / mean_life(half_life));
}

/// What is remembered, at its end, of holding `gpus` for `time`.
double use_of(double gpus, Duration time, Duration half_life) {
  return gpus * mean_life(half_life) * faded(time, half_life);
}

Duration half_life_of(const UserShare& share) {
  return share.team->pool->policy.scheduler.half_life;
}

GpuAmount over(GpuAmount held, GpuAmount allowed) {
  return std::max(held - allowed, GpuAmount());
}

std::optional<GpuAmount> as_limit(std::optional<int> gpus) {
  return gpus ? std::optional(whole_gpus(*gpus)) : std::nullopt;
}

}  // namespace

double Meter::read(Time now, Duration half_life) const {
  if (!last_reading_ || last_reading_->first != now)
    last_reading_ = {now, value_ + (((rate_ * mean_life(half_life)) - value_) * faded(now - at_, half_life))};
  return last_reading_->second;
}

void Meter::add(double amount, Time now, Duration half_life) {
  value_ = read(now, half_life) + (amount * (1 - faded(at_ - now, half_life)));
  at_ = std::max(at_, now);
  last_reading_.reset();
}

void Meter::change_rate(double gpus, Time now, Duration half_life) {
  add(0, now, half_life);
  // Rounded to what a job can hold, so that sums of shares come back to nothing.
  const auto steps = static_cast<double>(kWholeGpu.units());
  rate_ = std::round((rate_ + gpus) * steps) / steps;
}

bool TeamShare::may_pin(GpuAmount more) const {
  const GpuAmount added = over(pinned() + more, guarantee) - over(pinned(), guarantee);
  return pool->guaranteed == GpuAmount() || added == GpuAmount() ||
         pool->pinned_over + added <= over(pool->capacity, pool->guaranteed);
}

void Shares::configure(Policies policies) {
  policies_ = std::move(policies);
  const auto is_gone = [&](const std::string& pool) { return !policies_.pools.contains(pool); };
  std::erase_if(users_, [&](const auto& each) { return is_gone(std::get<0>(each.first)); });
  std::erase_if(teams_, [&](const auto& each) { return is_gone(each.first.first); });
  std::erase_if(pools_, [&](const auto& each) { return is_gone(each.first); });

  for (const auto& [name, policy] : policies_.pools) {
    PoolShare& pool = pools_[name];
    pool.policy = policy;
    pool.guaranteed = pool.pinned_over = {};
  }
  for (const auto& [name, workspace] : policies_.workspaces) {
    for (const Quota& quota : workspace.quotas)
      pools_.at(quota.pool).guaranteed += whole_gpus(quota.guaranteed_gpus);
  }
  for (auto& [key, team] : teams_) apply_policy(key, team);
  for (auto& [key, share] : users_) share.weight = weight_of(share.past.user);
}

void Shares::apply_policy(const TeamKey& key, TeamShare& team) {
  const auto declared = policies_.workspaces.find(key.second);
  const WorkspaceSpec spec = declared == policies_.workspaces.end() ? WorkspaceSpec{} : declared->second;
  const Quota quota = spec.quota_in(key.first);
  team.guarantee = whole_gpus(quota.guaranteed_gpus);
  team.limit = as_limit(quota.max_gpus);
  team.total->weight = spec.weight;
  team.total->limit = as_limit(spec.max_gpus);
  team.pool->pinned_over += over(team.pinned(), team.guarantee);
}

int Shares::weight_of(const std::string& user) const {
  const auto found = policies_.user_weights.find(user);
  return found == policies_.user_weights.end() ? 1 : found->second;
}

UserShare& Shares::of(const std::string& pool, const std::string& workspace, const std::string& user) {
  if (const auto known = users_.find(std::tie(pool, workspace, user)); known != users_.end())
    return known->second;
  const auto [team, is_new] = teams_.try_emplace(
      {pool, workspace}, TeamShare{.pool = &pools_.at(pool), .total = &totals_[workspace]});
  if (is_new) apply_policy(team->first, team->second);
  return users_[{pool, workspace, user}] = {.team = &team->second,
                                            .weight = weight_of(user),
                                            .past = {.pool = pool, .workspace = workspace, .user = user},
                                            .turn = &turns_[{pool, user}]};
}

const TeamShare* Shares::find_team(const std::string& pool, const std::string& workspace) const {
  const auto found = teams_.find({pool, workspace});
  return found == teams_.end() ? nullptr : &found->second;
}

void Shares::count(TeamShare& team, const Holding& holding, int sign) {
  team.pool->pinned_over -= over(team.pinned(), team.guarantee);
  team.held += holding.all.part(sign, 1);
  team.total->held += holding.all.part(sign, 1);
  team.owned += holding.owned.part(sign, 1);
  if (!holding.preemptible) team.unpreemptible += holding.owned.part(sign, 1);
  team.pool->pinned_over += over(team.pinned(), team.guarantee);
}

void Shares::start_meters(UserShare& share, GpuAmount gpus, Period so_far) {
  const Duration half_life = half_life_of(share);
  for (Meter* meter : {&share.use, &share.team->use}) {
    meter->add(use_of(as_number(gpus), so_far.to - so_far.from, half_life), so_far.to, half_life);
    meter->change_rate(as_number(gpus), so_far.to, half_life);
  }
  if (so_far.from == so_far.to) *share.turn = ++last_turn_;
}

void Shares::stop_meters(UserShare& share, GpuAmount gpus, Period whole) {
  const Duration half_life = half_life_of(share);
  for (Meter* meter : {&share.use, &share.team->use})
    meter->change_rate(-as_number(gpus), whole.to, half_life);
  Usage& past = share.past;
  const double kept =
      static_cast<double>(past.gpu_milliseconds) * (1 - faded(whole.to - past.as_of, half_life));
  past.gpu_milliseconds = std::llround(kept + use_of(as_number(gpus), whole.to - whole.from, half_life));
  past.as_of = whole.to;
}

void Shares::learn_run_time(UserShare& share, Duration ran) {
  constexpr int kJobsRemembered = 4;
  const Duration typical = share.past.typical_run.value_or(ran);
  share.past.typical_run = typical + ((ran - typical) / kJobsRemembered);
}

void Shares::recall(const Usage& usage) {
  if (!pools_.contains(usage.pool)) return;
  UserShare& share = of(usage.pool, usage.workspace, usage.user);
  share.past = usage;
  for (Meter* meter : {&share.use, &share.team->use})
    meter->add(static_cast<double>(usage.gpu_milliseconds), usage.as_of, half_life_of(share));
}

std::vector<std::string> Shares::forget(const std::function<bool(const Usage&)>& is_gone) {
  std::vector<std::string> names;
  std::erase_if(users_, [&](const auto& each) {
    const UserShare& share = each.second;
    if (!is_gone(share.past)) return false;
    names.push_back(share.past.name());
    share.team->use.add(-static_cast<double>(share.past.gpu_milliseconds), share.past.as_of,
                        half_life_of(share));
    return true;
  });
  return names;
}

std::vector<Usage> Shares::usages() const {
  std::vector<Usage> usages;
  usages.reserve(users_.size());
  for (const auto& [key, share] : users_) usages.push_back(share.past);
  return usages;
}

void Shares::recall(const Turns& turns) {
  for (const auto& [key, turn] : turns) {
    turns_[key] = turn;
    last_turn_ = std::max(last_turn_, turn);
  }
}

}  // namespace weir::schedule
