#pragma once

// Puts the verdicts of the last pass into words. That waits until somebody asks, so a pass formats nothing.

#include "schedule/board.hpp"

namespace weir::schedule {

/// The job must be in the queue, or have a promise.
Wait wait_of(const Board& board, JobId job);

}  // namespace weir::schedule
