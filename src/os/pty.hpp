#pragma once

#include "os/fd.hpp"

namespace weir::os {

/// A pseudo-terminal. Closing the master hangs it up.
struct Pty {
  Fd master;
  Fd slave;
};

Result<Pty> make_pty();

/// The terminal's foreground processes get SIGWINCH.
void resize_terminal(const Fd& master, int rows, int columns);

}  // namespace weir::os
