#pragma once

#include "agent/record.hpp"
#include "agent/state_directory.hpp"

namespace weir::agent {

/// Kills what is left of an attempt whose supervisor is gone. Returns true once nothing is; until then,
/// repeat.
///
/// A cgroup holds everything. Without one, the job is its main process, whatever carries its mark, their
/// descendants, and the rest of its session. A process that has left the session, cleared its environment and
/// lost its parent cannot be told from a stranger, and is left alone. Its container is found by its
/// label, and counts until the engine has removed it.
[[nodiscard]] bool kill_remains(const StateDirectory& state, AttemptId id, const Record& record);

/// The same for lifecycle scripts, and for what they have left running.
[[nodiscard]] bool kill_scripts(const StateDirectory& state);

}  // namespace weir::agent
