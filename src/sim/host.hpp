#pragma once

#include "control/controller.hpp"
#include "providers/provider.hpp"
#include "sim/link.hpp"
#include "store/store.hpp"

namespace weir::sim {

/// The server: the real controller and the real SQLite store, in rounds like those of the owning thread, with
/// a stand-in for the gateway. It can die, or fail to commit, in any round.
class Host {
 public:
  /// Runs in a round, and returns what to do once the round is committed. That is never called if it is not.
  using Command = std::function<std::function<void()>(control::Controller&, store::Store&)>;

  struct Watchers {
    /// Sees all that reaches the disk, even by a commit that was reported as failed.
    std::function<void(const Changes&)> stored;
    /// Sees what a new server finds there.
    std::function<void(const Snapshot&)> loaded;
  };

  Host(Stage& stage, std::string database, providers::Provider& provider, Watchers watchers)
      : stage_(stage), database_(std::move(database)), provider_(provider), watchers_(std::move(watchers)) {}

  /// Each does nothing if things are so already.
  void start();
  void crash();

  /// Dropped if the server is down.
  void post(Command command);
  /// Runs a round now, instead of when it is due.
  void run_round();

  Result<std::shared_ptr<Link>> accept(const AgentProof& proof);

  /// Null while the server is down.
  const control::State* state() const { return run_ ? &run_->controller.state() : nullptr; }
  std::int64_t stored_log_size(AttemptId attempt) const {
    return log_sizes_.contains(attempt) ? log_sizes_.at(attempt) : 0;
  }

 private:
  struct Connection {
    std::shared_ptr<Link> link;
    AgentProof proof;
    bool greeted = false;
  };

  /// All that is lost when the server dies.
  struct Run {
    std::unique_ptr<store::Store> store;
    control::Controller controller;
    Life life = new_life();
    /// Replaced to call off the round that was due.
    Life next_round;
    std::vector<Command> inbox;
    ConnectionId last_connection;
    std::map<ConnectionId, Connection> connections;
  };

  void crash_and_come_back();
  bool commit(const Changes& changes);
  void observe(Observation observation);
  void receive(ConnectionId id, const protocol::Frame& frame);
  void perform(const Effects& effects);
  void tell_agent(const effect::ToAgent& effect);
  void probe(const effect::Probe& probe);
  void call_provider(const effect::ToProvider& effect);

  Stage& stage_;
  std::string database_;
  providers::Provider& provider_;
  Watchers watchers_;
  std::map<AttemptId, std::int64_t> log_sizes_;
  std::optional<Run> run_;
};

}  // namespace weir::sim
