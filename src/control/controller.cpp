#include "control/controller.hpp"

#include "control/admission.hpp"
#include "control/agents.hpp"
#include "control/attempts.hpp"
#include "control/autoscale.hpp"
#include "control/budget_alerts.hpp"
#include "control/budgets.hpp"
#include "control/credentials.hpp"
#include "control/engines.hpp"
#include "control/estimates.hpp"
#include "control/groups.hpp"
#include "control/idleness.hpp"
#include "control/instances.hpp"
#include "control/leases.hpp"
#include "control/lifecycle.hpp"
#include "control/managed_groups.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/receipts.hpp"
#include "control/restoration.hpp"
#include "control/retirement.hpp"
#include "control/secrets.hpp"
#include "control/services.hpp"
#include "control/sweeps.hpp"
#include "control/waiting.hpp"

namespace weir::control {
namespace {

template <class T>
ByName<T> by_name(std::vector<T> resources) {
  ByName<T> named;
  for (T& resource : resources) {
    std::string name = resource.metadata.name;
    named.emplace(std::move(name), std::move(resource));
  }
  return named;
}

/// After a restart, agents come back one by one.
bool is_awaiting_agents(const State& state, Alarm& alarm) {
  constexpr Duration kTimeToReconnect = 15s;
  const auto has_silent_nodes = [](const auto& group) { return !group.second.silent.empty(); };
  return std::ranges::any_of(state.groups, has_silent_nodes) &&
         !alarm.due(state.started_at + kTimeToReconnect);
}

std::vector<schedule::KindId> kinds_under(const State& state, std::span<const schedule::Start> starts) {
  std::vector<schedule::KindId> kinds;
  for (const schedule::Start& start : starts) {
    for (const schedule::Seat& seat : start.seats) {
      if (const schedule::Host* host = state.scheduler.board().cluster.find_host(seat.node))
        kinds.push_back(host->kind);
    }
  }
  return kinds;
}

}  // namespace

Controller::Controller(Snapshot stored, Time now)
    : state_{.installation = std::move(stored.installation),
             .epoch = stored.epoch,
             .counters = stored.counters,
             .started_at = std::max(now, stored.counters.clock),
             .now = std::max(now, stored.counters.clock),
             .configuration = {.groups = by_name(std::move(stored.groups)),
                               .pools = by_name(std::move(stored.pools)),
                               .workspaces = by_name(std::move(stored.workspaces)),
                               .users = by_name(std::move(stored.users)),
                               .templates = by_name(std::move(stored.templates)),
                               .services = by_name(std::move(stored.services)),
                               .node_classes = by_name(std::move(stored.node_classes)),
                               .webhooks = by_name(std::move(stored.webhooks))},
             .restoration = stored.restoration} {
  set_pause(std::nullopt);
  for (const Secret& secret : stored.secrets) state_.secrets.emplace(secret.key(), secret);
  for (const Credential& credential : stored.credentials)
    state_.credentials.emplace(credential.secret_hash, credential);
  for (const Receipt& receipt : stored.receipts) state_.receipts.emplace(receipt.key, receipt);
  for (Spending& spending : stored.spendings) state_.spendings.emplace(spending.workspace, spending);
  for (BudgetAlert& alert : stored.budget_alerts) state_.budget_alerts.emplace(alert.workspace, alert);
  state_.renting = std::move(stored.renting);
  for (const Site& site : state_.renting.sites) watch(state_, site);
  for (const auto& [name, group] : ByName<NodeGroup>(state_.configuration.groups)) {
    if (group.phase == Phase::Deleted) {
      state_.deleted_groups.insert(state_.configuration.groups.extract(name));
    } else {
      state_.groups[name];
    }
  }
  // The server before may have called to create a node's instance, with whatever outcome.
  for (Node& node : stored.nodes) admit(state_, std::move(node)).calls.sent = 1;
  for (const auto& [name, group] : state_.configuration.groups) {
    if (group.spec.is_rented()) set_markets(state_, group, {});
  }
  configure_scheduler(state_);
  for (const Usage& usage : stored.usages) state_.scheduler.recall(usage);
  for (const auto& [id, node] : state_.nodes) {
    if (node.stored.ready_at && !node.stored.is_managed()) show_to_scheduler(state_, node);
  }
  restore(state_, std::move(stored.jobs));
  for (const auto& [name, service] : state_.configuration.services) review_soon(state_, name);
}

void Controller::advance(Time now) {
  state_.now = std::max(state_.now, now);
  state_.scheduler.advance(state_.now);
  while (const auto node = state_.node_timers.pop_due(state_.now)) state_.to_review.insert(*node);
  if (state_.next_pass_at && *state_.next_pass_at <= state_.now) state_.wants_pass = true;
}

Steps Controller::apply(std::string_view actor, std::vector<Declaration> declarations) {
  review_nodes(state_);
  Steps steps = plan_apply(state_, actor, std::move(declarations));
  if (steps) enact(state_, actor, *steps);
  return steps;
}

Result<SubmissionId> Controller::submit(std::string_view user, JobRequest request) {
  // What is feasible depends on the nodes that joined or went earlier in this round.
  review_nodes(state_);
  WEIR_TRY(resolve(state_, state_.configuration, user, request));
  return accept(state_, user, std::move(request));
}

void Controller::cancel(std::string_view actor, JobId id) {
  control::cancel(state_, actor, id);
}

void Controller::interrupt(JobId id, std::string why) {
  control::interrupt(state_, id, std::move(why));
}

Result<> Controller::update(std::string_view actor, JobId id, const JobUpdate& update) {
  review_nodes(state_);
  return control::update(state_, actor, id, update);
}

Result<> Controller::hold(std::string_view actor, JobId id, std::string_view reason) {
  return control::hold(state_, actor, id, reason);
}

Result<> Controller::unhold(std::string_view actor, JobId id) {
  return control::unhold(state_, actor, id);
}

Result<> Controller::extend(std::string_view actor, JobId id, Duration by) {
  return control::extend(state_, actor, id, by);
}

Result<> Controller::release(std::string_view actor, JobId id) {
  return release_lease(state_, actor, id);
}

Result<bool> Controller::put_secret(std::string_view actor, Secret secret) {
  return control::put_secret(state_, actor, std::move(secret));
}

Result<> Controller::delete_secret(std::string_view actor, const Secret& secret) {
  return control::delete_secret(state_, actor, secret.key());
}

Result<> Controller::remove(std::string_view actor, Deletable kind, std::string_view name) {
  return delete_resource(state_, actor, kind, name);
}

Result<> Controller::set_node_spec(std::string_view actor, std::string_view name, NodeSpec spec) {
  WEIR_TRY(complete(spec));
  set_spec(state_, actor, state_.nodes.at(WEIR_TRY(find_node_named(state_, name))), std::move(spec));
  return {};
}

Result<NodeId> Controller::launch_trial(std::string_view actor, std::string_view group) {
  return control::launch_trial(state_, actor, group);
}

void Controller::set_stopped(std::string_view actor, bool stopped) {
  control::set_stopped(state_, actor, stopped);
}

void Controller::refresh_offers() {
  control::refresh_offers(state_);
}

Result<> Controller::suspend_group(std::string_view actor, std::string_view name) {
  return control::suspend_group(state_, actor, name);
}

Result<> Controller::resume_group(std::string_view actor, std::string_view name) {
  return control::resume_group(state_, actor, name);
}

Result<> Controller::add_credential(std::string_view actor, const Credential& credential) {
  return control::add_credential(state_, actor, credential);
}

Result<> Controller::revoke(std::string_view actor, CredentialKind kind, std::string_view id) {
  return control::revoke(state_, actor, kind, id);
}

void Controller::keep(Receipt receipt) {
  control::keep(state_, std::move(receipt));
}

void Controller::record(Event event) {
  state_.record(std::move(event));
}

void Controller::note_delivery(const Metadata& webhook, WebhookStatus status) {
  const auto found = state_.configuration.webhooks.find(webhook.name);
  if (found == state_.configuration.webhooks.end() || found->second.metadata.uid != webhook.uid) return;
  found->second.status = std::move(status);
  state_.journal.changes.webhooks[webhook.name] = found->second;
}

Result<> Controller::accept_restore(std::string_view actor, const Acceptance& acceptance) {
  return control::accept_restore(state_, actor, acceptance);
}

void Controller::set_pause(std::optional<Pause> pause) {
  if (state_.is_held()) pause = {.depth = Pause::Depth::Frozen, .reason = std::string(kWhyHeld)};
  if (!pause && !state_.pause) return;
  state_.pause = std::move(pause);
  state_.forecasts.estimates.clear();
  state_.wants_pass = true;
}

void Controller::observe(const Observation& observation) {
  if (state_.is_held()) return sight(state_, observation);
  std::visit([this](const auto& each) { control::observe(state_, each); }, observation);
}

void Controller::note_proof(const AgentProof& proof) {
  if (state_.is_held() && !check_proof(state_, proof)) sight_stranger(state_, proof);
}

void Controller::run_pass() {
  pick_surplus(state_);
  renew_slices(state_);
  review_nodes(state_);
  tend_waiting(state_);
  Alarm alarm(state_.now);
  review_admissions(state_, alarm);
  if (state_.pause) {
    state_.wants_pass = false;
    give_back_idle(state_);
  } else {
    start_and_rent(alarm);
  }
  tend_engines(state_, alarm);
  tend_groups(state_, alarm);
  sweep_sites(state_, alarm);
  watch_budgets(state_, alarm);
  alarm.ring_at(state_.renewals.next());
  if (!state_.pause) alarm.ring_at(state_.scheduler.next_deadline());
  state_.next_pass_at = alarm.next();
}

void Controller::start_and_rent(Alarm& alarm) {
  state_.scheduler.pause_preemption(is_awaiting_agents(state_, alarm));
  const bool has_queue = !state_.scheduler.board().queue.empty();
  const schedule::Decisions decisions =
      state_.scheduler.run(has_queue ? current_prospects(state_) : schedule::Prospects());
  const std::vector<schedule::KindId> kinds = kinds_under(state_, decisions.starts);
  for (const schedule::Start& start : decisions.starts) start_attempt(state_, start);
  for (const schedule::Stop& stop : decisions.stops) preempt(state_, stop);
  state_.forecasts.is_stale = true;
  review_nodes(state_);
  // Jobs that have started reserve what they really got, which may leave money for others. And a node whose
  // sponsor they have changed is open to other jobs.
  state_.wants_pass = !decisions.starts.empty() &&
                      (review_admissions(state_, alarm) || kinds != kinds_under(state_, decisions.starts));
  if (!state_.wants_pass) autoscale(state_);
}

void Controller::stand_still() {
  review_nodes(state_);
  Alarm alarm(state_.now);
  if (state_.is_held()) look_around(state_, alarm);
  state_.next_pass_at = alarm.next();
}

void Controller::review() {
  review_nodes(state_);
  remind_leases(state_);
  review_services(state_);
  review_nodes(state_);
}

Output Controller::settle() {
  state_.terms.trim(state_.submissions.size());
  state_.sealed_environments.trim(state_.submissions.size());
  tend_waiting(state_);
  if (state_.is_frozen()) {
    stand_still();
  } else {
    for (review(); state_.wants_pass; review()) run_pass();
  }

  Journal journal = std::exchange(state_.journal, {});
  for (const NodeId node : journal.nodes) journal.changes.nodes.push_back(state_.nodes.at(node).stored);
  for (const JobId& job : journal.jobs) journal.changes.jobs.push_back(state_.jobs.at(job));
  state_.counters.clock = state_.now;
  journal.changes.counters = state_.counters;
  return {.changes = std::move(journal.changes), .effects = std::move(journal.effects)};
}

std::optional<Time> Controller::next_deadline() const {
  if (state_.is_frozen()) return state_.next_pass_at;
  Alarm alarm(Time::min());
  alarm.ring_at(state_.node_timers.next());
  alarm.ring_at(state_.backoffs.next());
  alarm.ring_at(state_.reminders.next());
  alarm.ring_at(state_.service_timers.next());
  alarm.ring_at(state_.next_pass_at);
  return alarm.next();
}

std::optional<schedule::Situation> Controller::take_situation() {
  return control::take_situation(state_);
}

void Controller::adopt(Estimates estimates) {
  control::adopt(state_, std::move(estimates));
}

}  // namespace weir::control
