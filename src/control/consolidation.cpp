#include "control/consolidation.hpp"

#include "control/admission.hpp"
#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/recalls.hpp"
#include "control/rentals.hpp"

namespace weir::control {
namespace {

constexpr Duration kLongestPayback = 6h;
constexpr Duration kShortestInterval = 1min;

bool may_move(const State& state, const Job& job) {
  const JobSpec& spec = job.spec();
  const SchedulerSpec& scheduler = state.configuration.pools.at(spec.pool).spec.scheduler;
  const auto was_moved = [](const Attempt& attempt) {
    return attempt.recall && attempt.recall->cause == Cause::Preempted;
  };
  return job.state == JobState::Running && job.attempts.back().ranks.size() == 1 && spec.preemptible &&
         scheduler.preemption && state.now - job.attempts.back().assigned_at >= scheduler.min_run_time &&
         !spec.max_cost && !job.hold && burst_after(state, spec).length &&
         std::ranges::none_of(job.attempts, was_moved);
}

Duration expected_rest(const State& state, const Job& job) {
  const Duration ran = state.now - job.attempts.back().assigned_at;
  const auto& typical = state.scheduler.board().cluster.find_tenant(job.id)->share->past.typical_run;
  return std::min({std::max(ran, typical.value_or(0ms) - ran),
                   job.spec().limit().value_or(Duration::max()) - ran, kLongestPayback});
}

/// What the nodes cost an hour that the jobs would keep or make Weir rent. Nothing if some would have to
/// wait.
std::optional<Money> price_elsewhere(const State& state, const LiveNode& leaving,
                                     std::span<const scale::Need> needs) {
  ByName<scale::Supply> supplies = current_supplies(state);
  // The scheduler would seat them on an idle node, which would otherwise have gone.
  Money idle_price;
  for (auto& [name, supply] : supplies) supply.coming.clear();
  for (const auto& [id, node] : state.nodes) {
    const bool has_free_gpus = node.used.gpus < whole_gpus(node.stored.shape().gpus.count);
    if (&node == &leaving || !has_free_gpus || !is_accepting(state, node)) continue;
    scale::OpenNode open = open_node(state, node);
    const auto could_take = [&](const scale::Need& need) {
      return need.pool->find_group(node.stored.group) != nullptr && claim_on(open.shape, need.demand);
    };
    if (std::ranges::none_of(needs, could_take)) continue;
    if (node.stored.launch && node.attempts.empty()) {
      idle_price = std::max(idle_price, node.stored.launch->offer.price_per_hour());
    } else {
      supplies.at(node.stored.group).coming.push_back(std::move(open));
    }
  }
  const scale::Plan plan = scale::plan_launches(needs, supplies);
  if (!plan.serves_all) return std::nullopt;
  Money price;
  for (const scale::Launch& launch : plan.launches) price += launch.offer.price_per_hour();
  return std::max(price, idle_price);
}

/// A job that is moved gives up its reservation, so its workspace must be able to make a new one.
bool can_pay_again(const State& state, const LiveNode& node) {
  ByName<Money> needed;
  for (const auto& [attempt, id] : node.attempts) {
    const JobSpec& spec = state.jobs.at(id).spec();
    if (budget_of(state, spec.workspace) == nullptr) continue;
    const std::vector<Rentable> rentables = rentables_for(state, spec, Money());
    const auto open = std::ranges::find_if(
        rentables, [&](const Rentable& each) { return each.bar == Bar::None && is_open(state, each); });
    if (open == rentables.end()) return false;
    needed[spec.workspace] += open->total();
  }
  return std::ranges::all_of(
      needed, [&](const auto& each) { return each.second <= budget_status(state, each.first).left; });
}

bool is_worth_vacating(const State& state, const LiveNode& node) {
  const NodeGroup& group = state.configuration.groups.at(node.stored.group);
  const Offer& offer = node.stored.launch.value().offer;
  if (is_reserved(offer.purchase) || group.spec.warm ||
      state.groups.at(node.stored.group).kept_nodes() <= group.spec.min_nodes)
    return false;
  std::vector<scale::Need> needs;
  Duration rest{};
  Money loss;
  for (const auto& [attempt, id] : node.attempts) {
    const Job& job = state.jobs.at(id);
    if (!may_move(state, job)) return false;
    needs.push_back({.pool = &state.scheduler.board().shares.pools().at(job.spec().pool).policy,
                     .demand = job.spec().request().on_one_node(),
                     .jobs = 1});
    rest = std::max(rest, expected_rest(state, job));
    loss += cost_of(share_of(offer.price_per_hour(), node.stored.shape(), job.rank(attempt).claim),
                    state.now - job.attempts.back().assigned_at);
  }
  if (cost_of(offer.price_per_hour(), rest) <= loss || !can_pay_again(state, node)) return false;
  const std::optional<Money> price = price_elsewhere(state, node, needs);
  return price && *price < offer.price_per_hour() &&
         cost_of(offer.price_per_hour() - *price, rest) > loss + cost_beyond_jobs(group, *price);
}

}  // namespace

bool watch_sparseness(State& state, LiveNode& node, Alarm& alarm) {
  const bool is_sparse =
      node.used.gpus > GpuAmount() && is_accepting(state, node) &&
      node.used.gpus.part(2, 1) <= whole_gpus(node.stored.launch.value().type().gpus.count);
  const auto after = state.group_spec(node).consolidate_after.value_or(Timeout{}).length;
  if (!is_sparse || !after) {
    node.sparse_due.reset();
  } else if (!node.sparse_due) {
    node.sparse_due = state.now + *after;
  }
  return alarm.due(node.sparse_due);
}

void consolidate(State& state) {
  for (auto& [name, live] : state.groups) {
    for (const NodeId id : live.sparse) {
      LiveNode& node = state.nodes.at(id);
      const Duration after =
          state.group_spec(node).consolidate_after.value_or(Timeout{}).length.value_or(0ms);
      node.sparse_due = state.now + std::max(after, kShortestInterval);
      state.touch(node);
      if (!is_worth_vacating(state, node)) continue;
      node.stored.rental.is_vacated = true;
      state.save(node);
      recall_all(
          state, node, Cause::Preempted,
          fmt::format("moved off the node {}, which was mostly empty, to save money", node.stored.name));
      return;
    }
  }
}

}  // namespace weir::control
