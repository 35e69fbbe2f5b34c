#pragma once

// Makes preemptions come to an end.
//
// Priorities, guarantees and reservations rank jobs in three different ways, so jobs can preempt each other
// in a circle. A job that has preempted twice is therefore restrained: it does so again only after some job
// has arrived or ended by itself, or a node or policy has changed, and after a pause that doubles each time.
// It may always preempt those that passed its reservation, since that alone makes no circle.

#include <map>

#include "model/ids.hpp"
#include "model/time.hpp"

namespace weir::schedule {

class Restraints {
 public:
  void note_news() { ++news_; }
  void note_preemption_by(JobId job, Time now) {
    Record& record = records_[job];
    record = {.times = record.times + 1, .news = news_, .until = now + backoff(record.times, 1min, 1h)};
  }
  void forget(JobId job) { records_.erase(job); }

  /// When the job may preempt, if nothing more happens. Time::max() stands for never.
  Time free_at(JobId job) const {
    const auto record = records_.find(job);
    if (record == records_.end() || record->second.times < kFreeTimes) return Time::min();
    return record->second.news == news_ ? Time::max() : record->second.until;
  }

 private:
  static constexpr int kFreeTimes = 2;

  struct Record {
    int times = 0;
    std::int64_t news = 0;
    Time until;
  };

  std::int64_t news_ = 0;
  std::map<JobId, Record> records_;
};

}  // namespace weir::schedule
