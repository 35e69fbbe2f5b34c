#pragma once

// What PBS prints with `-F json`.

#include "engines/login/dialect.hpp"

namespace weir::engines::pbs {

/// From `qstat -f`, or several of them in a row. Nothing at all means no jobs.
Result<std::vector<login::Listed>> read_jobs(std::string_view output);

/// From `qstat -B -f`, `qstat -Q -f` and `pbsnodes -a`, in a row.
Result<engine::Survey> read_survey(std::string_view output, const PbsSettings& settings);

}  // namespace weir::engines::pbs
