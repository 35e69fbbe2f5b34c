#include "control/agents.hpp"

#include "control/attempts.hpp"
#include "control/health.hpp"
#include "control/instances.hpp"
#include "control/leases.hpp"
#include "control/lifecycle.hpp"
#include "control/nodes.hpp"
#include "control/restoration.hpp"
#include "control/starts.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// Trying again may help after a Conflict, and after nothing else.
message::Refused refusal(Error error) {
  return {.reason = std::move(error.message), .retry = error.code == ErrorCode::Conflict};
}

/// The node that the proof speaks for, or else the join token that lets it make one.
using Identity = std::variant<NodeId, const Credential*>;

Result<Identity> identify(const State& state, const AgentProof& proof) {
  if (const LiveNode* known = find_node(state, state.nodes_by_credential, proof.credential_hash))
    return known->stored.id;
  if (proof.launch_token) return WEIR_TRY(find_unjoined(state, *proof.launch_token));
  const auto token =
      proof.join_token_hash ? state.credentials.find(*proof.join_token_hash) : state.credentials.end();
  if (token == state.credentials.end() || token->second.kind != CredentialKind::JoinToken ||
      token->second.is_expired(state.now)) {
    return fail(ErrorCode::Unauthenticated,
                "the server does not know this node, and it has no valid join token; make one with `weir "
                "join-token create GROUP`");
  }
  return &token->second;
}

Result<> check_report(const message::Hello& hello) {
  constexpr std::size_t kLongestText = 128;
  WEIR_TRY(check_inventory(hello.inventory));
  WEIR_TRY(check_text(hello.agent_version, kLongestText, "agentVersion"));
  return check_text(hello.boot, kLongestText, "boot");
}

Result<LiveNode*> join_static(State& state, const Credential& token, const message::Hello& hello) {
  if (hello.group != token.subject) {
    return fail(ErrorCode::Forbidden, "this join token is for the group {}, not {}", token.subject,
                in_quotes(hello.group));
  }
  WEIR_TRY(check_name(hello.name, "name"));
  LiveNode* namesake = find_node(state, state.nodes_by_name, hello.name);
  if (namesake != nullptr && (!namesake->stored.lost || namesake->stored.group != hello.group)) {
    return fail(ErrorCode::Forbidden,
                "there is a node called {0} already; choose another --name or, if this machine replaces it, "
                "first run "
                "`weir delete node {0}`",
                hello.name);
  }
  const auto max_nodes = state.configuration.groups.at(hello.group).spec.max_nodes;
  if (namesake == nullptr && max_nodes && std::ssize(state.groups.at(hello.group).nodes) >= *max_nodes) {
    return fail(ErrorCode::Conflict, "the group {} has its maxNodes of {}; raise that, or delete a node",
                hello.group, *max_nodes);
  }
  if (namesake != nullptr) bury(state, *namesake, state.now, "a new node has taken its name");
  return &admit(
      state,
      Node{.id = {++state.counters.node}, .name = hello.name, .group = hello.group, .created_at = state.now});
}

Result<> check_return(const LiveNode& node, const observation::AgentHello& greeting) {
  const Node& stored = node.stored;
  if (greeting.hello.name != stored.name || greeting.hello.group != stored.group) {
    return fail(ErrorCode::Forbidden,
                "this state directory belongs to the node {0} of the group {1}; use --name {0} --group {1}, "
                "or a new directory",
                stored.name, stored.group);
  }
  if (stored.released_because) return fail(ErrorCode::Conflict, "this node is being terminated");
  if (greeting.connection <= node.latest_connection)
    return fail(ErrorCode::Conflict, "this node has had a newer connection");
  if (node.connection && greeting.hello.session != node.session) {
    return fail(ErrorCode::Conflict,
                "another agent is connected as the node {}; was its state directory copied?", stored.name);
  }
  return {};
}

Result<LiveNode*> find_or_join(State& state, const observation::AgentHello& greeting) {
  const Identity identity = WEIR_TRY(identify(state, greeting.proof));
  WEIR_TRY(check_report(greeting.hello));
  if (const auto* token = std::get_if<const Credential*>(&identity))
    return join_static(state, **token, greeting.hello);
  LiveNode& node = state.nodes.at(std::get<NodeId>(identity));
  WEIR_TRY(check_return(node, greeting));
  return &node;
}

void connect(State& state, LiveNode& node, const observation::AgentHello& greeting) {
  hang_up(state, node, {.reason = "this connection has been replaced", .retry = true});
  node.connection = node.latest_connection = greeting.connection;
  node.session = greeting.hello.session;
  node.link_changed_at = state.now;
  node.silent_with_group = false;
  state.nodes_by_connection.emplace(greeting.connection, node.stored.id);
  state.touch(node);
}

