#pragma once

// Slurm's tables. Its JSON differs in every release, and `squeue --json` ignores every filter.

#include "engines/login/dialect.hpp"

namespace weir::engines::slurm {

/// The fields that each reader expects. Those that are free text come last.
inline constexpr std::string_view kNodeFormat =
    "Partition:|,NodeList:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:|,Time:|,NodeAddr:|,"
    "Reason:|";
inline constexpr std::string_view kJobFormat =
    "JobArrayID:|,State:|,exit_code:|,StartTime:|,EndTime:|,Name:|,Reason:|";
inline constexpr std::string_view kHistoryFormat = "JobID,State,ExitCode,Start,End,JobName";

/// From `sinfo --Node`, for this partition or else the default one.
Result<engine::Survey> read_nodes(std::string_view output, std::string_view partition);

/// From `squeue` or `sacct`, with times in seconds. A line that is not understood is left out, since any
/// job's name can have a line break in it. An element of an array gets the name that it would have had by
/// itself.
std::vector<login::Listed> read_jobs(std::string_view output);

}  // namespace weir::engines::slurm
