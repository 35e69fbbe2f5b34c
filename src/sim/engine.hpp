#pragma once

#include "sim/cluster.hpp"
#include "sim/script.hpp"
#include "sim/stage.hpp"

namespace weir::sim {

/// A cluster behind an adapter that keeps the contract of `engines::Engine`. It goes away, fails to submit or
/// only seems to, loses its replies, evicts jobs, and forgets how they ended. It places a gang whole or not
/// at all. As on Kubernetes, a replica outlives its pod, and gets another wherever there is room.
class Engine {
 public:
  /// The Unix account that it is reached as.
  static constexpr std::string_view kAccount = "admin";

  explicit Engine(Stage& stage) : stage_(stage) {}

  Cluster cluster;

  /// A round of a server that is dead may still arrive, but does nothing once a later epoch's has.
  engine::Reply run(const engine::Round& round, std::int64_t epoch);

  /// Its jobs run on.
  void set_reachable(bool reachable) { is_reachable_ = reachable; }
  /// Preempts one of the jobs that run, if any does.
  void evict();

  /// An instance of a managed group has booted, or has gone with all that ran on it.
  void add_node(const std::string& instance_id, Shape shape);
  void lose_node(const std::string& instance_id);

  /// How many attempts it has, finished ones too.
  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    engine::Report report;
    engine::Order order;
    int ranks = 1;
    /// Empty while it holds none.
    std::vector<std::string> nodes;
    Time placed_at;
    Life life = new_life();
  };

  std::optional<engine::Report> obey(const engine::Entry& wanted);
  engine::Report submit(const engine::Entry& wanted);
  void start_what_fits();
  void start(Entry& entry);
  void end_after(Duration delay, Entry& entry, Cause cause, int exit_code);
  void end(Entry& entry, Cause cause, int exit_code);
  void vacate(Entry& entry, int exit_code);
  bool is_ready(const Entry& entry) const;

  Stage& stage_;
  bool is_reachable_ = true;
  std::int64_t epoch_ = 0;
  int submissions_ = 0;
  std::map<AttemptId, Entry> entries_;
};

}  // namespace weir::sim
