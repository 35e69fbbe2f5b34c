#include "control/budgets.hpp"

#include "control/books.hpp"
#include "control/engine_funding.hpp"
#include "control/markets.hpp"
#include "control/recalls.hpp"

namespace weir::control {
namespace {

Time next_renewal(const State& state, const Attempt& attempt) {
  return attempt.assigned_at + ((state.now - attempt.assigned_at) / kSlice + 1) * kSlice;
}

Time funded_until(const State& state, const Job& job, const Rank& rank) {
  const Attempt& attempt = job.attempts.back();
  const Time warned_at = job.spec().limit() ? attempt.assigned_at + job.spec().limit().value_or(0ms)
                                            : next_renewal(state, attempt);
  const Time recalled_at = attempt.recall ? attempt.recall->at : Time::max();
  return std::max(rank.must_end_by.value_or(std::min(warned_at, recalled_at) + attempt.grace), state.now);
}

/// Until when the workspace must expect to pay for the node, if at all.
std::optional<Time> reserved_until(const State& state, const LiveNode& node, const std::string& workspace) {
  const Node& stored = node.stored;
  const NodeGroup& group = state.configuration.groups.at(stored.group);
  std::optional<Time> used_until;
  for (const auto& [attempt, id] : node.attempts) {
    const Job& job = state.jobs.at(id);
    if (job.spec().workspace == workspace)
      used_until = std::max(used_until.value_or(state.now), funded_until(state, job, job.rank(attempt)));
  }
  if (!used_until && stored.rental.sponsor != workspace) return std::nullopt;
  if (stored.released_because) return state.now;
  const Time idle_from = stored.ready_at ? stored.idle_since.value_or(state.now)
                                         : std::max(stored.created_at + boot_time(group), state.now);
  return std::max(used_until.value_or(idle_from) + wind_down_time(group), state.now);
}

Money accrued(const State& state, const LiveNode& node, const std::string& workspace, Period period) {
  const Node& stored = node.stored;
  if (!stored.books)
    return cost_of(stored.launch.value().offer.price_per_hour(), state.now - stored.created_at);
  Money amount;
  for (const LedgerRow& row : open_rows(state, node)) {
    if (row.workspace == workspace && period.contains(row.period.from)) amount += row.cost.amount;
  }
  return amount;
}

/// Whether jobs with time limits have reserved all of its nodes beyond its next slice.
bool rides_free(const State& state, const Job& job) {
  return std::ranges::all_of(job.attempts.back().ranks, [&](const Rank& rank) {
    const auto outlasts_it = [&](const auto& attempt) {
      const Job& other = state.jobs.at(attempt.second);
      return other.spec().workspace == job.spec().workspace && other.spec().limit() &&
             funded_until(state, other, other.rank(attempt.first)) >= funded_until(state, job, rank);
    };
    const LiveNode* node = node_of(state, rank);
    return rank.ended_at || (node != nullptr && std::ranges::any_of(node->attempts, outlasts_it));
  });
}

bool is_fresh(const LiveNode& node) {
  const Node& stored = node.stored;
  return !stored.released_because && stored.idle_since == stored.ready_at;
}

/// For the boot and the idle time of so many nodes of a managed group, which has only one market.
Money overhead_of(const State& state, const NodeGroup& group, std::int64_t nodes) {
  const std::vector<Market>& markets = state.groups.at(group.metadata.name).markets;
  const Money price = markets.empty() ? Money() : markets.front().highest_price.value_or(Money());
  return cost_beyond_jobs(group, price.part(nodes, 1));
}

/// For what the nodes' books do not show: a job that waits in an engine, or runs on its own nodes.
void add_handover(const State& state, const Job& job, Period period, Account& account) {
  const Attempt& attempt = job.attempts.back();
  const Handover& handover = attempt.handover.value();
  const auto is_unplaced = [](const Rank& rank) { return rank.node_name.empty(); };
  if (std::ranges::any_of(attempt.ranks, is_unplaced)) {
    account.reserved += handover.reserved;
    if (const auto group = state.configuration.groups.find(handover.group);
        group != state.configuration.groups.end())
      account.for_managed_nodes +=
          std::min(overhead_of(state, group->second, std::ssize(attempt.ranks)), handover.reserved);
  }
  for (const Rank& rank : attempt.ranks) {
    const std::optional<Cost> price = price_by_gpu(attempt, rank);
    if (rank.ended_at || node_of(state, rank) != nullptr || handover.own_basis != Basis::Cash || !price ||
        price->currency != account.budget->currency)
      continue;
    account.reserved += cost_of(price->amount, funded_until(state, job, rank) - state.now);
    for (const LedgerRow& row : open_rows_by_gpu(job, rank, state.now))
      account.spent += period.contains(row.period.from) ? row.cost.amount : Money();
  }
}

}  // namespace

const Budget* budget_of(const State& state, const std::string& workspace) {
  const auto found = state.configuration.workspaces.find(workspace);
  if (found == state.configuration.workspaces.end()) return nullptr;
  const std::optional<Budget>& budget = found->second.spec.budget;
  return budget ? &*budget : nullptr;
}

Account account_of_workspace(const State& state, const std::string& workspace) {
  const Budget& budget = *budget_of(state, workspace);
  const Period period = period_around(state.now, budget.period);
  Account account{.budget = &budget};
  if (const auto past = state.spendings.find(workspace); past != state.spendings.end())
    account.spent = past->second.against(budget, state.now);
  Money fresh_in_engines;
  for (const auto& [token, id] : state.nodes_by_launch_token) {
    const LiveNode& node = state.nodes.at(id);
    const Offer& offer = node.stored.launch.value().offer;
    const auto until = reserved_until(state, node, workspace);
    if (!until || offer.type.currency != budget.currency) continue;
    const Money spent = accrued(state, node, workspace, period);
    const Money reserved = cost_of(offer.price_per_hour(), *until - state.now);
    const bool is_for_agents_jobs = is_fresh(node) && !node.stored.is_managed();
    (is_for_agents_jobs ? account.fresh_spent : account.spent) += spent;
    (is_for_agents_jobs ? account.fresh_reserved : account.reserved) += reserved;
    if (node.stored.is_managed() && is_fresh(node) && node.attempts.empty())
      fresh_in_engines += spent + reserved;
    if (node.stored.rental.sponsor == workspace) account.sponsored.emplace_back(&node, *until);
  }
  for (const auto& [pool, engine] : state.engines) {
    for (const auto& [id, handover] : engine.handovers) {
      const Job& job = state.jobs.at(handover.job);
      if (job.spec().workspace == workspace) add_handover(state, job, period, account);
    }
  }
  // The overhead that jobs in engines reserve is for those same nodes.
  const Money counted_twice = std::min(account.for_managed_nodes, fresh_in_engines);
  account.reserved -= counted_twice;
  account.for_managed_nodes -= counted_twice;
  return account;
}

bool can_pay_for(const State& state, const std::string& workspace, const NodeGroup& group,
                 std::int64_t nodes) {
  if (budget_of(state, workspace) == nullptr) return true;
  const Account account = account_of_workspace(state, workspace);
  return std::max(overhead_of(state, group, nodes) - account.for_managed_nodes, Money()) <=
         account.left_after({});
}

Duration wind_down_time(const NodeGroup& group) {
  const Duration to_terminate = group.spec.provider == ProviderKind::Local ? Duration(1s) : 1min;
  return group.spec.scale_down_after.value_or(Timeout{}).length.value_or(0ms) + to_terminate;
}

Money cost_beyond_jobs(const NodeGroup& group, Money price_per_hour) {
  return cost_of(price_per_hour, boot_time(group) + wind_down_time(group));
}

void note_spending(State& state, const LedgerRow& row) {
  if (row.basis != Basis::Cash || row.workspace.empty()) return;
  Spending& spending =
      state.spendings.try_emplace(row.workspace, Spending{.workspace = row.workspace}).first->second;
  spending.add(row.period.from, row.cost);
  state.journal.changes.spendings[row.workspace] = spending;
}

void set_sponsor(State& state, LiveNode& node, std::string workspace) {
  if (node.stored.rental.sponsor == workspace) return;
  close_books(state, node, state.now);
  node.stored.rental.sponsor = std::move(workspace);
  state.save(node);
}

void tend_sponsor(State& state, LiveNode& node) {
  // Closing the books of a node that is away would charge its jobs for time that they may not have run.
  if (!node.is_in_touch() || node.attempts.empty()) return;
  const NodeGroupSpec& group = state.group_spec(node);
  const std::string& sponsor = node.stored.rental.sponsor;
  const auto workspace_of = [&](const auto& attempt) -> const std::string& {
    return state.jobs.at(attempt.second).spec().workspace;
  };
  const bool is_kept_anyway =
      sponsor.empty() && state.groups.at(node.stored.group).kept_nodes() <= group.min_nodes;
  if (!is_kept_anyway && std::ranges::count(node.attempts, sponsor, workspace_of) == 0)
    set_sponsor(state, node, workspace_of(*node.attempts.begin()));
}

void watch_slices(State& state, const Job& job, Time first) {
  const bool is_sliced = job.attempts.back().basis == Basis::Cash && !job.spec().limit() &&
                         budget_of(state, job.spec().workspace) != nullptr;
  state.renewals.set(job.id, is_sliced ? std::optional(first) : std::nullopt);
}

void renew_slices(State& state) {
  ByName<std::vector<Job*>> due;
  while (const auto id = state.renewals.pop_due(state.now)) {
    Job& job = state.jobs.at(*id);
    due[job.spec().workspace].push_back(&job);
    state.renewals.set(*id, next_renewal(state, job.attempts.back()));
  }
  for (auto& [workspace, jobs] : due) {
    std::ranges::sort(jobs, std::greater(), [](const Job* job) {
      return std::pair(-job->spec().priority.value_or(kDefaultPriority), job->id);
    });
    // The account has their next slices in it already.
    for (Job* job : jobs) {
      const Account account = account_of_workspace(state, workspace);
      if (account.left_after({}) >= Money()) break;
      if (rides_free(state, *job)) continue;
      recall(
          state, *job, Cause::Budget,
          fmt::format("workspace {} cannot pay for another hour within its budget of {} {} a {}", workspace,
                      account.budget->amount, account.budget->currency, account.budget->period));
    }
  }
}

}  // namespace weir::control
