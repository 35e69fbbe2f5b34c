#pragma once

// All that happened in a replay. Every figure and plot is computed from this and the trace.

#include "model/job.hpp"
#include "model/ledger.hpp"
#include "model/node_group.hpp"

namespace weir::replay {

struct RankRecord {
  std::string node;
  GpuAmount gpus;
};

struct AttemptRecord {
  Period period;
  Cause cause = Cause::Completed;
  std::vector<RankRecord> ranks;

  GpuAmount gpus() const {
    GpuAmount total;
    for (const RankRecord& rank : ranks) total += rank.gpus;
    return total;
  }
};

enum class Fate : std::uint8_t {
  Finished,  ///< It did its work, or met its time limit.
  Refused,   ///< At submission.
  Stuck,     ///< It still waited when nothing more could happen.
};
constexpr auto names(Fate /*tag*/) {
  return words("finished", "refused", "stuck");
}

struct JobRecord {
  std::string workspace;
  Fate fate = Fate::Stuck;
  /// Why it did not finish.
  std::string message;
  /// A job that finished has at least one.
  std::vector<AttemptRecord> attempts;
};

struct NodeRecord {
  std::string name;
  InstanceType type;
  /// From its launch until it was gone, or the replay was over. A static node has none.
  std::optional<Period> rental;

  Basis basis() const { return rental ? Basis::Cash : Basis::Internal; }
};

struct History {
  /// From the first submission until the last job has ended and the last idle node is given back.
  Period period;
  /// One for each job of the trace, in its order.
  std::vector<JobRecord> jobs;
  std::vector<NodeRecord> nodes;
  Duration restart_penalty{};

  Period lifetime(const NodeRecord& node) const { return node.rental.value_or(period); }
};

}  // namespace weir::replay
