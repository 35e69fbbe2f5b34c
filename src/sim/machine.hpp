#pragma once

#include "agent/reconciler.hpp"
#include "model/effects.hpp"
#include "sim/link.hpp"
#include "sim/script.hpp"

namespace weir::sim {

/// Opens a connection to the server, or says why there is none.
using Dial = std::function<Result<std::shared_ptr<Link>>(const AgentProof&)>;

/// A node: the real agent's reconciler, between a simulated disk, supervisors and network.
class Machine {
 public:
  struct Setup {
    std::string name;
    std::string group;
    Shape shape;
    AgentProof proof;
    Timeout orphan_after;
    /// Called when the agent ends by its own decision. Without it, the agent is started again.
    std::function<void()> on_exit;
  };

  Machine(Stage& stage, Dial dial, Setup setup)
      : stage_(stage), dial_(std::move(dial)), setup_(std::move(setup)) {}

  const std::string& name() const { return setup_.name; }

  /// Each does nothing if things are so already.
  void power_on();
  void power_off();
  void start_agent();
  /// Its jobs run on.
  void kill_agent();

  /// Cuts the machine off from the server, or mends that.
  void set_isolated(bool isolated);
  /// Restarts the agent, which now finds this many GPUs.
  void set_gpus(int count);
  /// The same, as its last GPU falls off the bus or comes back.
  void set_gpu_missing(bool missing);
  /// Sets its clock this far ahead of the true time.
  void set_clock(Duration error) { clock_error_ = error; }
  /// Its agent finds this wrong with one GPU, and nothing with the others, until it restarts.
  void set_fault(int gpu, std::string fault);
  /// Its provider says that it will take the machine back after `left`. Doing so is up to the caller.
  void give_notice(Duration left);

 private:
  /// An attempt's record on disk, and its supervisor.
  struct Supervised {
    agent::Progress progress;
    /// Supervisors go by a steady clock.
    Time began;
    Script script;
    Duration grace{};
    bool stores_files = false;
    /// Set once it has been warned.
    std::optional<Ending> warned_for;
    std::optional<Time> limit_at;
  };

  struct Agent {
    agent::Reconciler reconciler;
    Life life = new_life();
    std::shared_ptr<Link> link;
    Life link_life;
    bool has_sample_due = false;
  };

  Time clock() const { return stage_.now() + clock_error_; }
  Inventory inventory() const;
  void sample_soon();
  void dial_soon();
  void dial();
  void receive(const message::FromServer& message);
  void hang_up();
  void perform(const agent::Actions& actions);
  void send(const message::FromAgent& message);
  void exit();
  void pass_on_notice();
  void prepare(const message::Prepare& order);

  void launch(const message::Start& start);
  void extend(const message::Extend& order);
  void warn(AttemptId id, Ending why);
  void finish(AttemptId id, const Outcome& outcome);
  void tell_agent(AttemptId id);

  Stage& stage_;
  Dial dial_;
  Setup setup_;
  bool is_isolated_ = false;
  bool is_gpu_missing_ = false;
  Duration clock_error_{};
  /// Of the servers that have welcomed it, whatever its agents remember.
  std::int64_t newest_epoch_ = 0;
  int boots_ = 0;
  int sessions_ = 0;
  std::optional<Time> reclaimed_at_;

  /// Null while it is off.
  Life power_;
  std::optional<Agent> agent_;
  std::optional<agent::Authority> authority_;
  std::map<AttemptId, Supervised> attempts_;
};

}  // namespace weir::sim
