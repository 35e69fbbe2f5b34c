#include "control/lifecycle.hpp"

#include "control/groups.hpp"
#include "control/instances.hpp"
#include "control/nodes.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// What a node says of itself is stored and shown, so it is bounded and made harmless.
std::string as_reason(std::string_view text) {
  constexpr std::size_t kLongestReason = 1024;
  return printable(trim(text).substr(0, kLongestReason));
}

const Lifecycle& lifecycle_of(const Node& node) {
  return node.launch.value().settings.lifecycle.value();
}

void fail_boot(State& state, LiveNode& node, std::string reason) {
  note_boot_failure(state, node.stored, reason);
  release(state, node, std::move(reason));
}

}  // namespace

std::optional<LifecycleStage> pending_stage(const Node& node) {
  if (!node.launch || !node.launch->settings.lifecycle || !node.registration) return std::nullopt;
  const auto is_left = [&](LifecycleStage stage) {
    return !lifecycle_of(node).scripts_of(stage).empty() &&
           std::ranges::count(node.preparation.finished, stage) == 0;
  };
  if (is_left(LifecycleStage::NodeBootstrapped)) return LifecycleStage::NodeBootstrapped;
  if (is_left(LifecycleStage::NodeReady) && is_whole(node)) return LifecycleStage::NodeReady;
  return std::nullopt;
}

void advance_boot(State& state, LiveNode& node) {
  Node& stored = node.stored;
  if (const std::optional<LifecycleStage> stage = pending_stage(stored)) {
    const Lifecycle& lifecycle = lifecycle_of(stored);
    state.tell(
        effect::Prepare{.connection = node.connection.value(),
                        .message = {.stage = *stage,
                                    .scripts = lifecycle.scripts_of(*stage),
                                    .caching = lifecycle.caching,
                                    .timeout = state.group_spec(node).boot_timeout.value_or(Timeout{})}});
  } else if (!stored.ready_at && is_whole(stored)) {
    if (stored.is_rented()) finish_boot(state, node);
    stored.ready_at = stored.idle_since = state.now;
    state.save(node);
  }
}

std::string with_script_failures(std::string message, const Node& node) {
  for (const std::string& failure : node.preparation.failures)
    message += (message.empty() ? "" : "; ") + failure;
  return message;
}

void observe(State& state, const observation::StagePrepared& prepared) {
  LiveNode* node = find_node(state, state.nodes_by_connection, prepared.connection);
  const auto& [stage, failures] = prepared.report;
  if (node == nullptr || pending_stage(node->stored) != stage) return;

  Preparation& preparation = node->stored.preparation;
  for (const LifecycleScript& script : lifecycle_of(node->stored).scripts_of(stage)) {
    const auto failure = std::ranges::find(failures, script.name, &message::ScriptFailure::script);
    if (failure == failures.end()) continue;
    std::string reason =
        fmt::format("its {} script \"{}\" failed: {}", stage, script.name, as_reason(failure->reason));
    if (script.on_error == OnError::Terminate) return fail_boot(state, *node, std::move(reason));
    state.record(*node, "warning", reason);
    preparation.failures.push_back(std::move(reason));
  }
  preparation.finished.push_back(stage);
  state.record(*node, "prepared", fmt::format("by its {} scripts", stage));
  state.save(*node);
  advance_boot(state, *node);
}

void observe(State& state, const observation::BootstrapFailed& failed) {
  LiveNode* node = find_node(state, state.nodes_by_launch_token, failed.launch_token);
  // Jobs can read the user data, so its token must be worth nothing once the node has joined.
  if (node == nullptr || node->stored.registration || node->stored.released_because) return;
  fail_boot(state, *node, "its bootstrap failed: " + as_reason(failed.reason));
}

}  // namespace weir::control
