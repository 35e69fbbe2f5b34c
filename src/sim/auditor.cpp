#include "sim/auditor.hpp"

#include "control/admission.hpp"
#include "control/books.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/views.hpp"
#include "manifest/codec.hpp"
#include "sim/likeness.hpp"
#include "sim/passers.hpp"

namespace weir::sim {
namespace {

using manifest::to_json;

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

Time reserved_until(const Job& job, Time now) {
  const Attempt& attempt = job.attempts.back();
  const Duration slices = ((now - attempt.assigned_at) / 1h + 1) * 1h;
  const Time due = attempt.assigned_at + job.spec().limit().value_or(slices) + attempt.grace;
  return attempt.ranks.front().must_end_by.value_or(due);
}

/// Whether its workspace has reserved each of its nodes for as long already. Such a start adds nothing to a
/// budget, so the design allows it even after an overrun or a cut.
bool rides_free(const control::State& state, const Job& job) {
  const auto outlasts_it = [&](const auto& attempt) {
    const Job& other = state.jobs.at(attempt.second);
    return attempt.first < job.attempts.back().ranks.front().id &&
           other.spec().workspace == job.spec().workspace &&
           reserved_until(other, state.now) >= reserved_until(job, state.now);
  };
  return !job.is_handed_over() && std::ranges::all_of(job.attempts.back().ranks, [&](const Rank& rank) {
    return !rank.ended_at && std::ranges::any_of(state.nodes.at(rank.node).attempts, outlasts_it);
  });
}

template <class T>
void keep(ByName<std::string>& records, const Updates<T>& updates) {
  for (const auto& [name, value] : updates) {
    if (value) {
      records[name] = to_json(*value);
    } else {
      records.erase(name);
    }
  }
}

template <class T>
ByName<std::string> as_records(const std::vector<T>& resources) {
  ByName<std::string> records;
  for (const T& each : resources) records[each.metadata.name] = to_json(each);
  return records;
}

}  // namespace

void Auditor::rewind(const Records& backup) {
  restores_.rewind(records_, backup);
  records_ = backup;
}

void Auditor::stored(const Changes& changes) {
  std::ranges::copy(changes.events, std::back_inserter(stage_.history));
  restores_.stored(changes, records_);
  if (const auto& restoration = changes.restoration;
      restoration && restoration->jobs != Doubted::Run && restoration->jobs)
    records_.doubted_up_to = restoration->last_attempt;
  keep(records_.services, changes.services);
  keep(records_.templates, changes.templates);
  for (const auto& [key, secret] : changes.secrets) {
    records_.secrets.erase(key);
    if (secret) records_.secrets[key] = secret->sealed;
  }
  for (const LedgerRow& row : changes.ledger) {
    stage_.expect(row.cost.amount >= Money(), 10, "node {} has a negative {} row", row.node, row.expense);
    records_.ledger.push_back(row);
    records_.ledger_by_node[row.node] += row.cost.amount;
    records_.ledger_by_job[row.job] += row.cost.amount;
  }
  for (const auto& submission : changes.submissions) {
    const JobId id{.submission = submission->id};
    for (auto job = records_.jobs.lower_bound(id); job != records_.jobs.upper_bound(last_under(id)); ++job)
      job->second.submission = submission;
  }
  for (const Job& job : changes.jobs) {
    // An attempt that ends before the restore is accepted is in doubt, however that is done.
    if (restores_.is_held() && job.hold && !job.attempts.empty())
      records_.doubted_up_to = std::max(records_.doubted_up_to, job.attempts.back().ranks.front().id);
    check_history(job);
    if (!job.attempts.empty()) check_attempt(job, job.attempts.back());
    if (is_finished(job.state)) check_result(job);
    records_.jobs[job.id] = job;
  }
  keep_nodes(changes);
  luggage_.stored(changes);
  // At once, since the server may die now, and its clock may jump before another starts. A restore has none.
  if (const control::State* state = host_.state()) check_commit(*state);
  newest_attempt_ = {changes.counters.attempt};
  newest_node_ = {changes.counters.node};
}

void Auditor::keep_nodes(const Changes& changes) {
  std::vector<const Node*> launched;
  for (const Node& node : changes.nodes) {
    const auto [entry, is_new] = records_.nodes.insert_or_assign(node.id, node);
    if (!node.launch) continue;
    records_.intents[node.launch->token] = node.id;
    if (is_new) launched.push_back(&node);
    if (!node.books) continue;
    std::vector<Books>& prices = records_.prices[node.id];
    if (prices.empty() || prices.back().opened_at != node.books->opened_at) prices.emplace_back();
    prices.back() = *node.books;
  }
  for (const Node* node : launched)
    rentals_.check_launch(*node, host_.state()->configuration.groups.at(node->group).spec);
  for (const Node& node : changes.nodes) {
    if (node.is_managed()) rentals_.check_member(node, changes);
    if (node.gone_at) rentals_.check_final_bill(node);
  }
}

void Auditor::acts(const Effects& effects) {
  restores_.acts(effects);
  rentals_.acts(effects);
  luggage_.acts(effects);
}

void Auditor::loaded(const Snapshot& snapshot) {
  restores_.loaded(snapshot);
  luggage_.loaded(snapshot);
  stage_.expect(as_records(snapshot.services) == records_.services &&
                    as_records(snapshot.templates) == records_.templates,
                1, "services or templates changed in a restart");
  const auto unfinished =
      std::ranges::count_if(records_.jobs, [](const auto& each) { return !is_finished(each.second.state); });
  const auto not_gone =
      std::ranges::count_if(records_.nodes, [](const auto& each) { return !each.second.gone_at; });
  stage_.expect(std::ssize(snapshot.jobs) == unfinished && std::ssize(snapshot.nodes) == not_gone, 1,
                "jobs or nodes were lost in a restart");
  for (const Job& job : snapshot.jobs) {
    const Job& written = records_.jobs.at(job.id);
    stage_.expect(are_alike(job, written) && job.spec() == written.spec(), 1, "job {} changed in a restart",
                  job.id);
  }
  for (const Node& node : snapshot.nodes)
    stage_.expect(are_alike(node, records_.nodes.at(node.id)), 1, "{} changed in a restart", node.name);
}

void Auditor::acknowledged_submission(SubmissionId id) {
  const auto job = records_.jobs.lower_bound({.submission = id});
  stage_.expect(job != records_.jobs.end() && job->first.submission == id, 1,
                "job {} was acknowledged and is not stored", id);
}

void Auditor::acknowledged_cancellation(JobId id) {
  for (auto job = records_.jobs.lower_bound(id); job != records_.jobs.upper_bound(last_under(id)); ++job) {
    stage_.expect(is_finished(job->second.state) || job->second.state == JobState::Stopping, 1,
                  "the cancellation of job {} was acknowledged and is not stored", job->first);
  }
}

void Auditor::check_history(const Job& job) {
  const auto open =
      std::ranges::count_if(job.attempts, [](const Attempt& attempt) { return !attempt.ended_at; });
  stage_.expect(open == (job.has_current_attempt() ? 1 : 0), 3, "job {} is {} with {} current attempts",
                job.id, job.state, open);
  const auto excused = std::ranges::count_if(job.attempts, [&](const Attempt& attempt) {
    // After one that a restore left in doubt, the job is held, and whoever lets it go asks for another run.
    const bool is_doubted = attempt.ranks.front().id <= records_.doubted_up_to && !attempt.exit_code;
    return attempt.ended_at &&
           (is_doubted || attempt.cause == Cause::Interrupted || attempt.cause == Cause::Preempted ||
            attempt.cause == Cause::Budget || attempt.cause == Cause::NodeFault);
  });
  const auto was_preempted = [](const Attempt& attempt) {
    return attempt.preemption || attempt.cause == Cause::Preempted;
  };
  stage_.expect(job.spec().preemptible || std::ranges::none_of(job.attempts, was_preempted), 3,
                "job {} was preempted against its will", job.id);
  stage_.expect(std::ssize(job.attempts) - excused <= job.spec().retries + 1, 3,
                "job {} has run more often than it asked to", job.id);

  const auto before = records_.jobs.find(job.id);
  if (before == records_.jobs.end()) return;
  stage_.expect(!is_finished(before->second.state), 3, "job {} changed after it had finished", job.id);
  for (std::size_t index = 0; index < before->second.attempts.size(); ++index) {
    const Attempt& was = before->second.attempts[index];
    stage_.expect(!was.ended_at || are_alike(was, job.attempts.at(index)), 3,
                  "attempt {} of job {} changed after it had ended", index + 1, job.id);
  }
}

void Auditor::check_attempt(const Job& job, const Attempt& attempt) {
  stage_.expect(attempt.passed.empty() || job.spec().preemptible || job.spec().limit(), 7,
                "job {} has passed a reservation, and nothing will make it leave", job.id);
  for (const Rank& rank : attempt.ranks) {
    const auto truth = stage_.processes.find(rank.id);
    const bool has_run = truth != stage_.processes.end();
    if (attempt.recall && attempt.recall->cause == Cause::Idle && !rank.ended_at) {
      stage_.expect(has_run && truth->second.idle_from < stage_.now(), "leases",
                    "job {} loses its GPUs as idle, though it uses them", job.id);
    }
    if (!rank.exit_code) continue;
    const bool is_own =
        has_run && truth->second.outcome && truth->second.outcome->exit_code == rank.exit_code;
    stage_.expect(is_own, 3, "attempt {} has an exit code that is not its own", rank.id);
    stage_.expect(!is_own || host_.stored_log_size(rank.id) == truth->second.log_size, 1,
                  "attempt {} ended without all of its log", rank.id);
  }
}

void Auditor::check_result(const Job& job) {
  stage_.expect(job.conclusion && !job.conclusion->message.empty(), 9, "job {} finished without a cause",
                job.id);
  Money charged;
  for (const Attempt& attempt : job.attempts) charged += attempt.cost().amount;
  stage_.expect(charged == records_.ledger_by_job[to_text(job.id)], 10,
                "job {} shows another cost than the ledger has for it", job.id);
}

void Auditor::check() {
  rentals_.check_instances();
  const control::State* state = host_.state();
  if (state == nullptr) return;
  restores_.check(*state);
  check_waiting(*state);
}

void Auditor::check_commit(const control::State& state) {
  check_capacity(state);
  check_budgets(state);
  check_limits(state);
  check_services(state);
  check_stored(state);
  check_open_books(state);
}

/// Whatever the controller would show must be on disk, or a restart would take it back.
void Auditor::check_stored(const control::State& state) {
  for (const auto& [id, job] : state.jobs) {
    const auto stored = records_.jobs.find(id);
    const bool is_same = stored != records_.jobs.end() && are_alike(stored->second, job) &&
                         stored->second.submission->version == job.submission->version;
    stage_.expect(is_same, 1, "job {} has changes that were not stored", id);
  }
  for (const auto& [id, node] : state.nodes) {
    stage_.expect(records_.nodes.contains(id) && are_alike(records_.nodes.at(id), node.stored), 1,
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
    if (!job.has_current_attempt()) continue;
    const Attempt& attempt = job.attempts.back();
    const bool costs_cash =
        attempt.handover ? attempt.handover->reserved > Money() : attempt.basis == Basis::Cash;
    if (costs_cash && attempt.ranks.front().id > newest_attempt_ && !rides_free(state, job))
      renting.insert(job.spec().workspace);
  }
  for (auto node = state.nodes.upper_bound(newest_node_); node != state.nodes.end(); ++node)
    renting.insert(node->second.stored.rental.sponsor);

  for (const auto& [name, workspace] : state.configuration.workspaces) {
    const std::optional<Budget>& budget = workspace.spec.budget;
    if (!budget || !renting.contains(name)) continue;
    const Period period = period_around(state.now, budget->period);
    Money spent;
    for (const auto& rows : {records_.ledger, control::open_ledger_rows(state)}) {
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
}

void Auditor::check_services(const control::State& state) {
  // A server that is held ends nothing, whatever an admin scales down.
  if (state.is_held()) return;
  for (const auto& [name, service] : state.configuration.services) {
    const auto is_kept = [&](const auto& each) {
      const Job& job = state.jobs.at(each.first);
      return job.submission->replica.value().revision == service.revision &&
             job.state != JobState::Stopping && !each.second.drained_by;
    };
    const auto kept = std::ranges::count_if(state.services.at(name).replicas, is_kept);
    stage_.expect(kept <= service.spec.replicas, "services", "{} keeps {} replicas, and wants {}", name, kept,
                  service.spec.replicas);
  }
}

void Auditor::check_waiting(const control::State& state) {
  // Reasons change only in a pass, and wording them all after every step would take most of the time.
  const schedule::Board& board = state.scheduler.board();
  if (std::exchange(last_pass_, {board.passes, state.epoch}) == std::pair(board.passes, state.epoch)) return;
  if (!state.pause) check_passers(stage_, board);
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
    Money rows = records_.ledger_by_node[id];
    for (const LedgerRow& row : control::open_rows(state, node)) rows += row.cost.amount;
    stage_.expect(rows == control::cost_so_far(state, node).amount, 10,
                  "the rows of {} do not add up to its cost so far", node.stored.name);
  }
}

void Auditor::check_at_rest() {
  const control::State& state = *host_.state();
  for (const auto& [id, job] : state.jobs) {
    const auto wait = control::snapshot(state, job).wait;
    stage_.expect(false, 8, "job {} is still {}{}", id, job.state, wait ? ": " + wait->message : "");
  }
  stage_.expect(stage_.running.empty(), 8, "processes still run");
  rentals_.check_at_rest(state);
}

}  // namespace weir::sim