/// Compares what the agent holds with what it should, and sends whatever it has missed.
void reconcile_attempts(State& state, LiveNode& node, const message::Hello& hello, bool rebooted) {
  node.strays = {hello.attempts.begin(), hello.attempts.end()};
  effect::Welcome welcome{
      .connection = node.latest_connection, .installation = state.installation, .epoch = state.epoch};
  std::map<AttemptId, JobId> held;
  std::map<AttemptId, JobId> missing;
  for (const auto& [attempt, job] : node.attempts) {
    const bool is_held = node.strays.erase(attempt) > 0;
    (is_held ? held : missing).emplace(attempt, job);
    if (is_held && is_in_doubt(state, attempt)) state.confirmed.insert(attempt);
    if (is_held)
      welcome.attempts[attempt] = {.job = job, .limit = state.jobs.at(job).attempts.back().log_limit};
  }
  state.tell(std::move(welcome));

  for (const auto& [attempt, id] : held) {
    if (state.jobs.at(id).state == JobState::Stopping)
      state.tell(effect::Stop{.connection = node.latest_connection, .message = {.attempt = attempt}});
    resend_extension(state, state.jobs.at(id), attempt);
  }
  for (const auto& [attempt, id] : missing) {
    Job& job = state.jobs.at(id);
    const bool never_arrived = !job.rank(attempt).started_at && !rebooted && !is_in_doubt(state, attempt);
    if (never_arrived && job.state != JobState::Stopping && predates_restore(state, attempt)) {
      // It may have come and gone, and what has its GPUs now is only about to be killed.
      end_rank(state, job, attempt,
               {.cause = Cause::NodeFault,
                .at = state.now,
                .message = fmt::format("node {} has no record of it since the restore", node.stored.name)});
      continue;
    }
    if (never_arrived && job.state != JobState::Stopping) {
      send_start(state, job, job.rank(attempt));
      continue;
    }
    if (const auto& preemption = job.attempts.back().preemption; never_arrived && preemption) {
      end_rank(state, job, attempt,
               {.cause = Cause::Preempted, .at = state.now, .message = summary(*preemption)});
      continue;
    }
    end_rank(state, job, attempt,
             {.cause = cause_of_loss(node.stored),
              .at = state.now,
              .message = fmt::format("node {} {}", node.stored.name,
                                     rebooted ? "restarted" : "has no record of it")});
  }
}

std::string action_of_hello(const Node& node) {
  if (!node.registration) return "joined";
  return node.lost ? "returned" : "changed";
}

void register_agent(State& state, LiveNode& node, const observation::AgentHello& greeting) {
  Node& stored = node.stored;
  const message::Hello& hello = greeting.hello;
  const Registration registration{.credential_hash = greeting.proof.credential_hash,
                                  .inventory = as_tracked(state, node, hello.inventory),
                                  .boot = hello.boot,
                                  .agent_version = hello.agent_version};
  if (stored.registration == registration && !stored.lost) return;
  state.record(node, action_of_hello(stored),
               fmt::format("with {}; agent {}", summary(hello.inventory.shape()), hello.agent_version));
  if (stored.registration && stored.registration->boot != hello.boot) stored.preparation = {};
  note_changes(state, node, registration.inventory);
  stored.registration = registration;
  stored.lost = false;
  if (!stored.is_rented() || stored.private_ip.empty()) stored.private_ip = greeting.address;
  state.nodes_by_credential.emplace(registration.credential_hash, stored.id);
  state.save(node);
  reprice(state, node);
}

}  // namespace

Result<NodeId> find_unjoined(const State& state, const std::string& launch_token) {
  const LiveNode* launched = find_node(state, state.nodes_by_launch_token, launch_token);
  if (launched != nullptr && !launched->stored.registration) return launched->stored.id;
  return fail(ErrorCode::Unauthenticated, "this launch token has been used, or its node is gone");
}

Result<Timeout> check_proof(const State& state, const AgentProof& proof) {
  // Told that it is unknown, a rented node would end itself.
  if (state.is_held() && !identify(state, proof)) return fail(ErrorCode::Unavailable, "{}", kWhyHeld);
  const Identity identity = WEIR_TRY(identify(state, proof));
  const auto* token = std::get_if<const Credential*>(&identity);
  const std::string& group =
      token != nullptr ? (*token)->subject : state.nodes.at(std::get<NodeId>(identity)).stored.group;
  return state.configuration.groups.at(group).spec.lost_after;
}

void observe(State& state, const observation::AgentHello& greeting) {
  if (state.nodes_by_connection.contains(greeting.connection)) return;
  Result<LiveNode*> found = find_or_join(state, greeting);
  if (!found) {
    state.tell(
        effect::Refuse{.connection = greeting.connection, .message = refusal(std::move(found).error())});
    return;
  }
  LiveNode& node = **found;
  const bool rebooted = node.stored.registration && node.stored.registration->boot != greeting.hello.boot;
  connect(state, node, greeting);
  register_agent(state, node, greeting);
  reconcile_attempts(state, node, greeting.hello, rebooted);
  advance_boot(state, node);
}

void observe(State& state, const observation::AgentDisconnected& loss) {
  LiveNode* node = find_node(state, state.nodes_by_connection, loss.connection);
  if (node == nullptr) return;
  state.nodes_by_connection.erase(loss.connection);
  node->connection.reset();
  node->link_changed_at = std::max(state.now - loss.silent_for, node->link_changed_at);
  state.touch(*node);
  if (node->stored.is_rented()) check_soon(state, *node);
}

}  // namespace weir::control
