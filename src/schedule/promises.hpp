#pragma once

#include "schedule/board.hpp"

namespace weir::schedule {

/// Starts the jobs whose promised seats have come free. One whose victims are slow takes other room instead,
/// if no waiting job has a better claim to that.
void keep_promises(Board& board, Decisions& decisions);

}  // namespace weir::schedule
