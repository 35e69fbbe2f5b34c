#pragma once

// A replay's figures and logs as tables. Several summaries are of one trace, and are shown side by side.

#include "cli/output.hpp"
#include "replay/summary.hpp"

namespace weir::cli {

using Summaries = std::span<const replay::Summary>;

/// For people: a row for each figure, and a column for each configuration.
Table headline_figures(Summaries summaries);
Table figures_by_workspace(Summaries summaries);
Table figures_by_size(Summaries summaries);

/// Which jobs did not finish and why, a sentence for each of the commonest reasons.
std::vector<std::string> unfinished_jobs(Summaries summaries);

/// For programs: a row for all jobs, each workspace and each size, to a thousandth.
Table figure_records(Summaries summaries);

Table attempt_log(const replay::Trace& trace, const replay::History& history);
Table node_log(const replay::History& history);

}  // namespace weir::cli
