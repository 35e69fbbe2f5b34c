#pragma once

#include "schedule/board.hpp"
#include "sim/stage.hpp"

namespace weir::sim {

/// Invariant 7, after a pass: the job at the front does not wait while it would fit but for preemptible jobs
/// that passed it. Those must have been told to leave, and so are gone within their grace.
void check_passers(Stage& stage, const schedule::Board& board);

}  // namespace weir::sim
