#pragma once

#include "model/engine.hpp"
#include "sim/script.hpp"
#include "sim/stage.hpp"

namespace weir::sim {

/// A cluster of two nodes with eight GPUs each, behind an adapter that keeps the contract of
/// `engines::Engine`. It goes away, fails to submit or only seems to, loses its replies, evicts jobs, and
/// forgets how they ended.
class Engine {
 public:
  /// The Unix account that it is reached as.
  static constexpr std::string_view kAccount = "admin";

  explicit Engine(Stage& stage) : stage_(stage) {}

  /// A round of a server that is dead may still arrive, but does nothing once a later epoch's has.
  engine::Reply run(const engine::Round& round, std::int64_t epoch);

  /// Its jobs run on.
  void set_reachable(bool reachable) { is_reachable_ = reachable; }
  /// Preempts one of the jobs that run, if any does.
  void evict();

  /// How many attempts it has, finished ones too.
  std::size_t size() const { return entries_.size(); }

 private:
  static constexpr int kGpusPerNode = 8;

  struct Entry {
    engine::Report report;
    engine::Order order;
    int ranks = 1;
    std::vector<std::size_t> nodes;
    Life life = new_life();
  };

  std::optional<engine::Report> obey(const engine::Entry& wanted);
  engine::Report submit(const engine::Entry& wanted);
  void start_what_fits();
  void start(Entry& entry);
  void end_after(Duration delay, Entry& entry, Cause cause, int exit_code);
  void end(Entry& entry, Cause cause, int exit_code);
  engine::Survey survey() const;

  Stage& stage_;
  bool is_reachable_ = true;
  std::int64_t epoch_ = 0;
  int submissions_ = 0;
  std::array<Claim, 2> used_;
  std::map<AttemptId, Entry> entries_;
};

}  // namespace weir::sim
