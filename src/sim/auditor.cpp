#include "sim/auditor.hpp"

#include "control/admission.hpp"
#include "control/books.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/views.hpp"
#include "manifest/codec.hpp"

namespace weir::sim {
namespace {

using manifest::to_json;

Money cost_until(const Books& books, Time time) {
  return books.price_per_hour.amount.part((time - books.opened_at).count(), Duration(1h).count());
}

/// Whether enough nodes of one group and shape have room, beside all that runs on them or is promised.
bool has_room_for(const control::State& state, const Job& job) {
  const JobSpec& spec = job.spec();
  const PoolSpec& pool = state.configuration.pools.at(spec.pool).spec;
  std::map<std::pair<std::string, Shape>, int> nodes;
  for (const auto& [id, node] : state.nodes) {
    if (std::ranges::count(pool.node_groups, node.stored.group) == 0 || !control::is_accepting(state, node))
      continue;
    const scale::OpenNode open = control::open_node(state, node);
    const auto spread = spread_over(open.shape, control::current_terms(state, job.id)->request);
    if (spread && open.room.holds(spread->each, pool.auxiliary_places_per_node) &&
        ++nodes[{node.stored.group, open.shape}] == spread->all_nodes())
      return true;
  }
  return false;
}

}  // namespace

void Auditor::stored(const Changes& changes) {
  has_new_commit_ = true;
  for (const LedgerRow& row : changes.ledger) {
    stage_.expect(row.cost.amount >= Money(), 10, "node {} has a negative {} row", row.node, row.expense);
    ledger_.push_back(row);
    ledger_by_node_[row.node] += row.cost.amount;
    ledger_by_job_[row.job] += row.cost.amount;
  }
  for (const auto& submission : changes.submissions) {
    const JobId id{.submission = submission->id};
    for (auto job = jobs_.lower_bound(id); job != jobs_.upper_bound(last_under(id)); ++job)
      job->second.submission = submission;
  }
  for (const Job& job : changes.jobs) {
    check_history(job);
    if (is_finished(job.state)) check_result(job);
    jobs_[job.id] = job;
  }
  for (const Node& node : changes.nodes) {
    const auto [entry, is_new] = nodes_.insert_or_assign(node.id, node);
    if (!node.launch) continue;
    intents_[node.launch->token] = node.id;
    if (node.books) {
      std::vector<Books>& prices = prices_[node.id];
      if (prices.empty() || prices.back().opened_at != node.books->opened_at) prices.emplace_back();
      prices.back() = *node.books;
    }
    if (is_new) check_launch(node);
  }
  for (const Node& node : changes.nodes) {
    if (node.gone_at) check_final_bill(node);
  }
}

void Auditor::loaded(const Snapshot& snapshot) {
  const auto unfinished =
      std::ranges::count_if(jobs_, [](const auto& each) { return !is_finished(each.second.state); });
  const auto not_gone = std::ranges::count_if(nodes_, [](const auto& each) { return !each.second.gone_at; });
  stage_.expect(std::ssize(snapshot.jobs) == unfinished && std::ssize(snapshot.nodes) == not_gone, 1,
                "jobs or nodes were lost in a restart");
  for (const Job& job : snapshot.jobs) {
    const Job& written = jobs_.at(job.id);
    stage_.expect(to_json(job) == to_json(written) && job.spec() == written.spec(), 1,
                  "job {} changed in a restart", job.id);
  }
  for (const Node& node : snapshot.nodes)
    stage_.expect(to_json(node) == to_json(nodes_.at(node.id)), 1, "{} changed in a restart", node.name);
}

void Auditor::acknowledged_submission(SubmissionId id) {
  const auto job = jobs_.lower_bound({.submission = id});
  stage_.expect(job != jobs_.end() && job->first.submission == id, 1,
                "job {} was acknowledged and is not stored", id);
}

void Auditor::acknowledged_cancellation(JobId id) {
  for (auto job = jobs_.lower_bound(id); job != jobs_.upper_bound(last_under(id)); ++job) {
    stage_.expect(is_finished(job->second.state) || job->second.state == JobState::Stopping, 1,
                  "the cancellation of job {} was acknowledged and is not stored", job->first);
  }
}

void Auditor::check_history(const Job& job) {
  const auto open =
      std::ranges::count_if(job.attempts, [](const Attempt& attempt) { return !attempt.ended_at; });
  stage_.expect(open == (job.has_current_attempt() ? 1 : 0), 3, "job {} is {} with {} current attempts",
                job.id, job.state, open);
  const auto excused = std::ranges::count_if(job.attempts, [](const Attempt& attempt) {
    return attempt.ended_at && (attempt.cause == Cause::Interrupted || attempt.cause == Cause::Preempted ||
                                attempt.cause == Cause::Budget || attempt.cause == Cause::NodeFault);
  });
  const auto was_preempted = [](const Attempt& attempt) {
    return attempt.preemption || attempt.cause == Cause::Preempted;
  };
  stage_.expect(job.spec().preemptible || std::ranges::none_of(job.attempts, was_preempted), 3,
                "job {} was preempted against its will", job.id);
  stage_.expect(std::ssize(job.attempts) - excused <= job.spec().retries + 1, 3,
                "job {} has run more often than it asked to", job.id);

  const auto before = jobs_.find(job.id);
  if (before == jobs_.end()) return;
  stage_.expect(!is_finished(before->second.state), 3, "job {} changed after it had finished", job.id);
  for (std::size_t index = 0; index < before->second.attempts.size(); ++index) {
    const Attempt& was = before->second.attempts[index];
    stage_.expect(!was.ended_at || to_json(was) == to_json(job.attempts.at(index)), 3,
                  "attempt {} of job {} changed after it had ended", index + 1, job.id);
  }
}

void Auditor::check_result(const Job& job) {
  stage_.expect(job.conclusion && !job.conclusion->message.empty(), 9, "job {} finished without a cause",
                job.id);
  Money charged;
  for (const Attempt& attempt : job.attempts) {
    charged += attempt.cost().amount;
    for (const Rank& rank : attempt.ranks) {
      if (!rank.exit_code) continue;
      const Process& truth = stage_.processes.at(rank.id);
      stage_.expect(truth.outcome && truth.outcome->exit_code == rank.exit_code, 3,
                    "attempt {} has an exit code that is not its own", rank.id);
      stage_.expect(host_.stored_log_size(rank.id) == truth.log_size, 1,
                    "attempt {} ended without all of its log", rank.id);
    }
  }
  stage_.expect(charged == ledger_by_job_[to_text(job.id)], 10,
                "job {} shows another cost than the ledger has for it", job.id);
}

void Auditor::check_launch(const Node& node) {
  const auto count = std::ranges::count_if(
      nodes_, [&](const auto& each) { return each.second.group == node.group && !each.second.gone_at; });
  const auto max_nodes = host_.state()->configuration.groups.at(node.group).spec.max_nodes;
  stage_.expect(count <= max_nodes, 2, "launching {} takes its group past maxNodes", node.name);
}

void Auditor::check_final_bill(const Node& node) {
  stage_.expect(ledger_by_node_[node.id] == node.cost.amount, 10, "the rows of {} do not add up to its cost",
                node.name);
  if (!node.launch) return;
  for (const Cloud::Server& server : cloud_.servers()) {
    const Instance& instance = server.instance;
    if (instance.token != node.launch->token) continue;
    // An agent can join before its instance is known, and then the books open with the intent.
    std::vector<Books>& prices = prices_[node.id];
    if (prices.empty())
      prices.push_back(
          {.price_per_hour = node.launch->type().price().value(), .opened_at = instance.launched_at});
    const Time from = prices.front().opened_at;
    stage_.expect(from <= instance.launched_at && instance.terminated_at <= node.gone_at, 6,
                  "{} was not billed for all of its life", node.name);
    // One that came and went unseen, while the server was away, can leave no trace.
    if (!node.instance && !node.ready_at) continue;
    Money due;
    for (auto each = prices.begin(); each != prices.end(); ++each)
      due += cost_until(*each, each + 1 == prices.end() ? *node.gone_at : each[1].opened_at);
    stage_.expect(node.cost.amount == due, 10, "{} does not cost its price times its life", node.name);
  }
}

void Auditor::check() {
  check_instances();
  const control::State* state = host_.state();
  if (state == nullptr) return;
  check_waiting(*state);
  if (!std::exchange(has_new_commit_, false)) return;
  check_capacity(*state);
  check_budgets(*state);
  check_limits(*state);
  check_stored(*state);
  check_open_books(*state);
}

/// Whatever the controller would show must be on disk, or a restart would take it back.
void Auditor::check_stored(const control::State& state) {
  for (const auto& [id, job] : state.jobs) {
    // Comparing every waiting job after every commit would take most of the simulation's time.
    const bool is_same = jobs_.contains(id) && jobs_.at(id).state == job.state &&
                         (job.attempts.empty() || to_json(jobs_.at(id)) == to_json(job));
    stage_.expect(is_same, 1, "job {} has changes that were not stored", id);
  }
  for (const auto& [id, node] : state.nodes) {
    stage_.expect(nodes_.contains(id) && to_json(nodes_.at(id)) == to_json(node.stored), 1,
                  "{} has changes that were not stored", node.stored.name);
  }
}

void Auditor::check_capacity(const control::State& state) {
  std::map<NodeId, Claim> used;
  std::map<std::pair<NodeId, int>, GpuAmount> gpus;
  for (const auto& [id, job] : state.jobs) {
    if (!job.has_current_attempt()) continue;
    for (const Rank& rank : job.attempts.back().ranks) {
      if (rank.ended_at) continue;
      used[rank.node] += rank.claim;
      for (const int gpu : rank.gpus) {
        stage_.expect((gpus[{rank.node, gpu}] += std::min(rank.claim.gpus, kWholeGpu)) <= kWholeGpu, 2,
                      "more than all of GPU {} of {} is given out", gpu, rank.node_name);
      }
    }
  }
  for (const auto& [id, node] : state.nodes) {
    const Claim& held = used[id];
    // A node may shrink under its jobs, but no start may take it past what it has.
    const bool has_grown = !node.attempts.empty() && node.attempts.rbegin()->first > newest_attempt_;
    stage_.expect(held == node.used && (!has_grown || is_within(node.stored.shape(), held)), 2,
                  "{} is past its capacity", node.stored.name);
  }
}

void Auditor::check_budgets(const control::State& state) {
  std::set<std::string> renting;
  for (const auto& [id, job] : state.jobs) {
    if (job.has_current_attempt() && job.attempts.back().basis == Basis::Cash &&
        job.attempts.back().ranks.front().id > newest_attempt_)
      renting.insert(job.spec().workspace);
  }
  for (auto node = state.nodes.upper_bound(newest_node_); node != state.nodes.end(); ++node)
    renting.insert(node->second.stored.rental.sponsor);
  newest_node_ = {state.counters.node};

  for (const auto& [name, workspace] : state.configuration.workspaces) {
    const std::optional<Budget>& budget = workspace.spec.budget;
    if (!budget || !renting.contains(name)) continue;
    const Period period = period_around(state.now, budget->period);
    Money spent;
    for (const auto& rows : {ledger_, control::open_ledger_rows(state)}) {
      for (const LedgerRow& row : rows)
        spent += row.workspace == name && row.basis == Basis::Cash && period.contains(row.period.from)
                     ? row.cost.amount
                     : Money();
    }
    const BudgetStatus status = control::budget_status(state, name);
    stage_.expect(status.spent >= spent, 2, "workspace {} has spent {}, and Weir counts only {}", name, spent,
                  status.spent);
    // Each part of a reservation is rounded up.
    constexpr Money kRounding{100};
    stage_.expect(status.spent + status.reserved <= budget->amount + kRounding, 2,
                  "a start or launch has taken workspace {} past its budget, to {}", name,
                  status.spent + status.reserved);
  }
}

void Auditor::check_limits(const control::State& state) {
  std::map<SubmissionId, int> elements;
  // By workspace and pool, and with no pool for all together.
  std::map<std::pair<std::string, std::string>, GpuAmount> held;
  std::vector<const JobSpec*> started;
  for (const auto& [id, job] : state.jobs) {
    if (!job.has_current_attempt()) continue;
    const JobSpec& spec = job.spec();
    const auto limit = spec.array ? spec.array->limit() : std::nullopt;
    stage_.expect(!limit || ++elements[id.submission] <= *limit, 2, "array {} is past its limit",
                  id.submission);
    for (const Rank& rank : job.attempts.back().ranks) {
      for (const std::string& pool : {spec.pool, std::string()})
        held[{spec.workspace, pool}] += rank.ended_at ? GpuAmount() : rank.claim.gpus;
    }
    if (job.attempts.back().ranks.front().id > newest_attempt_ && !spec.request().is_auxiliary())
      started.push_back(&spec);
  }
  for (const JobSpec* spec : started) {
    const WorkspaceSpec& workspace = state.configuration.workspaces.at(spec->workspace).spec;
    const auto is_within = [&](const std::string& pool, std::optional<int> limit) {
      return !limit || held[{spec->workspace, pool}] <= whole_gpus(*limit);
    };
    stage_.expect(
        is_within(spec->pool, workspace.quota_in(spec->pool).max_gpus) && is_within("", workspace.max_gpus),
        2, "a start has taken workspace {} past its limit", spec->workspace);
  }
  newest_attempt_ = {state.counters.attempt};
}

void Auditor::check_waiting(const control::State& state) {
  // Reasons change only in a pass, and wording them all after every step would take most of the time.
  const schedule::Board& board = state.scheduler.board();
  if (std::exchange(last_pass_, {board.passes, state.epoch}) == std::pair(board.passes, state.epoch)) return;
  for (const auto& [id, job] : state.jobs) {
    if (job.state != JobState::Queued) continue;
    const auto wait = control::snapshot(state, job).wait;
    stage_.expect(!wait->message.empty(), 9, "job {} waits without a reason", id);
    if (wait->reason == WaitReason::Resources || wait->reason == WaitReason::NoNodes ||
        wait->reason == WaitReason::NodesUnavailable)
      stage_.expect(!has_room_for(state, job), 9, "job {} waits for {}, though there is room", id,
                    wait->reason);
  }
}

void Auditor::check_open_books(const control::State& state) {
  for (const auto& [id, node] : state.nodes) {
    Money rows = ledger_by_node_[id];
    for (const LedgerRow& row : control::open_rows(state, node)) rows += row.cost.amount;
    stage_.expect(rows == control::cost_so_far(state, node).amount, 10,
                  "the rows of {} do not add up to its cost so far", node.stored.name);
  }
}

void Auditor::check_instances() {
  std::set<std::string_view> tokens;
  for (const Cloud::Server* server : cloud_.billed()) {
    const Instance& instance = server->instance;
    const auto intent = intents_.find(instance.token);
    // Once the instance is known, the price in its intent follows the market.
    stage_.expect(intent != intents_.end() && (nodes_.at(intent->second).instance ||
                                               nodes_.at(intent->second).launch == server->request),
                  5, "{} has no stored intent", instance.id);
    stage_.expect(tokens.insert(instance.token).second, 5, "{} is a second instance for one intent",
                  instance.id);
    stage_.expect(intent == intents_.end() || !nodes_.at(intent->second).gone_at, 6,
                  "{} still costs money, and its node is gone", instance.id);
  }
}

void Auditor::check_at_rest() {
  const control::State& state = *host_.state();
  for (const auto& [id, job] : state.jobs) {
    const auto wait = control::snapshot(state, job).wait;
    stage_.expect(false, 8, "job {} is still {}{}", id, job.state, wait ? ": " + wait->message : "");
  }
  stage_.expect(stage_.running.empty(), 8, "processes still run");
  int minimum = 0;
  for (const auto& [name, group] : state.configuration.groups) {
    if (!group.spec.is_rented()) continue;
    minimum += group.spec.min_nodes;
    const auto nodes = std::ssize(state.groups.at(name).nodes);
    stage_.expect(nodes == group.spec.min_nodes, 8, "the group {} has {} nodes, and its minimum is {}", name,
                  nodes, group.spec.min_nodes);
  }
  stage_.expect(std::ssize(cloud_.billed()) == minimum, 8, "{} instances cost money, and {} should",
                cloud_.billed().size(), minimum);
}

}  // namespace weir::sim
