#pragma once

#include "model/engine.hpp"

namespace weir::engines {

/// How much of one rank's output is kept. Its start is followed while it runs; of more, the end is added once
/// it has ended.
struct LogLimit {
  std::int64_t start;
  std::int64_t end;

  static LogLimit of(const engine::Entry& entry) {
    constexpr std::int64_t kRoomForNote = 64;
    const std::int64_t all = std::max(entry.log_limit.units() / entry.ranks, 4 * kRoomForNote);
    const std::int64_t end = std::min(all / 2, mebibytes(1).units()) - kRoomForNote;
    return {.start = all - end - kRoomForNote, .end = end};
  }

  /// What stands between the two.
  static std::string note(std::int64_t left_out) {
    return fmt::format("\n[weir: {} bytes are left out here]\n", left_out);
  }
};

}  // namespace weir::engines
