#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "api/access.hpp"
#include "api/meters.hpp"
#include "control/controller.hpp"
#include "os/workers.hpp"
#include "store/store.hpp"

namespace weir::api {

/// The wall clock, except that it runs on at the steady rate where that steps back. A clock that stood still
/// until the wall had caught up would stop every timer, and every bill, for as long.
class RisingClock {
 public:
  Time now();
  /// From now on it is not earlier than `time`.
  void advance_to(Time time);

 private:
  /// What the steady clock's zero stands for.
  Time origin_;
};

/// The one thread that owns the state: store, then act.
///
/// It takes all the work that has arrived, runs it through the controller, commits once, and only then
/// releases replies, reads and effects. Whatever arrives during one fsync shares the next. If a commit fails,
/// it reloads from the store and refuses writes until the store takes one again.
///
/// Only one effect is ever performed without a commit: meanwhile it terminates the instances that the store
/// has as idle for long enough. No job can have been sent to those, and to a server that recovers it is as if
/// the provider had taken them back.
class Owner {
 public:
  /// All are called on the owning thread, so none may block.
  struct Links {
    std::function<void(const Changes&, Effects)> committed;
    /// The controller has been replaced, and knows of no connection.
    std::function<void()> reloaded;
    /// Another server has taken the store over. Nothing more will be committed.
    std::function<void(Error)> deposed;
  };

  using Command = std::move_only_function<void(control::Controller&, store::Store&)>;
  /// Given the committed state, or the reason why there is none to give.
  using Finish = std::move_only_function<void(Result<const control::State*>, store::Store&)>;

  Owner(std::unique_ptr<store::Store> store, Links links)
      : store_(std::move(store)), links_(std::move(links)) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { stop(); }

  /// Loads the store, commits what `prepare` does, and starts the thread.
  Result<> start(const std::function<Result<>(control::Controller&)>& prepare);
  /// Finishes the round under way. Later work is dropped.
  void stop();

  // These are for any thread.
  void write(Command command, Finish finish);
  void read(Finish finish);
  void observe(Observation observation);
  /// Adds to the audit trail, unless the store takes no writes.
  void record(Event event);
  /// With a reason, nothing starts and users' changes are refused until it is called with none.
  void set_shortage(std::optional<std::string> reason);
  std::shared_ptr<const Directory> directory() const;

  // These are for the owning thread.
  /// Why the store takes no writes, if it does not.
  const std::optional<Error>& outage() const { return outage_; }
  const std::optional<control::Pause>& shortage() const { return shortage_; }
  const CommitMeters& meters() const { return meters_; }

 private:
  struct Work {
    Command command;
    Finish finish;
  };

  void post(Work work);
  /// Nothing once it is to stop.
  std::optional<std::vector<Work>> wait_for_work();
  void run_round(std::vector<Work>& batch);
  Result<> reload();
  Result<> commit();
  void start_outage(Error cause);
  void give_back_without_commit();
  void try_to_recover();
  void publish_directory();
  void start_forecast_if_due();

  std::unique_ptr<store::Store> store_;
  Links links_;

  RisingClock clock_;
  /// Absent during an outage, if it could not be made to show just what the store has.
  std::optional<control::Controller> controller_;
  /// Set while the store takes no writes.
  std::optional<Error> outage_;
  Time retry_at_;
  Time give_back_at_;
  std::optional<control::Pause> shortage_;
  CommitMeters meters_;

  mutable std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<Work> inbox_;
  bool stopping_ = false;
  std::shared_ptr<const Directory> directory_;

  std::thread thread_;
  /// Last, so that it has finished before what it posts to goes.
  os::Workers forecaster_{1};
};

}  // namespace weir::api
