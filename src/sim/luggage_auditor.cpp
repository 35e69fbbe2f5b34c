#include "sim/luggage_auditor.hpp"

namespace weir::sim {
namespace {

constexpr std::string_view kSecrets = "secrets";
constexpr std::string_view kFiles = "files";

/// By variable, for those that there are. A user's own comes before the workspace's.
std::map<std::string, std::string> secrets_of(const Job& job, const ByName<std::string>& secrets) {
  std::map<std::string, std::string> values;
  for (const auto& [variable, name] : job.spec().secrets) {
    auto found = secrets.find(Secret{.name = name, .user = job.submission->user}.key());
    if (found == secrets.end())
      found = secrets.find(Secret{.name = name, .workspace = job.spec().workspace}.key());
    if (found != secrets.end()) values[variable] = found->second;
  }
  return values;
}

bool has_files(const JobSpec& spec) {
  return !spec.upload.empty() || !spec.outputs.empty() || !spec.checkpoint.empty();
}

}  // namespace

void LuggageAuditor::stored(const Changes& changes) const {
  for (const Event& event : changes.events) {
    stage_.expect(!event.message.contains(kSealed), kSecrets, "an event of {} {} shows a secret", event.kind,
                  event.name);
  }
  for (const Job& job : changes.jobs) check_job(job);
  if (changes.secrets.empty()) return;
  for (const auto& [id, job] : records_.jobs) check_job(job);
}

void LuggageAuditor::check_job(const Job& job) const {
  stage_.expect(
      is_finished(job.state) || secrets_of(job, records_.secrets).size() == job.spec().secrets.size(),
      kSecrets, "job {} names a secret that is not stored", job.id);
  if (job.state != JobState::Succeeded || job.attempts.empty() || !has_files(job.spec())) return;
  for (const Rank& rank : job.attempts.back().ranks) {
    const auto truth = stage_.processes.find(rank.id);
    const bool has_lost_them = truth != stage_.processes.end() && truth->second.outcome &&
                               truth->second.outcome->exit_code == 0 &&
                               !truth->second.outcome->files_error.empty();
    stage_.expect(!has_lost_them, kFiles, "job {} has succeeded, and its files are lost", job.id);
  }
}

void LuggageAuditor::loaded(const Snapshot& snapshot) {
  earlier_secrets_.clear();
  for (const Secret& secret : snapshot.secrets) earlier_secrets_[secret.key()] = secret.sealed;
  stage_.expect(earlier_secrets_ == records_.secrets, 1, "secrets changed in a restart");
}

void LuggageAuditor::acts(const Effects& effects) {
  for (const effect::ToAgent& effect : effects.agents) {
    if (const auto* start = std::get_if<effect::Start>(&effect)) check_start(*start);
  }
  for (const effect::ToEngine& effect : effects.engines) check_orders(effect);
  if (earlier_secrets_ != records_.secrets) earlier_secrets_ = records_.secrets;
}

void LuggageAuditor::check_start(const effect::Start& start) const {
  const Job& job = records_.jobs.at(start.job);
  const JobSpec& spec = job.spec();
  check_secrets(job, start.sealed_secrets, start.message.environment);
  if (!spec.secrets.empty()) stage_.note("secretsToAgent", to_text(job.id));
  const message::Files files = start.message.files.value_or(message::Files{});
  stage_.expect(
      files.upload == spec.upload && files.outputs == spec.outputs && files.checkpoint == spec.checkpoint,
      kFiles, "job {} starts with other files than it has", job.id);
}

void LuggageAuditor::check_orders(const effect::ToEngine& effect) const {
  for (std::size_t index = 0; index < effect.round.entries.size(); ++index) {
    const std::optional<engine::Order>& order = effect.round.entries[index].order;
    if (!order) continue;
    const Job& job = records_.jobs.at(order->job);
    const effect::Sealed& sealed = effect.jobs.at(index).second;
    check_secrets(job, sealed.secrets, order->environment);
    if (!job.spec().secrets.empty() && !order->serving) stage_.note("secretsToEngine", to_text(job.id));
    stage_.expect(sealed.environment.empty() || !effect.settings.value().kubernetes, kSecrets,
                  "the environment of job {} goes to Kubernetes", job.id);
    stage_.expect(!has_files(job.spec()), kFiles, "job {} goes to an engine, where its files cannot follow",
                  job.id);
  }
}

void LuggageAuditor::check_secrets(const Job& job, const std::map<std::string, std::string>& given,
                                   const Environment& in_the_open) const {
  stage_.expect(given == secrets_of(job, records_.secrets) || given == secrets_of(job, earlier_secrets_),
                kSecrets, "job {} starts with other secrets than are stored for it", job.id);
  const auto is_secret = [](const auto& variable) { return variable.second.contains(kSealed); };
  stage_.expect(std::ranges::none_of(in_the_open, is_secret), kSecrets,
                "job {} has a secret among its open variables", job.id);
}

}  // namespace weir::sim
