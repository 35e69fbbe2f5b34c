#include "control/restoration.hpp"

#include "control/agents.hpp"
#include "control/instances.hpp"
#include "control/jobs.hpp"
#include "control/markets.hpp"
#include "control/sweeps.hpp"
#include "control/waiting.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

using Subject = ReviewItem::Subject;

constexpr std::string_view kKind = "Store";

/// More of something than an installation can have used up since its backup.
struct Pace {
  std::int64_t at_once;
  std::int64_t each_second;

  std::int64_t over(Duration time) const { return at_once + each_second * (time / 1s); }
};
constexpr Pace kJobPace{.at_once = 1'000'000, .each_second = 200};
constexpr Pace kEventPace{.at_once = 10'000'000, .each_second = 2000};
constexpr Pace kRevisionPace{.at_once = 100'000, .each_second = 5};
constexpr Pace kNodePace{.at_once = 10'000, .each_second = 1};
constexpr Pace kEpochPace{.at_once = 1000, .each_second = 1};

std::string may_have_run(const Restoration& restoration) {
  return fmt::format("it may have run since the backup of {}", restoration.backup_at);
}

void sight(State& state, const observation::AgentHello& greeting) {
  state.tell(effect::Refuse{.connection = greeting.connection,
                            .message = {.reason = std::string(kWhyHeld), .retry = true}});
  const message::Hello& hello = greeting.hello;
  if (!check_proof(state, greeting.proof)) return sight_stranger(state, greeting.proof);
  if (!check_name(hello.name, "name")) return;
  const LiveNode* node = find_node(state, state.nodes_by_credential, greeting.proof.credential_hash);
  std::vector<AttemptId>& unknown =
      state.sightings.attempts[node == nullptr ? hello.name : node->stored.name];
  unknown = hello.attempts;
  std::erase_if(unknown, [&](AttemptId id) { return node != nullptr && node->attempts.contains(id); });
}

void sight(State& state, const observation::InstancesListed& listed) {
  if (!listed.answer) return observe(state, listed);
  watch(state, listed.site);
  state.sweeps.at(listed.site).calls = {.next_at = state.now + kSweepInterval};
  std::vector<Instance>& unknown = state.sightings.instances[listed.site];
  unknown = *listed.answer;
  std::erase_if(unknown, [&](const Instance& each) {
    return each.state == InstanceState::Terminated || state.nodes_by_launch_token.contains(each.token);
  });
}

void add_instances(const State& state, std::vector<ReviewItem>& items) {
  const auto add_unlisted = [&](std::string name, const std::string& error) {
    items.push_back({.subject = Subject::Site,
                     .name = std::move(name),
                     .message = "its instances are not listed yet" + (error.empty() ? "" : ": " + error),
                     .blocks = true});
  };
  for (const auto& [name, group] : state.configuration.groups) {
    const LiveGroup& live = state.groups.at(name);
    if (group.spec.is_rented() && !group.spec.is_managed() && !group.is_winding_down() && !live.has_offers)
      add_unlisted("group " + name, live.offer_calls.error);
  }
  for (const auto& [site, sweep] : state.sweeps) {
    if (!state.sightings.instances.contains(site)) add_unlisted(summary(site), sweep.calls.error);
  }
  for (const auto& [site, instances] : state.sightings.instances) {
    for (const Instance& instance : instances) {
      items.push_back(
          {.subject = Subject::Instance,
           .name = instance.id,
           .message = fmt::format("launched at {} in {}; accepting terminates it, with any jobs on it",
                                  instance.launched_at, summary(site)),
           .blocks = true});
    }
  }
}

void add_attempts(const State& state, std::vector<ReviewItem>& items) {
  for (const std::string& stranger : state.sightings.strangers) {
    items.push_back(
        {.subject = Subject::Node,
         .name = fmt::format("({})", stranger),
         .message = "an agent that the backup lacks. If it is rented by a newer group, apply that group to "
                    "have its instances listed. If it joins again, its jobs are killed",
         .blocks = true});
  }
  for (const auto& [node, attempts] : state.sightings.attempts) {
    for (const AttemptId attempt : attempts) {
      items.push_back(
          {.subject = Subject::Attempt,
           .name = to_text(attempt),
           .message = fmt::format("on {}; accepting kills it if it still runs, and drops its log", node),
           .blocks = true});
    }
  }
  for (const auto& [id, node] : state.nodes) {
    const Node& stored = node.stored;
    if (!stored.registration || stored.lost || stored.released_because ||
        state.sightings.attempts.contains(stored.name))
      continue;
    items.push_back(
        {.subject = Subject::Node,
         .name = stored.name,
         .message = "not heard from; if it returns, what it has started since the backup is killed",
         .blocks = true});
  }
  for (const auto& [pool, engine] : state.engines) {
    items.push_back({.subject = Subject::Pool,
                     .name = pool,
                     .message = fmt::format(
                         "accepting removes what {} has been given since the backup; look for it there",
                         engine.settings.name()),
                     .blocks = true});
  }
}

/// With those of their jobs that wait. A service looks after its own replicas.
std::map<SubmissionId, std::vector<const Job*>> doubted_submissions(const State& state) {
  std::map<SubmissionId, std::vector<const Job*>> doubted;
  for (const auto& [id, job] : state.jobs) {
    if (id.submission <= state.restoration.value().last_submission && job.is_waiting() &&
        !job.submission->replica)
      doubted[id.submission].push_back(&job);
  }
  return doubted;
}

void add_jobs(const State& state, std::vector<ReviewItem>& items) {
  for (const auto& [id, jobs] : doubted_submissions(state)) {
    const Submission& submission = *jobs.front()->submission;
    items.push_back({.subject = Subject::Job,
                     .name = to_text(id),
                     .message = fmt::format("{} of {} in {} waited, and may have run or been cancelled since",
                                            counted(std::ssize(jobs), "job"), submission.user,
                                            submission.spec.workspace)});
  }
}

void add_credentials(const State& state, std::vector<ReviewItem>& items) {
  for (const auto& [hash, each] : state.credentials) {
    if (each.is_expired(state.now) || !each.parent.empty() ||
        each.created_at >= state.restoration.value().restored_at)
      continue;
    items.push_back(
        {.subject = each.kind == CredentialKind::Key ? Subject::Key : Subject::JoinToken,
         .name = each.id,
         .message = fmt::format("for {}; it works, even if it has been revoked since", each.subject)});
  }
}

/// One that the backup has as held may have been let go since, and whoever lets it go again must know that.
Result<> hold_in_doubt(State& state, std::string_view actor, Job& job) {
  const std::string warning = may_have_run(state.restoration.value());
  if (!job.hold) return hold(state, actor, job.id, warning);
  *job.hold += "; " + warning;
  state.save(job);
  state.record(job, "held", warning, std::string(actor));
  return {};
}

Result<> settle_doubted(State& state, std::string_view actor, Doubted fate) {
  if (fate == Doubted::Run) return {};
  std::vector<JobId> ids;
  for (const auto& [submission, jobs] : doubted_submissions(state)) {
    for (const Job* job : jobs) ids.push_back(job->id);
  }
  for (const JobId id : ids) {
    if (fate == Doubted::Cancel) cancel(state, actor, id);
    if (fate == Doubted::Hold) WEIR_TRY(hold_in_doubt(state, actor, state.jobs.at(id)));
  }
  return {};
}

}  // namespace

Restore plan_restore(const Snapshot& backup, Time backup_at, Time now) {
  now = std::max(now, backup.counters.clock);
  const Duration since = std::max(now - backup_at, 0ms);
  const Counters& last = backup.counters;
  Restore restore{.changes = {.counters = {.submission = last.submission + kJobPace.over(since),
                                           .attempt = last.attempt + kJobPace.over(since),
                                           .node = last.node + kNodePace.over(since),
                                           .revision = last.revision + kRevisionPace.over(since),
                                           .clock = now}},
                  .gap = {.epochs = kEpochPace.over(since), .events = kEventPace.over(since)}};
  // An older backup knows nothing of the gaps that restores since have left, and agents would refuse its
  // epoch for good. The time is what all restores have in common.
  restore.gap.epochs = std::max(restore.gap.epochs, now.time_since_epoch() / 1ms - backup.epoch);
  restore.changes.restoration = {.backup_at = backup_at,
                                 .restored_at = now,
                                 .last_submission = {last.submission},
                                 .last_attempt = {last.attempt}};
  restore.changes.events.push_back({.time = now,
                                    .actor = std::string(kSystemActor),
                                    .action = "restored",
                                    .kind = std::string(kKind),
                                    .message = fmt::format("from the backup of {}", backup_at)});
  return restore;
}

void sight_stranger(State& state, const AgentProof& proof) {
  constexpr std::size_t kMostStrangers = 100;
  constexpr std::size_t kNameLength = 8;
  if (state.sightings.strangers.size() < kMostStrangers)
    state.sightings.strangers.insert(proof.credential_hash.substr(0, kNameLength));
}

void sight(State& state, const Observation& observation) {
  if (const auto* greeting = std::get_if<observation::AgentHello>(&observation)) sight(state, *greeting);
  if (const auto* listed = std::get_if<observation::InstancesListed>(&observation)) sight(state, *listed);
  if (const auto* fetched = std::get_if<observation::OffersFetched>(&observation)) observe(state, *fetched);
}

void look_around(State& state, Alarm& alarm) {
  for (const auto& [name, group] : state.configuration.groups) {
    if (group.spec.is_rented()) tend_markets(state, group, alarm);
  }
  sweep_sites(state, alarm);
}

Review review_of(const State& state) {
  Review review{.held = state.is_held()};
  if (state.restoration) review.backup_at = state.restoration->backup_at;
  if (!review.held) return review;
  for (const auto add : {add_instances, add_attempts, add_jobs, add_credentials}) add(state, review.items);
  return review;
}

Result<> accept_restore(State& state, std::string_view actor, const Acceptance& acceptance) {
  if (!state.is_held())
    return fail(ErrorCode::Conflict, "the server is not held, so there is nothing to accept");
  std::vector<std::string> unknown;
  for (const ReviewItem& item : review_of(state).items) {
    if (item.blocks) unknown.push_back(fmt::format("{} {}", item.subject, item.name));
  }
  if (!unknown.empty() && !acceptance.end_unknown) {
    return fail(ErrorCode::Conflict,
                "accepting could end work that the backup does not know of ({}); see `weir review`, then "
                "wait for that "
                "work, or give --end-unknown",
                join_some(unknown));
  }
  WEIR_TRY(settle_doubted(state, actor, acceptance.jobs));
  state.restoration.value().jobs = acceptance.jobs;
  state.journal.changes.restoration = state.restoration;
  state.record({.actor = std::string(actor),
                .action = "accepted",
                .kind = std::string(kKind),
                .message = fmt::format("the restore, with --jobs {}", acceptance.jobs)});
  state.pause.reset();
  state.sightings = {};
  // Nobody's silence counts from before they were listened to.
  state.started_at = state.now;
  for (auto& [id, node] : state.nodes) {
    node.link_changed_at = state.now;
    state.touch(node);
  }
  for (auto& [site, sweep] : state.sweeps) sweep.calls = {};
  state.wants_pass = true;
  return {};
}

bool predates_restore(const State& state, AttemptId rank) {
  return state.restoration && rank <= state.restoration->last_attempt;
}

bool is_in_doubt(const State& state, AttemptId rank) {
  return predates_restore(state, rank) && state.restoration.value().jobs != Doubted::Run &&
         !state.confirmed.contains(rank);
}

bool hold_if_in_doubt(State& state, Job& job, bool would_run_again) {
  const Attempt& attempt = job.attempts.back();
  const bool is_missing = attempt.cause == Cause::NodeLost || attempt.cause == Cause::Interrupted;
  const auto is_doubted = [&](const Rank& rank) { return !rank.exit_code && is_in_doubt(state, rank.id); };
  if (!(is_missing || would_run_again) || job.submission->replica ||
      std::ranges::none_of(attempt.ranks, is_doubted))
    return false;
  job.hold =
      fmt::format("held, since {}, and how it ended is not known", may_have_run(state.restoration.value()));
  state.record(job, "held", *job.hold);
  return true;
}

}  // namespace weir::control
