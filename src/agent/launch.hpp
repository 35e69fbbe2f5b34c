#pragma once

#include "agent/supervisors.hpp"

namespace weir::agent {

enum class Containment : std::uint8_t { CgroupsIfPossible, SubreaperOnly };

struct Launched {
  Supervisors::Hired supervisor;
  /// Connected to the supervisor, which need not be up yet.
  os::Fd socket;
};

/// Records the attempt and gives it to a supervisor. After an error, the command has not run and never will.
Result<Launched> launch(const StateDirectory& state, Supervisors& supervisors, message::Start start,
                        const os::Account& account, Containment containment);

}  // namespace weir::agent
