#pragma once

// Times and durations as traces write them.

#include "model/time.hpp"
#include "replay/table.hpp"

namespace weir::replay {

/// A time for each of `rows`. Either all are seconds from any origin, or all are dates, which count from 1970
/// and are in UTC unless they give an offset. Whether 03/04/2026 is in March is learnt from the other rows,
/// and never guessed.
Result<std::vector<Time>> read_times(std::span<const Row> rows, Column column);

/// What a clock of only two parts, such as 12:30, means.
enum class ShortClock : std::uint8_t { Ambiguous, MinutesAndSeconds };

/// Seconds, `1h30m` or `[DAYS-]HH:MM:SS`.
Result<Duration> read_duration(const Row& row, Column column, ShortClock short_clock);

}  // namespace weir::replay
