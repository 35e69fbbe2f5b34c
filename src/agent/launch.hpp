#pragma once

#include "agent/order.hpp"
#include "agent/state_directory.hpp"
#include "os/spawn.hpp"

namespace weir::agent {

enum class Containment : std::uint8_t { CgroupsIfPossible, SubreaperOnly };

struct Launched {
  os::Child supervisor;
  /// Connected to the supervisor, which need not be up yet.
  os::Fd socket;
};

/// Records the attempt and spawns its supervisor. After an error, the command has not run and never will.
Result<Launched> launch(const StateDirectory& state, message::Start start, const os::Account& account,
                        Containment containment);

}  // namespace weir::agent
