#pragma once

// Why the last pass left a job waiting. It is read from what that pass found, and only when somebody asks.

#include "schedule/board.hpp"

namespace weir::schedule {

struct Verdict {
  WaitReason reason = WaitReason::Resources;
  /// For WaitReason::Priority: the job that holds the reservation.
  JobId behind;
};

// For both, the job must be in the queue, or have a promise.

/// What the scheduler itself has against the job. Any lack of room is WaitReason::Resources.
Verdict verdict_on(const Board& board, JobId job);
/// For WaitReason::Engine it has no message.
Wait wait_of(const Board& board, JobId job);

}  // namespace weir::schedule
