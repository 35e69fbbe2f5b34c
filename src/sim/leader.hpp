#pragma once

#include "control/controller.hpp"
#include "sim/engine.hpp"
#include "sim/link.hpp"
#include "store/store.hpp"

namespace weir::sim {

struct Watchers {
  /// Sees all that reaches the disk, even by a commit that was reported as failed.
  std::function<void(const Changes&)> stored;
  /// Sees what a new server finds there.
  std::function<void(const Snapshot&)> loaded;
  /// Sees the effects of each round of the server that leads.
  std::function<void(const Effects&)> acts;
};

/// One server process, from when it takes the lead: the real controller and store, in rounds like those of
/// the owning thread, with a stand-in for the gateway. It can die, or fail to commit, in any round.
class Leader {
 public:
  /// Runs in a round, and returns what to do once the round is committed. That is never called if it is not.
  using Command = std::function<std::function<void()>(control::Controller&, store::Store&)>;

  /// What outlives each of them.
  struct Premises {
    Stage& stage;
    Engine& engine;
    std::function<Observation(const effect::ToProvider&)> call;
    Watchers watchers;
    /// It must destroy the leader.
    std::function<void(const Leader&)> dies;
    std::function<void()> stalls;
    std::map<AttemptId, std::int64_t> log_sizes;
  };

  /// Its first round is up to the caller.
  Leader(Premises& premises, std::unique_ptr<store::Store> store, Snapshot snapshot);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;
  ~Leader();

  void post(Command command);
  void run_round();
  Result<std::shared_ptr<Link>> accept(const AgentProof& proof);

  /// Freezes the process, which then goes on as if it still led. Another must take over before that.
  void stall(Duration time);
  bool is_stalled() const { return wakes_at_ > stage_.now(); }
  void drop_some_agents();

  const control::State& state() const { return controller_.state(); }

 private:
  struct Connection {
    std::shared_ptr<Link> link;
    AgentProof proof;
    bool greeted = false;
  };

  /// As `api::RisingClock`: it follows the machine's clock forward, and runs on where that is set back.
  Time clock();
  bool is_former() const { return wakes_at_.has_value(); }
  bool commit(const Changes& changes);
  void observe(Observation observation);
  void perform(const Effects& effects);

  void receive(ConnectionId id, const protocol::Frame& frame);
  void mistake_for_current(message::Ended report);
  void tell_agent(const effect::ToAgent& effect);
  void probe(const effect::Probe& probe);

  void call_provider(const effect::ToProvider& effect);
  void call_on_waking(const effect::ToProvider& effect);
  void hear(const Observation& answer);
  void call_engine(const effect::ToEngine& effect);

  Premises& at_;
  Stage& stage_;
  std::unique_ptr<store::Store> store_;
  /// Of the true time.
  Duration ahead_;
  control::Controller controller_;
  Life life_ = new_life();
  /// Replaced to call off the round that was due.
  Life next_round_;
  std::vector<Command> inbox_;
  ConnectionId last_connection_;
  std::map<ConnectionId, Connection> connections_;
  Time engine_busy_until_;
  std::optional<Time> wakes_at_;
};

}  // namespace weir::sim
