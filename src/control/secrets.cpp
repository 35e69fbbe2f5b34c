#include "control/secrets.hpp"

#include "control/lookup.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr std::size_t kMostSecrets = 10'000;

const Secret* find_secret(const State& state, const std::string& user, const std::string& workspace,
                          const std::string& name) {
  for (const Secret& wanted :
       {Secret{.name = name, .user = user}, Secret{.name = name, .workspace = workspace}}) {
    if (const auto found = state.secrets.find(wanted.key()); found != state.secrets.end())
      return &found->second;
  }
  return nullptr;
}

void record(State& state, std::string_view actor, std::string action, const Secret& secret) {
  state.record({.actor = std::string(actor),
                .action = std::move(action),
                .kind = std::string(SecretSpec::kKind),
                .name = secret.name,
                .workspace = secret.workspace});
}

std::vector<std::string> lacking_secrets(const State& state) {
  std::vector<std::string> names;
  for (const auto& [name, service] : state.configuration.services) {
    if (!check_secrets(state, service.spec.user, service.spec.workspace, service.spec.secrets))
      names.push_back("Service " + name);
  }
  for (const auto& [id, live] : state.submissions) {
    const Submission& job = *state.jobs.lower_bound({.submission = id})->second.submission;
    if (!check_secrets(state, job.user, job.spec.workspace, job.spec.secrets))
      names.push_back(fmt::format("Job {}", id));
  }
  return names;
}

}  // namespace

Result<bool> put_secret(State& state, std::string_view actor, Secret secret) {
  WEIR_TRY(check_name(secret.name, "metadata.name"));
  if (!secret.workspace.empty())
    WEIR_TRY(find_named(state.configuration.workspaces, secret.workspace, "spec.workspace"));
  const std::string key = secret.key();
  const bool is_new = !state.secrets.contains(key);
  if (is_new && state.secrets.size() >= kMostSecrets)
    return fail(ErrorCode::TooLarge, "the server keeps at most {} secrets; delete some", kMostSecrets);
  secret.updated_by = actor;
  secret.updated_at = state.now;
  record(state, actor, is_new ? "created" : "updated", secret);
  state.journal.changes.secrets[key] = state.secrets[key] = std::move(secret);
  return is_new;
}

Result<> delete_secret(State& state, std::string_view actor, const std::string& key) {
  auto removed = state.secrets.extract(key);
  if (!removed)
    return fail(
        ErrorCode::NotFound,
        "there is no such secret; for one of a workspace, use `weir secret delete NAME --workspace NAME`");
  if (const std::vector<std::string> users = lacking_secrets(state); !users.empty()) {
    const std::string& name = state.secrets.insert(std::move(removed)).position->second.name;
    return fail(ErrorCode::Conflict, "Secret {} cannot be deleted while these depend on it: {}", name,
                join_some(users));
  }
  record(state, actor, "deleted", removed.mapped());
  state.journal.changes.secrets[key] = std::nullopt;
  return {};
}

void delete_secrets_of(State& state, std::string Secret::* owner, std::string_view name) {
  std::erase_if(state.secrets, [&](const auto& entry) {
    if (entry.second.*owner == name) state.journal.changes.secrets[entry.first] = std::nullopt;
    return entry.second.*owner == name;
  });
}

Result<> check_secrets(const State& state, const std::string& user, const std::string& workspace,
                       const SecretNames& names) {
  for (const auto& [variable, name] : names) {
    if (find_secret(state, user, workspace, name) != nullptr) continue;
    return fail_at("spec.secrets." + variable,
                   "neither {0} nor the workspace {1} has a secret {2}; make it with `weir secret set {2}`",
                   user, workspace, name);
  }
  return {};
}

std::map<std::string, std::string> sealed_secrets(const State& state, const Submission& submission) {
  std::map<std::string, std::string> sealed;
  for (const auto& [variable, name] : submission.spec.secrets) {
    const Secret* secret = find_secret(state, submission.user, submission.spec.workspace, name);
    ensure(secret != nullptr, "a secret outlasts the jobs that name it");
    sealed[variable] = secret->sealed;
  }
  return sealed;
}

}  // namespace weir::control
