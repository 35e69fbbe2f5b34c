#pragma once

#include "engines/login/dialect.hpp"
#include "engines/login/spool.hpp"

namespace weir::engines::login {

/// Whether its exit codes say that it is over: all of them are there, or one is not 0.
bool has_ended(const engine::Entry& entry, const Traces& traces);

/// Whether its files, or what ended it, say all that there is to say. If not, a shared filesystem may yet
/// show more.
bool is_explained(const engine::Entry& entry, const Traces& traces, const Listed* job);

/// Fills in how an attempt ended that had started. `job` is null if the engine has forgotten it.
void explain_end(const engine::Entry& entry, const Traces& traces, const Listed* job, engine::Report& report);

}  // namespace weir::engines::login
