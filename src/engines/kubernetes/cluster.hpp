#pragma once

#include "engines/engine.hpp"
#include "engines/kubernetes/bell.hpp"
#include "engines/kubernetes/mirror.hpp"
#include "engines/kubernetes/objects.hpp"

namespace weir::engines::kubernetes {

/// What the parts of one pool's engine share.
struct Cluster {
  Cluster(Context given, Variables environment)
      : context(std::move(given)),
        bell(context.stir),
        client(Credentials(settings(), std::move(environment), context.settings.timeout),
               context.settings.timeout),
        pods(client, ours(kPods), read_pod, [this] { bell.ring(); }) {}

  const KubernetesSettings& settings() const { return context.settings.kubernetes.value(); }

  Selection ours(Kind kind) const {
    return {.kind = kind, .labels = fmt::format("{}={}", kPoolLabel, name_prefix(context))};
  }

  /// Those of a Job or Deployment, as they are now.
  Result<std::vector<Pod>> fresh_pods(const std::string& owner) {
    std::vector<Pod> found;
    WEIR_TRY(client.list({.kind = kPods, .labels = fmt::format("{}={}", kOwnerLabel, owner)},
                         [&](Part pod) { found.push_back(pods.recalled(pod)); }));
    return found;
  }

  /// Nothing is left to change in a pod that is gone.
  Result<> patch(const Pod& pod, const Json& changes) {
    return allowing(ErrorCode::NotFound, client.patch(kPods, pod.name, changes));
  }

  /// Gives the pod at most this long to end.
  Result<> stop(const Pod& pod, Duration grace) {
    const std::int64_t seconds = whole_seconds(grace);
    if (pod.is_finished || (pod.deleted_at && pod.grace_seconds <= seconds)) return {};
    return client.remove(kPods, pod.name, {.uid = pod.uid, .grace_seconds = seconds});
  }

  const Context context;
  Bell bell;
  Client client;
  Mirror<Pod> pods;
};

/// The mirror's, by the name of their Job or Deployment.
using PodsByOwner = std::map<std::string, std::vector<Pod>>;

/// Fails only for an outage. Any other error is the reply's warning, so that one entry holds up no other.
inline Result<> carry_on(const Result<>& step, engine::Reply& reply) {
  if (step || is_outage(step.error())) return step;
  if (reply.warning.empty()) reply.warning = step.error().message;
  return {};
}

/// For an object that could not be created. Only what is wrong with the object itself is final: a quota frees
/// up, and an admin can add a right or a namespace.
inline engine::Report rejection(AttemptId attempt, const Error& error) {
  const std::string& message = error.message;
  const bool is_denied = error.code == ErrorCode::Forbidden && !message.contains("quota") &&
                         !message.contains("cannot ") && !message.contains("being terminated");
  return {
      .attempt = attempt,
      .stage = error.code == ErrorCode::Invalid || is_denied ? engine::Stage::Refused : engine::Stage::Unsent,
      .message = message};
}

}  // namespace weir::engines::kubernetes
