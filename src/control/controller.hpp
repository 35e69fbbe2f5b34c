#pragma once

#include "control/configuration.hpp"
#include "control/deletion.hpp"

namespace weir::control {

struct Output {
  Changes changes;
  /// To be performed only once `changes` are committed.
  Effects effects;
};

/// Weir's state machine. It does no I/O and reads no clock, so the server, the simulation and the tests all
/// run this same code.
///
/// Its owner works in rounds: `advance` to the present, give it any number of commands and observations,
/// `settle`, commit the output, and only then reply and perform the effects. A command that fails has changed
/// nothing. If a commit fails, the controller is ahead of the store and must be replaced by a new one.
class Controller {
 public:
  Controller(Snapshot stored, Time now);

  /// Time never goes back: an earlier `now` is ignored.
  void advance(Time now);

  Steps apply(std::string_view actor, std::vector<Declaration> declarations);
  Result<SubmissionId> submit(std::string_view user, JobRequest request);
  void cancel(std::string_view actor, JobId id);
  void interrupt(JobId id, std::string why);
  Result<> update(std::string_view actor, JobId id, const JobUpdate& update);
  Result<> hold(std::string_view actor, JobId id, std::string_view reason);
  Result<> unhold(std::string_view actor, JobId id);
  Result<> extend(std::string_view actor, JobId id, Duration by);
  Result<> release(std::string_view actor, JobId id);
  /// Says whether it is new.
  Result<bool> put_secret(std::string_view actor, Secret secret);
  Result<> delete_secret(std::string_view actor, const Secret& secret);
  Result<> remove(std::string_view actor, Deletable kind, std::string_view name);
  /// Drains or resumes.
  Result<> set_node_spec(std::string_view actor, std::string_view name, NodeSpec spec);
  Result<NodeId> launch_trial(std::string_view actor, std::string_view group);
  /// Halts all launches, or allows them again.
  void set_stopped(std::string_view actor, bool stopped);
  void refresh_offers();
  Result<> suspend_group(std::string_view actor, std::string_view name);
  Result<> resume_group(std::string_view actor, std::string_view name);
  Result<> add_credential(std::string_view actor, const Credential& credential);
  Result<> revoke(std::string_view actor, CredentialKind kind, std::string_view id);
  void keep(Receipt receipt);
  /// For what happens outside the state, and belongs in the audit trail.
  void record(Event event);
  /// Does nothing if the webhook has been deleted.
  void note_delivery(const Metadata& webhook, WebhookStatus status);
  Result<> accept_restore(std::string_view actor, const Acceptance& acceptance);

  /// With nothing, it goes on as usual. A server that is held is frozen whatever it is told.
  void set_pause(std::optional<Pause> pause);

  void observe(const Observation& observation);
  /// An agent asks to connect. If it is refused it never greets, and a restore's review must still list it.
  void note_proof(const AgentProof& proof);

  /// Schedules, rents and gives back until nothing more follows, and hands over all that the round came to.
  Output settle();

  /// When a round is next needed, even if no input comes.
  std::optional<Time> next_deadline() const;

  /// For an owner that wants start estimates: it gives what `forecast` makes of each situation to
  /// `adopt`, in a later round. See `control/estimates.hpp`.
  std::optional<schedule::Situation> take_situation();
  void adopt(Estimates estimates);

  /// For reading between rounds; see `control/views.hpp`.
  const State& state() const { return state_; }

 private:
  void review();
  void run_pass();
  void start_and_rent(Alarm& alarm);
  void stand_still();

  State state_;
};

}  // namespace weir::control
