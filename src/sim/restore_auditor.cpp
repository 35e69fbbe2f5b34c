#include "sim/restore_auditor.hpp"

namespace weir::sim {
namespace {

constexpr std::string_view kFeature = "restore";

}  // namespace

void RestoreAuditor::rewind(const Records& present, const Records& backup) {
  is_held_ = true;
  stage_.wiped = attempts_;
  for (const auto& [id, job] : backup.jobs) {
    for (const Attempt& attempt : job.attempts) {
      for (const Rank& rank : attempt.ranks) stage_.wiped.erase(rank.id);
    }
    if (!is_finished(job.state) && present.jobs.at(id).state == JobState::Succeeded) succeeded_.insert(id);
  }
}

void RestoreAuditor::stored(const Changes& changes, const Records& before) {
  const auto is_acceptance = [](const Event& event) { return event.action == "accepted"; };
  if (changes.restoration && std::ranges::any_of(changes.events, is_acceptance)) {
    is_held_ = false;
    const bool may_run = changes.restoration->jobs == Doubted::Run;
    stage_.repeatable_up_to = may_run ? changes.restoration->last_attempt : AttemptId();
    if (may_run) succeeded_.clear();
  }
  for (const Job& job : changes.jobs) check_job(job, before);
  for (const Node& node : changes.nodes) {
    if (before.nodes.contains(node.id)) continue;
    stage_.expect(nodes_.insert(node.id).second, kFeature, "the node id {} is used again", node.id);
    stage_.expect(!is_held_, kFeature, "{} is added while the server should be held", node.name);
    if (node.launch) launch_tokens_.insert(node.launch->token);
  }
}

void RestoreAuditor::check_job(const Job& job, const Records& before) {
  const auto was = before.jobs.find(job.id);
  const bool is_new = was == before.jobs.end();
  stage_.expect(!is_new || jobs_.insert(job.id).second, kFeature, "the job id {} is used again", job.id);
  if (job.hold) succeeded_.erase(job.id);

  const auto is_known = [&](const Attempt& attempt) {
    return !is_new && std::ranges::any_of(was->second.attempts, [&](const Attempt& each) {
      return each.ranks.front().id == attempt.ranks.front().id;
    });
  };
  if (job.attempts.empty() || is_known(job.attempts.back())) return;
  for (const Rank& rank : job.attempts.back().ranks)
    stage_.expect(attempts_.insert(rank.id).second, kFeature, "the attempt id {} is used again", rank.id);
  stage_.expect(!is_held_, kFeature, "job {} starts while the server should be held", job.id);
  stage_.expect(!succeeded_.contains(job.id), kFeature, "job {} has succeeded, and runs again unasked",
                job.id);
}

void RestoreAuditor::loaded(const Snapshot& snapshot) {
  stage_.expect(snapshot.epoch > epoch_, kFeature, "epoch {} comes after epoch {}", snapshot.epoch, epoch_);
  epoch_ = snapshot.epoch;
}

void RestoreAuditor::acts(const Effects& effects) {
  if (!is_held_) return;
  const auto only_looks = [](const effect::ToProvider& each) {
    return std::holds_alternative<effect::ListInstances>(each.call) ||
           std::holds_alternative<effect::FetchOffers>(each.call);
  };
  const auto only_defers = [](const effect::ToAgent& each) {
    const auto* refusal = std::get_if<effect::Refuse>(&each);
    return refusal != nullptr && refusal->message.retry;
  };
  stage_.expect(std::ranges::all_of(effects.providers, only_looks) &&
                    std::ranges::all_of(effects.agents, only_defers) && effects.engines.empty(),
                kFeature, "the server acts while it should be held");
}

/// If an agent still has the attempt that the backup knows, the job goes on from there. Should that attempt
/// fail or be preempted, the job has asked to run again, and nothing can tell Weir that it did already.
void RestoreAuditor::check(const control::State& state) {
  std::erase_if(succeeded_, [&](JobId id) {
    const auto job = state.jobs.find(id);
    if (job == state.jobs.end() || !job->second.has_current_attempt()) return false;
    return std::ranges::any_of(job->second.attempts.back().ranks,
                               [&](const Rank& rank) { return state.confirmed.contains(rank.id); });
  });
}

}  // namespace weir::sim
