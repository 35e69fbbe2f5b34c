#pragma once

// One scheduling pass over all pools.
//
// Assumptions: within a pass, room only shrinks. Between passes it grows only on nodes that were touched. So
// a want that found no room, or a bid that found nobody to preempt, need look only at those. The pass ends as
// soon as no bid is left that could move, so it costs a glance at each bid, and not at each job.
//
// Steps:
// 1. Jobs that have a promise start, if their victims have gone or room has come free elsewhere.
// 2. A node that has just arrived goes to the jobs that it was rented for. Otherwise a small job could take
// the
//    large node that happened to boot first, and the large job would rent another. But not if a job ahead of
//    them could use it, and has no node coming.
// 3. Jobs are taken in order (`order.hpp`). Each one:
//    a. waits, and reserves nothing, if it would go past a limit;
//    b. starts where there is room (`layout.hpp`), on reserved nodes only as a last resort and if it may
//    pass; c. or else preempts (`preemption.hpp`), and is promised what that frees; d. or else reserves
//    (`reservations.hpp`), unless it can count on a new node.

#include "schedule/board.hpp"

namespace weir::schedule {

/// Makes its decisions on the board, adds them to `decisions`, and leaves what `reasons.hpp` reads.
/// Returns whether it made a promise or a job senior: then another pass may find more to do.
bool run_pass(Board& board, const Prospects& prospects, Decisions& decisions);

}  // namespace weir::schedule
