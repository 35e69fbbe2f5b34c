#pragma once

// What a job gets where it says nothing: from its template, then from its workspace and its pool. Each value
// is noted in its origins.

#include "control/state.hpp"

namespace weir::control {

using Origins = std::map<std::string, std::string>;

/// From the template that it names or, if it names none, its workspace's default.
Result<> apply_template(const Configuration& configuration, const Workspace& workspace, const Stated& stated,
                        JobSpec& spec, Origins& origins);

/// The pool for a job that names none, and where that came from.
Result<std::pair<std::string, std::string>> default_pool(const Configuration& configuration,
                                                         const Workspace& workspace, const JobSpec& spec);

void adapt_priority(JobSpec& spec, Origins& origins, const Pool& pool, const Workspace& workspace);

/// Fills in the time limit, and caps the grace.
void adapt_times(JobSpec& spec, Origins& origins, const Pool& pool, const Workspace& workspace);

/// Whether `adapt_times` gave the value that has this origin.
bool is_default(std::string_view origin);

}  // namespace weir::control
