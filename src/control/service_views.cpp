#include "control/service_views.hpp"

#include "control/books.hpp"
#include "control/dependents.hpp"
#include "control/engine_funding.hpp"
#include "control/services.hpp"
#include "control/starts.hpp"
#include "control/views.hpp"

namespace weir::control {
namespace {

std::string why_not_ready(const State& state, const JobSnapshot& snapshot, const LiveReplica& replica) {
  const Job& job = snapshot.job;
  if (job.is_handed_over() && job.state != JobState::Stopping && !job.attempts.back().warning.empty())
    return job.attempts.back().warning;
  if (job.state == JobState::Starting) return "starting";
  if (job.state != JobState::Running) return weir::present(snapshot).status.message;
  if (replica.drained_by) return "finishing its requests";
  const Rank& rank = job.attempts.back().ranks.front();
  if (!job.is_handed_over() && !state.nodes.at(rank.node).connection)
    return fmt::format("node {} is unreachable", rank.node_name);
  return replica.failure.empty() ? "not healthy yet" : "not healthy yet: " + replica.failure;
}

void add_replica(const State& state, const Service& service, const Job& job, ServiceStatus& status) {
  const LiveReplica& live = state.services.at(service.metadata.name).replicas.at(job.id);
  const JobSnapshot taken = snapshot(state, job);
  ReplicaStatus& replica = status.replicas.emplace_back(
      ReplicaStatus{.job = job.id,
                    .state = taken.job.state,
                    .ready = is_ready(state, job, live),
                    .up_to_date = job.submission->replica.value().revision == service.revision});
  replica.message = replica.ready ? live.failure : why_not_ready(state, taken, live);
  status.ready_replicas += replica.ready ? 1 : 0;
  if (!taken.job.has_current_attempt()) return;

  const Rank& rank = job.attempts.back().ranks.front();
  replica.node = rank.node_name;
  replica.port = port_of(job);
  status.cost.add(taken.job.attempts.back().cost());
  if (node_of(state, rank) == nullptr) {
    if (const auto price = price_by_gpu(job.attempts.back(), rank)) status.cost_per_hour.add(*price);
    return;
  }
  const Node& node = state.nodes.at(rank.node).stored;
  if (!node.books) return;
  const Cost& price = node.books->price_per_hour;
  status.cost_per_hour.add(
      {.amount = share_of(price.amount, node.shape(), rank.claim), .currency = price.currency});
}

ServiceState state_of(const Service& service, const ServiceStatus& status) {
  const auto is_serving_anew = [](const ReplicaStatus& each) { return each.ready && each.up_to_date; };
  const auto is_placed = [](const ReplicaStatus& each) { return each.state != JobState::Queued; };
  if (service.spec.replicas == 0) return ServiceState::Stopped;
  if (status.ready_replicas == 0) {
    if (service.failures > 0) return ServiceState::Failing;
    return std::ranges::any_of(status.replicas, is_placed) ? ServiceState::Starting : ServiceState::Pending;
  }
  if (!std::ranges::all_of(status.replicas, &ReplicaStatus::up_to_date)) return ServiceState::Updating;
  return std::ranges::count_if(status.replicas, is_serving_anew) < service.spec.replicas
             ? ServiceState::Degraded
             : ServiceState::Ready;
}

std::string trouble_of(const State& state, const Service& service, const ServiceStatus& status) {
  if (const std::string& obstacle = state.services.at(service.metadata.name).obstacle; !obstacle.empty())
    return "no replica can be made: " + obstacle;
  if (const auto until = backs_off_until(state, service))
    return fmt::format("{}; the next is made at {}", service.last_failure, *until);
  const auto unready = std::ranges::find(status.replicas, false, &ReplicaStatus::ready);
  if (unready == status.replicas.end()) return "";
  return fmt::format("replica {}: {}{}{}", unready->job, unready->message,
                     service.failures > 0 ? "; before it, " : "", service.last_failure);
}

}  // namespace

ServiceResource present(const State& state, const Service& service) {
  ServiceStatus status{.command = job_of(service.spec).command,
                       .cost = service.cost,
                       .not_acted_on = not_acted_on(service.metadata)};
  for (const auto& [id, replica] : state.services.at(service.metadata.name).replicas)
    add_replica(state, service, state.jobs.at(id), status);
  status.state = state_of(service, status);
  if (status.state != ServiceState::Ready) status.message = trouble_of(state, service, status);
  return {.metadata = service.metadata, .spec = service.spec, .status = std::move(status)};
}

TemplateResource present(const State& state, const Template& settings) {
  return {.metadata = settings.metadata,
          .spec = settings.spec,
          .status = {.workspaces = workspaces_with(state, settings.metadata.name)}};
}

std::vector<Backend> backends_of(const State& state, const Service& service) {
  std::vector<Backend> backends;
  for (const auto& [id, replica] : state.services.at(service.metadata.name).replicas) {
    const Job& job = state.jobs.at(id);
    if (!is_ready(state, job, replica)) continue;
    const Rank& rank = job.attempts.back().ranks.front();
    Backend& backend = backends.emplace_back(Backend{.attempt = rank.id, .port = port_of(job)});
    if (job.is_handed_over()) {
      backend.pool = job.spec().pool;
    } else {
      backend.connection = state.nodes.at(rank.node).connection.value();
    }
  }
  return backends;
}

}  // namespace weir::control
