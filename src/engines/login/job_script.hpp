#pragma once

// The script that an engine runs for an attempt, and the files by which it and Weir understand each other.
//
//   NAME.job      The script. It is written first and removed first.
//   NAME.claim    Whoever creates it decides whether the attempt runs: the script writes its job's id and its
//                 nodes, and Weir a word that no id is. So a second copy of the job ends at once, and so does
//                 one that Weir has withdrawn, whatever the engine has done or forgotten.
//   NAME.R.log    What rank R prints.
//   NAME.R.exit   Its exit code, which so outlasts the engine's memory of the job.
//   NAME.done     Weir has cancelled the job only because it outlived its command.
//   NAME.script   A user's batch script.
//
// Users' text is only ever a quoted word in these, and never part of what the engine reads for directives.

#include "engines/login/dialect.hpp"

namespace weir::engines::login {

inline constexpr std::string_view kWithdrawn = "withdrawn";
/// After the exit code of a rank whose command never ran.
inline constexpr std::string_view kUnstarted = "unstarted";

/// The entry must have an order.
std::string job_script(const engine::Entry& entry, const Surroundings& surroundings);

}  // namespace weir::engines::login
