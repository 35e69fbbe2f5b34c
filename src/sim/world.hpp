#pragma once

#include <list>

#include "sim/auditor.hpp"

namespace weir::sim {

/// A whole installation on a virtual clock: server, store, static machines, a cloud and an engine. One seed
/// gives one history. The invariants are checked after every step.
class World {
 public:
  /// The user who does everything, and the workspace of jobs that name none.
  static constexpr std::string_view kUser = "admin";

  /// `database` is a path where no file is yet. The clock starts shortly before the end of a month.
  World(std::string database, std::uint64_t seed);

  Stage stage;
  Engine engine;
  Cloud cloud;
  Host host;
  Auditor auditor;

  /// What users do. Each runs a round at once, and fails with Unavailable if no answer came.
  Result<> apply(std::vector<control::Declaration> declarations);
  Result<JobId> submit(JobSpec spec, const std::string& sealed_environment = {});
  Result<> cancel(JobId id);
  Result<> update(JobId id, const JobUpdate& update);
  Result<> set_held(JobId id, bool held);
  /// Works out start estimates, if they are due, and hands them to the server.
  Result<> forecast();
  Result<> remove(control::Deletable kind, const std::string& name);
  Result<> set_drained(const std::string& node, bool drained);
  Result<> resume_group(const std::string& group);
  Result<> extend(JobId id, Duration by);
  Result<> release(JobId id);
  Result<> accept_restore(const Acceptance& acceptance);
  /// Any other command.
  Result<> administer(std::function<Result<>(control::Controller&)> act);

  /// Each backup is known by its place among those that `backups` counts.
  void back_up();
  int backups() const { return static_cast<int>(backups_.size()); }
  /// Stops every server, and puts the backup in the store's place. Later backups are thrown away. It is up to
  /// the caller to start a server.
  void restore(int backup);

  /// Sets the clock of the server's machine this far ahead of the true time.
  void set_clock(Duration error);

  /// Powers on a machine that has a join token for this static group.
  Machine& add_machine(std::string name, const std::string& group, Shape shape);
  std::list<Machine>& machines() { return machines_; }

  /// Both stop early at a violation.
  void run_for(Duration duration);
  /// False if `holds` still does not after `limit`.
  bool run_until(const std::function<bool()>& holds, Duration limit);

  std::int64_t steps() const { return steps_; }

 private:
  template <class T>
  Result<T> command(std::function<Result<T>(control::Controller&, store::Store&)> act,
                    std::function<void(const Result<T>&)> on_reply = {});

  Dial dialler();

  std::list<Machine> machines_;
  std::vector<std::pair<Host::Backup, Records>> backups_;
  std::int64_t steps_ = 0;
};

/// A spec as the API would hand it on, with its defaults filled in.
template <class Spec>
Declared<Spec> declare(std::string name, Spec spec) {
  complete(spec).value();
  return {.metadata = {.name = std::move(name)}, .spec = std::move(spec)};
}

}  // namespace weir::sim
