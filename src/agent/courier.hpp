#pragma once

#include "agent/haul.hpp"
#include "agent/runner.hpp"
#include "agent/side_threads.hpp"

namespace weir::agent {

/// Decides when attempts' files move: in before the start, out at intervals, and out again before the end is
/// reported. Each attempt's hauls run one after another, off the loop.
class Courier {
 public:
  /// Called from the loop, never from inside a method.
  struct Handlers {
    /// With why not all are stored, if not all are.
    std::function<void(AttemptId, std::string error)> on_delivered;
    std::function<void(message::Announce)> on_trouble;
  };

  Courier(net::EventLoop& loop, const StateDirectory& state, std::string work_dir, ServerAccess server,
          Handlers handlers);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier();

  /// Takes over from earlier agents, and `observe`s each of `attempts`.
  Result<> recover(std::map<AttemptId, Progress>& attempts);

  /// For a start that has files: brings its upload and its checkpoint, and sets its directory.
  void stage(message::Start start, const os::Account& account, Runner::Prepared then);
  /// If this is an end that must wait for files, marks it so.
  void observe(AttemptId id, Progress& progress);
  /// The attempt's grace has begun, so each new checkpoint is saved at once.
  void hurry(AttemptId id);
  void forget(AttemptId id);

 private:
  struct Shipment {
    std::shared_ptr<Haul> haul;
    bool is_busy = false;
    bool is_running = false;
    bool is_hurried = false;
    bool is_forgotten = false;
    /// It holds outputs that could not be stored.
    bool keeps_directory = false;
    /// From the attempt's end until its delivery begins.
    std::optional<End> undelivered;
    net::Subscription next_save;
    /// Since when its checkpoint could not be saved, and whether its user has been told.
    std::optional<Duration> failing_since;
    bool has_complained = false;
  };

  /// Runs `work` on the shipment's haul, then `then` on the loop, and then whatever has become due.
  template <class Work, class Then>
  void run(AttemptId id, Work work, Then then);
  void go_on(AttemptId id);
  void save_after(AttemptId id, Duration pause);
  void note_save(AttemptId id, const Result<>& saved);

  net::EventLoop& loop_;
  const StateDirectory& state_;
  const std::string work_dir_;
  const ServerAccess server_;
  const Handlers handlers_;
  std::map<AttemptId, Shipment> shipments_;
  SideThreads threads_;
};

}  // namespace weir::agent
