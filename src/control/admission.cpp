#include "control/admission.hpp"

#include "control/allotment.hpp"
#include "control/budgets.hpp"
#include "control/engine_fit.hpp"
#include "control/rentals.hpp"
#include "control/waiting.hpp"
#include "schedule/feasibility.hpp"

namespace weir::control {
namespace {

/// Time alone frees reservations, starts new periods and shortens Capacity Blocks.
constexpr Duration kReviewInterval = 1min;

bool can_rent(const State& state, const JobSpec& spec) {
  return state.scheduler.board().shares.pools().at(spec.pool).policy.can_rent();
}

/// Most jobs may use any node that their pool has, and nothing need be kept about them.
bool has_conditions(const State& state, const JobSpec& spec) {
  const auto has_its_files = [&](const std::string& group) {
    return can_files_follow(spec, state.configuration.groups.at(group).spec);
  };
  return spec.max_cost || !spec.preemptible || budget_of(state, spec.workspace) != nullptr ||
         !std::ranges::all_of(state.configuration.pools.at(spec.pool).spec.node_groups, has_its_files);
}

Money spent_of_max_cost(const Job& job) {
  return job.spec().max_cost ? job.cash_spent() : Money();
}

Applicants::Key key_of(const Job& job) {
  return {-job.spec().priority.value_or(kDefaultPriority), job.id.submission, spent_of_max_cost(job)};
}

/// Nothing if it never may.
std::optional<Time> bursts_at(const State& state, const Job& job) {
  const std::optional<Duration> after = burst_after(state, job.spec()).length;
  if (!after) return std::nullopt;
  const bool has_burst = state.admission.expected_late.contains(job.id) ||
                         (!job.attempts.empty() && job.attempts.back().basis == Basis::Cash);
  if (*after == 0ms || has_burst || !could_run_on_owned(state, job.spec())) return state.now;
  if (!job.attempts.empty()) return job.attempts.back().ended_at.value_or(state.now) + *after;
  return (job.spec().after_ok.empty() ? job.submission->submitted_at : state.now) + *after;
}

/// They are made when first needed, since most jobs never are barred.
const std::shared_ptr<const schedule::Terms>& owned_terms(LiveSubmission& submission) {
  if (!submission.owned_terms) submission.owned_terms = with_reach(*submission.terms, Reach{});
  return submission.owned_terms;
}

bool set_terms(State& state, JobId job, const std::shared_ptr<const schedule::Terms>& terms) {
  if (current_terms(state, job)->request == terms->request) return false;
  state.scheduler.amend(job, terms);
  return true;
}

/// For a job that may burst now.
std::shared_ptr<const schedule::Terms> enrol(State& state, const Job& job) {
  LiveSubmission& submission = state.submissions.at(job.id.submission);
  if (!has_conditions(state, job.spec())) return submission.terms;
  Applications& applications = state.admission.by_workspace[job.spec().workspace];
  Applicants& applicants = applications.in_order[key_of(job)];
  applicants.submission = job.submission;
  applicants.barred.insert(job.id);
  applications.unreviewed.insert(key_of(job));
  return owned_terms(submission);
}

/// Gives the first `count` jobs the reach, and the others none.
bool grant(State& state, Applicants& applicants, std::size_t count, const std::optional<Reach>& reach) {
  LiveSubmission& submission = state.submissions.at(applicants.submission->id);
  std::set<JobId>& admitted = applicants.admitted;
  std::set<JobId>& barred = applicants.barred;
  bool has_changed = false;
  while (admitted.size() > count) {
    const JobId job = *barred.insert(admitted.extract(std::prev(admitted.end()))).position;
    has_changed |= set_terms(state, job, owned_terms(submission));
  }
  if (count > 0 && (!applicants.terms || applicants.terms->request.each.reach != reach)) {
    applicants.terms = with_reach(*submission.terms, reach);
    for (const JobId job : admitted) has_changed |= set_terms(state, job, applicants.terms);
  }
  while (admitted.size() < count) {
    const JobId job = *admitted.insert(barred.extract(barred.begin())).position;
    has_changed |= set_terms(state, job, applicants.terms);
  }
  return has_changed;
}

bool review(State& state, const std::string& workspace, Applications& applications, bool are_prices_stale) {
  const bool has_budget = budget_of(state, workspace) != nullptr;
  std::vector<Applicants*> reviewed;
  const auto take = [&](const Applicants::Key& key, Applicants& applicants) {
    if (are_prices_stale || applications.unreviewed.contains(key))
      applicants.rentables = rentables_for(state, applicants.submission->spec, std::get<Money>(key));
    reviewed.push_back(&applicants);
  };
  if (has_budget || are_prices_stale) {
    for (auto& [key, applicants] : applications.in_order) take(key, applicants);
  } else {
    for (const Applicants::Key& key : applications.unreviewed) take(key, applications.in_order.at(key));
  }
  applications.unreviewed.clear();

  const std::vector<Allotment> allotments = allot(state, workspace, reviewed);
  bool has_changed = false;
  for (std::size_t index = 0; index < reviewed.size(); ++index) {
    const Allotment& allotment = allotments[index];
    reviewed[index]->holds = allotment.holds;
    reviewed[index]->money_left = allotment.money_left;
    has_changed |= grant(state, *reviewed[index], allotment.jobs, allotment.reach);
  }
  return has_changed;
}

const Applicants* find_applicants(const State& state, const Job& job) {
  const auto applications = state.admission.by_workspace.find(job.spec().workspace);
  if (applications == state.admission.by_workspace.end()) return nullptr;
  const auto found = applications->second.in_order.find(key_of(job));
  if (found == applications->second.in_order.end()) return nullptr;
  const Applicants& applicants = found->second;
  return applicants.admitted.contains(job.id) || applicants.barred.contains(job.id) ? &applicants : nullptr;
}

Holds holds_of(const State& state, const std::string& workspace) {
  Holds holds;
  const auto applications = state.admission.by_workspace.find(workspace);
  if (applications != state.admission.by_workspace.end()) {
    for (const auto& [key, applicants] : applications->second.in_order) holds = holds + applicants.holds;
  }
  return holds;
}

/// Why jobs with these rentables may use none, when `money_left` is all that their workspace has for them.
std::optional<Wait> why_not(const State& state, const JobSpec& spec, std::span<const Rentable> rentables,
                            std::optional<Money> money_left) {
  const auto cheapest =
      std::ranges::find_if(rentables, [&](const Rentable& each) { return is_worth_reserving(state, each); });
  if (cheapest == rentables.end() || !money_left) return why_none_allowed(state, spec, rentables);
  const Budget& budget = *budget_of(state, spec.workspace);
  const auto text_of = [&](Money amount) {
    return in_cents({.amount = amount, .currency = budget.currency});
  };
  const std::string lack =
      cheapest->total() > budget.amount
          ? fmt::format("the whole budget of workspace {} is {} a {}", spec.workspace, budget.amount,
                        budget.period)
          : fmt::format(
                "after what is spent and reserved, workspace {} has {} left of its budget of {} until {}",
                spec.workspace, text_of(std::max(*money_left, Money())), budget.amount,
                period_around(state.now, budget.period).to);
  return Wait{.reason = WaitReason::Budget,
              .message = fmt::format("renting would reserve {} {}, boot and idle time included, and {}",
                                     text_of(cheapest->total()),
                                     spec.limit() ? "up to its time limit" : "for the first hour", lack)};
}

}  // namespace

std::shared_ptr<const schedule::Terms> apply_to_rent(State& state, const Job& job) {
  LiveSubmission& submission = state.submissions.at(job.id.submission);
  if (!can_rent(state, job.spec())) return submission.terms;
  const std::optional<Time> at = bursts_at(state, job);
  if (at && *at <= state.now) return enrol(state, job);
  state.admission.bursts.set(job.id, at);
  return owned_terms(submission);
}

void withdraw_application(State& state, const Job& job) {
  Admission& admission = state.admission;
  admission.bursts.set(job.id, std::nullopt);
  admission.expected_late.erase(job.id);
  const auto applications = admission.by_workspace.find(job.spec().workspace);
  if (applications == admission.by_workspace.end()) return;
  auto& [in_order, unreviewed] = applications->second;
  const auto found = in_order.find(key_of(job));
  if (found == in_order.end()) return;
  found->second.admitted.erase(job.id);
  found->second.barred.erase(job.id);
  if (found->second.size() > 0) return;
  unreviewed.erase(found->first);
  in_order.erase(found);
  if (in_order.empty()) admission.by_workspace.erase(applications);
}

void reapply_all(State& state) {
  const Timers<JobId> bursts = std::exchange(state.admission.bursts, {});
  state.admission.by_workspace.clear();
  for (const auto& [id, job] : state.jobs) {
    if (job.has_current_attempt()) {
      watch_slices(state, job, state.renewals.find(id).value_or(state.now));
    } else if (current_terms(state, id)) {
      set_terms(state, id, apply_to_rent(state, job));
      // The wait of a job that ran after others is known only from its timer.
      const auto before = bursts.find(id);
      if (before && !job.spec().after_ok.empty() && before < state.admission.bursts.find(id))
        state.admission.bursts.set(id, before);
    }
  }
}

void burst_by_estimates(State& state, const Estimates& estimates) {
  for (const auto& [job, estimate] : estimates) {
    const std::optional<Time> at = state.admission.bursts.find(job);
    if (!at || estimate.start <= at) continue;
    state.admission.expected_late.insert(job);
    state.admission.bursts.set(job, state.now);
    state.wants_pass = true;
  }
}

bool review_admissions(State& state, Alarm& alarm) {
  Admission& admission = state.admission;
  bool has_changed = false;
  while (const auto job = admission.bursts.pop_due(state.now))
    has_changed |= set_terms(state, *job, enrol(state, state.jobs.at(*job)));
  alarm.ring_at(admission.bursts.next());
  if (admission.by_workspace.empty()) return has_changed;

  const bool are_prices_stale =
      std::exchange(admission.are_markets_new, false) || admission.next_review_at <= state.now;
  if (are_prices_stale) admission.next_review_at = state.now + kReviewInterval;
  alarm.ring_at(admission.next_review_at);
  for (auto& [workspace, applications] : admission.by_workspace)
    has_changed |= review(state, workspace, applications, are_prices_stale);
  return has_changed;
}

Timeout burst_after(const State& state, const JobSpec& spec) {
  return spec.burst_after.value_or(state.configuration.pools.at(spec.pool).spec.burst_after);
}

bool could_run_on_owned(const State& state, const JobSpec& spec) {
  if (const auto engine = state.engines.find(spec.pool); engine != state.engines.end()) {
    const Result<Fit> fit =
        fit_of(state.configuration, engine->second, spec, state.configuration.pools.at(spec.pool));
    return fit && fit->may_own;
  }
  const schedule::Board& board = state.scheduler.board();
  Request request = spec.request();
  request.each.reach.emplace();
  return schedule::would_fit(request, board.shares.pools().at(spec.pool).policy, board.cluster.kinds());
}

std::optional<Wait> why_barred(const State& state, const Job& job) {
  const Applicants* applicants = find_applicants(state, job);
  if (applicants == nullptr || !applicants->barred.contains(job.id)) return std::nullopt;
  return why_not(state, job.spec(), applicants->rentables, applicants->money_left);
}

std::optional<Wait> why_unaffordable(const State& state, const JobSpec& spec,
                                     std::vector<Rentable> rentables) {
  const Applicants newcomer{.submission = std::make_shared<const Submission>(Submission{.spec = spec}),
                            .rentables = std::move(rentables),
                            .barred = {JobId{}}};
  std::vector<const Applicants*> in_order;
  const auto applications = state.admission.by_workspace.find(spec.workspace);
  if (applications != state.admission.by_workspace.end()) {
    for (const auto& [key, applicants] : applications->second.in_order) {
      if (applicants.submission->spec.priority >= spec.priority) in_order.push_back(&applicants);
    }
  }
  in_order.push_back(&newcomer);
  return why_not(state, spec, newcomer.rentables, allot(state, spec.workspace, in_order).back().money_left);
}

BudgetStatus budget_status(const State& state, const std::string& workspace) {
  const Holds holds = holds_of(state, workspace);
  const Account account = account_of_workspace(state, workspace);
  const Money spent = account.spent + account.fresh_spent;
  return {.spent = spent,
          .reserved = account.budget->amount - spent - account.left_after(holds),
          .left = std::max(account.left_after(holds), Money()),
          .currency = account.budget->currency,
          .renews_at = period_around(state.now, account.budget->period).to};
}

std::optional<Money> left_for_launches(const State& state, const std::string& workspace) {
  if (budget_of(state, workspace) == nullptr) return std::nullopt;
  const Holds holds = holds_of(state, workspace);
  const Account account = account_of_workspace(state, workspace);
  return std::max(holds.overhead, account.available() - holds.work) - account.fresh();
}

std::shared_ptr<const schedule::Terms> current_terms(const State& state, JobId job) {
  const schedule::Board& board = state.scheduler.board();
  if (const schedule::Line* line = board.queue.find_line(job)) return line->jobs.at(job).terms;
  const schedule::Tenant* promised = board.cluster.find_tenant(job);
  return promised == nullptr ? nullptr : promised->ticket.terms;
}

std::shared_ptr<const schedule::Terms> with_reach(const schedule::Terms& terms, std::optional<Reach> reach) {
  auto changed = std::make_shared<schedule::Terms>(terms);
  changed->request.each.reach = std::move(reach);
  return changed;
}

}  // namespace weir::control
