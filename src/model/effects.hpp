#pragma once

// What `control` wants done, once the changes that go with it are committed, and what it is told in return.
// An effect is performed at most once. An observation may come late, twice or never.

#include <variant>

#include "model/engine.hpp"
#include "model/instance.hpp"
#include "model/messages.hpp"

namespace weir {

namespace effect {

/// What the server accepts of an attempt's output.
struct LogGrant {
  JobId job;
  Bytes limit;
};

/// Accepts a connection, and names the attempts that go on.
struct Welcome {
  ConnectionId connection;
  std::string installation;
  std::int64_t epoch;
  std::map<AttemptId, LogGrant> attempts;
};

/// Says why, and closes the connection.
struct Refuse {
  ConnectionId connection;
  message::Refused message;
};

struct Start {
  ConnectionId connection;
  JobId job;
  message::Start message;
  /// To be opened and laid under the message's environment.
  std::string sealed_environment;
  /// By variable. To be opened and laid over it.
  std::map<std::string, std::string> sealed_secrets;
  /// For a batch script: its attempt's first rank, from which the key that its nodes share is derived.
  std::optional<AttemptId> batch_leader;
};

struct Stop {
  ConnectionId connection;
  message::Stop message;
};

struct Forget {
  ConnectionId connection;
  message::Forget message;
};

struct Prepare {
  ConnectionId connection;
  message::Prepare message;
};

struct Extend {
  ConnectionId connection;
  message::Extend message;
};

struct Announce {
  ConnectionId connection;
  message::Announce message;
};

using ToAgent = std::variant<Welcome, Refuse, Start, Stop, Forget, Prepare, Extend, Announce>;

/// Checks a replica's health, by the way that requests reach it.
struct Probe {
  ConnectionId connection;
  AttemptId attempt;
  int port = 0;
  /// Empty if it need only accept a connection.
  std::string path;
  Duration timeout{};
  /// It checks nothing, and is answered once no request to the replica is under way, or at the timeout.
  bool awaits_quiet = false;
};

struct FetchOffers {
  std::string group;
  std::string version;
  NodeGroupSpec spec;
};

struct CreateInstance {
  LaunchRequest request;
};

struct TerminateInstance {
  std::string instance_id;
};

struct CheckInstance {
  std::string instance_id;
};

/// Moves the time of the instance's dead man's switch.
struct RenewInstance {
  std::string instance_id;
  Time until;
};

struct ListInstances {};

/// Brings a managed group to this size, by adding instances or by terminating the named ones, and no others.
/// It is created if need be. One that is empty is deleted if it is unwanted, or its settings have changed.
struct ResizeGroup {
  std::string group;
  NodeGroupSpec spec;
  int size = 0;
  std::vector<std::string> to_terminate;
  bool is_wanted = true;
};

struct ToProvider {
  Site site;
  Time asked_at;
  std::variant<FetchOffers, CreateInstance, TerminateInstance, CheckInstance, RenewInstance, ListInstances,
               ResizeGroup>
      call;
};

/// What is to be opened into an order's `inherited` and `secrets`.
struct Sealed {
  std::string environment;
  std::map<std::string, std::string> secrets;
};

/// It is answered by EngineReplied, however long that takes.
struct ToEngine {
  std::string pool;
  /// Nothing if the pool no longer has an engine. That gets no answer.
  std::optional<EngineSpec> settings;
  Time asked_at;
  engine::Round round;
  /// For each entry: its job and, if it has an order, that order's secrets.
  std::vector<std::pair<JobId, Sealed>> jobs;
};

}  // namespace effect

struct Effects {
  /// In the order in which they must be sent.
  std::vector<effect::ToAgent> agents;
  std::vector<effect::ToProvider> providers;
  std::vector<effect::Probe> probes;
  std::vector<effect::ToEngine> engines;

  bool empty() const { return agents.empty() && providers.empty() && probes.empty() && engines.empty(); }
};

/// What an agent showed when it dialled. Secrets are hashed, and a launch token's signature has been checked.
struct AgentProof {
  std::string credential_hash;
  std::optional<std::string> join_token_hash;
  std::optional<std::string> launch_token;
};

namespace observation {

struct AgentHello {
  ConnectionId connection;
  AgentProof proof;
  std::string address;
  message::Hello hello;
};

struct AttemptStarted {
  ConnectionId connection;
  message::Started report;
};

/// The attempt's log is safely stored.
struct AttemptEnded {
  ConnectionId connection;
  message::Ended report;
};

struct NoticeGiven {
  ConnectionId connection;
  message::Notice notice;
};

struct StagePrepared {
  ConnectionId connection;
  message::Prepared report;
};

struct GpusSampled {
  ConnectionId connection;
  message::Samples samples;
};

struct Probed {
  ConnectionId connection;
  AttemptId attempt;
  /// Empty if the replica is healthy.
  std::string failure;
  bool awaited_quiet = false;
};

/// The last words of an instance that could not get as far as starting its agent.
struct BootstrapFailed {
  /// Its signature has been checked.
  std::string launch_token;
  std::string reason;
};

struct AgentDisconnected {
  ConnectionId connection;
  /// For how long nothing had been heard from it.
  Duration silent_for{};
};

struct OffersFetched {
  std::string group;
  std::string version;
  Answer<std::vector<Offer>> answer;
};

struct InstanceCreated {
  std::string token;
  Answer<Instance> answer;
};

/// The answer to TerminateInstance or CheckInstance: the instance, or nothing if the provider knows of none.
struct InstanceChecked {
  std::string instance_id;
  Time asked_at;
  Answer<std::optional<Instance>> answer;
};

struct InstanceRenewed {
  std::string instance_id;
  Time until;
  Answer<> answer;
};

/// A complete listing, or a failure. A failed listing is not an empty one.
struct InstancesListed {
  Site site;
  Time asked_at;
  Answer<std::vector<Instance>> answer;
};

struct GroupResized {
  std::string group;
  Time asked_at;
  Answer<ManagedGroup> answer;
};

struct EngineReplied {
  std::string pool;
  Time asked_at;
  engine::Reply reply;
};

/// An engine that is watched has news, so a round is worth while.
struct EngineStirred {
  std::string pool;
};

}  // namespace observation

using Observation =
    std::variant<observation::AgentHello, observation::AttemptStarted, observation::AttemptEnded,
                 observation::AgentDisconnected, observation::OffersFetched, observation::InstanceCreated,
                 observation::InstanceChecked, observation::InstanceRenewed, observation::InstancesListed,
                 observation::NoticeGiven, observation::StagePrepared, observation::BootstrapFailed,
                 observation::GpusSampled, observation::Probed, observation::GroupResized,
                 observation::EngineReplied, observation::EngineStirred>;

}  // namespace weir
