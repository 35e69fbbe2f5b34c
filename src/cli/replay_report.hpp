#pragma once

#include "cli/replay_tables.hpp"

namespace weir::cli {

/// One page that needs nothing else: the figures, and plots of use, waits and cost. `histories` go with
/// `summaries`.
std::string replay_report(std::string_view trace_name, const replay::Trace& trace,
                          std::span<const replay::History> histories, Summaries summaries);

}  // namespace weir::cli
