#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agent/accounts.hpp"
#include "agent/launch.hpp"
#include "agent/reconciler.hpp"

namespace weir::agent {

/// The agent's time: steady, since the server is only ever told how long ago something was.
Time steady_now();

/// The agent's side of its supervisors. It carries out the reconciler's actions on attempts, and reports
/// their progress. Destroying it leaves them running, for another runner to recover.
class Runner {
 public:
  /// Called from the loop, never from inside a method.
  using Observer = std::function<void(AttemptId, const Progress&)>;

  /// Takes the start as it is to be launched, or else how its attempt has ended.
  using Prepared = std::move_only_function<void(std::expected<message::Start, Outcome>)>;
  /// Does what must come before a launch, at once or in its own time. The attempt may be stopped meanwhile.
  using Preparer = std::function<void(message::Start, const os::Account&, Prepared)>;

  /// `loop` and `state` must outlive it.
  Runner(net::EventLoop& loop, const StateDirectory& state, Containment containment, Observer observer,
         Preparer preparer = {});
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Takes over what earlier agents left. Call it first. Attempts that never started are dropped.
  Result<std::map<AttemptId, Progress>> recover();

  void start(message::Start start);
  void request(AttemptId id, Request request);
  void forget(AttemptId id);

  /// Always `length` bytes: line breaks stand in for what the disk has lost.
  std::string read_log(AttemptId id, std::int64_t offset, std::int64_t length) const;

 private:
  /// An attempt whose end has not been reported.
  struct Live {
    /// Until its account is found.
    std::optional<message::Start> waiting;
    bool is_being_prepared = false;
    /// If this agent started it.
    std::optional<Supervisors::Hired> supervisor;
    os::Fd socket;
    net::Subscription next;
    std::optional<Time> started_at;
  };

  Result<std::optional<Progress>> recover(AttemptId id);
  void prepare(message::Start start, const Result<os::Account>& account);
  void launch_as(message::Start start, const os::Account& account);
  void fail_start(AttemptId id, Bytes log_limit, Outcome outcome);
  void end_unstarted(AttemptId id, Outcome outcome);
  void watch(AttemptId id, os::Fd socket);
  void on_notice(AttemptId id);
  void on_supervisor_gone(AttemptId id);
  void settle(AttemptId id, int tries);
  void conclude(AttemptId id, Record record, Outcome outcome);
  void report_end(AttemptId id, const Record& record);

  Result<std::optional<Record>> record_of(AttemptId id) const;
  Progress progress_of(AttemptId id, const Record& record) const;
  std::int64_t log_size(AttemptId id) const;

  net::EventLoop& loop_;
  const StateDirectory& state_;
  Containment containment_;
  Observer observer_;
  Preparer preparer_;
  std::map<AttemptId, Live> live_;
  Accounts accounts_;
  std::optional<Supervisors> supervisors_;
};

}  // namespace weir::agent
