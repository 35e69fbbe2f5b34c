#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "model/job.hpp"

namespace weir::schedule {

/// All that scheduling can tell jobs apart by, except their age.
struct LineKey {
  std::string pool;
  int priority = 0;
  Demand demand;
  /// Set for the elements of an array that limits how many run at once.
  std::optional<SubmissionId> limited_array;

  auto operator<=>(const LineKey&) const = default;
};

/// Waiting jobs that differ only in age. What holds up the first holds up all, so a pass costs the number of
/// lines and not the number of jobs.
struct Line {
  std::set<JobId> jobs;
  /// How many more may start. Nothing means any number.
  std::optional<int> allowance;
  /// Why they wait, from the last pass.
  std::shared_ptr<const Wait> wait;

  /// The nodes on their way that have room for the first jobs, and for how many each.
  std::map<NodeId, int> awaited;
  /// The jobs up to this one wait for those nodes, and `awaited_wait` says so.
  std::optional<JobId> awaited_through;
  std::shared_ptr<const Wait> awaited_wait;

  /// How many jobs would start if there were room.
  int eligible() const;
};

class Queue {
 public:
  using Entry = std::map<LineKey, Line>::value_type;

  void push(const Job& job);
  /// Does nothing if a pass has taken the job out already.
  void erase(const Job& job);
  /// Says how many more elements of `job`'s array may start, if any of them wait.
  void set_allowance(const Job& job, int allowance);

  /// Null only between a job's arrival and the next pass.
  std::shared_ptr<const Wait> wait_of(const Job& job) const;

  /// The lines that have jobs, by the rank of their first.
  std::vector<Entry*> in_order();
  bool empty() const { return lines_.empty(); }

 private:
  std::map<LineKey, Line> lines_;
};

/// Whether the first job of `left` goes before that of `right`: larger priority first, then the older job.
bool goes_before(const Queue::Entry* left, const Queue::Entry* right);

}  // namespace weir::schedule
