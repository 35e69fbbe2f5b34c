#include "control/workspace_views.hpp"

#include "control/admission.hpp"

namespace weir::control {
namespace {

WorkspaceStatus status_but_for_jobs(const State& state, const Workspace& workspace) {
  WorkspaceStatus status{.not_acted_on = not_acted_on(workspace.metadata)};
  if (workspace.spec.budget) status.budget = budget_status(state, workspace.metadata.name);
  for (const auto& [name, user] : state.configuration.users) {
    if (user.spec.role_in(workspace.metadata.name)) status.members.push_back(name);
  }
  for (const auto& [name, pool] : state.configuration.pools) {
    const schedule::TeamShare* team = state.scheduler.board().shares.find_team(name, workspace.metadata.name);
    if (team == nullptr && std::ranges::count(workspace.spec.quotas, name, &Quota::pool) == 0) continue;
    PoolUse& use = status.pools.emplace_back(name, workspace.spec.quota_in(name).guaranteed_gpus);
    if (team == nullptr) continue;
    use.gpus_in_use = team->held;
    use.gpus_over_guarantee = std::max(team->owned - team->guarantee, GpuAmount());
    const std::chrono::duration<double, std::milli> recent(
        team->use.read(state.now, pool.spec.scheduler.half_life));
    use.recent_gpu_seconds = std::chrono::round<std::chrono::seconds>(recent).count();
  }
  return status;
}

}  // namespace

std::vector<WorkspaceResource> present_together(const State& state,
                                                std::span<const Workspace* const> workspaces) {
  std::vector<WorkspaceResource> resources;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Workspace* workspace : workspaces) {
    places.emplace(workspace->metadata.name, resources.size());
    resources.push_back({.metadata = workspace->metadata,
                         .spec = workspace->spec,
                         .status = status_but_for_jobs(state, *workspace)});
  }
  for (const auto& [id, job] : state.jobs) {
    const auto place = places.find(job.spec().workspace);
    if (place == places.end()) continue;
    WorkspaceStatus& status = resources[place->second].status;
    ++(job.is_waiting() ? status.jobs_queued : status.jobs_running);
    if (!job.has_current_attempt()) continue;
    for (const Rank& rank : job.attempts.back().ranks)
      status.gpus_in_use += rank.ended_at ? GpuAmount() : rank.claim.gpus;
  }
  return resources;
}

}  // namespace weir::control
