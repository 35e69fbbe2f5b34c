#include "control/engine_orders.hpp"

#include "control/batch.hpp"
#include "control/engine_funding.hpp"
#include "control/recalls.hpp"
#include "control/secrets.hpp"
#include "control/starts.hpp"

namespace weir::control {
namespace {

engine::Serving serving_of(const State& state, const Job& job) {
  const Replica& replica = job.submission->replica.value();
  engine::Serving serving{.service = replica.service,
                          .revision = replica.revision,
                          .port = port_of(job),
                          .volume = replica.volume};
  const auto service = state.configuration.services.find(replica.service);
  if (service != state.configuration.services.end()) serving.health_check = service->second.spec.health_check;
  serving.health_check.path = replica.health_path;
  return serving;
}

/// With what its maxCost pays for, if that is less, so that the engine holds it to that too.
std::optional<Duration> time_limit_of(const State& state, const Job& job) {
  const std::optional<Duration> affordable = affordable_time(job, cash_per_hour(state, job));
  if (!affordable) return job.spec().limit();
  const std::optional<engine::Survey>& survey = state.engines.at(job.spec().pool).survey;
  const std::optional<Duration> most = survey ? survey->max_time_limit : std::nullopt;
  return std::max(
      std::min({*affordable, job.spec().limit().value_or(Duration::max()), most.value_or(Duration::max())}),
      1ms);
}

}  // namespace

engine::Order order_for(const State& state, const Job& job) {
  const JobSpec& spec = job.spec();
  const Attempt& attempt = job.attempts.back();
  const Handover& handover = attempt.handover.value();
  const UserSpec& user = state.configuration.users.at(job.submission->user).spec;
  engine::Order order{.job = job.id,
                      .user = job.submission->user,
                      .workspace = spec.workspace,
                      .display_name = spec.display_name,
                      .priority = spec.priority.value_or(kDefaultPriority),
                      .command = spec.command,
                      .batch = spec.batch,
                      .image = spec.image,
                      .directory = spec.directory,
                      .umask = spec.umask.value_or(Umask{}),
                      .ids = {.uid = user.uid, .gid = user.gid},
                      .environment = job_variables(job),
                      .claim = attempt.ranks.front().claim,
                      .shm_size = spec.shm_size,
                      .gpu_models = handover.gpu_models,
                      .selector = spec.node_selector,
                      .architecture = spec.architecture,
                      .may_own = handover.may_own,
                      .group = handover.group,
                      .time_limit = time_limit_of(state, job)};
  if (spec.batch) order.environment.merge(array_variables(job));
  if (spec.is_gang()) order.master_port = port_of(job);
  if (job.submission->replica) {
    order.serving = serving_of(state, job);
    // The replicas of one revision are made from one template.
    order.environment = spec.env;
    address_replica(job, order.command, order.environment);
  }
  return order;
}

effect::Sealed sealed_for(const State& state, const Job& job) {
  const bool inherits = !engine_of(state, job.spec().pool)->kubernetes;
  return {.environment = inherits ? job.submission->environment() : "",
          .secrets = sealed_secrets(state, *job.submission)};
}

}  // namespace weir::control
