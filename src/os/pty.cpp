#include "os/pty.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>

#include "os/file.hpp"

namespace weir::os {

Result<Pty> make_pty() {
  Pty pty{.master = WEIR_TRY(open_file("/dev/ptmx", O_RDWR | O_NOCTTY))};
  if (::unlockpt(pty.master.get()) == 0)
    pty.slave = Fd(::ioctl(pty.master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!pty.slave || ::tcgetattr(pty.slave.get(), &modes) < 0) return fail_errno("create", "a terminal");
  modes.c_iflag |= IUTF8;
  ::tcsetattr(pty.slave.get(), TCSANOW, &modes);
  return pty;
}

void resize_terminal(const Fd& master, int rows, int columns) {
  const winsize size{.ws_row = static_cast<unsigned short>(rows),
                     .ws_col = static_cast<unsigned short>(columns)};
  ::ioctl(master.get(), TIOCSWINSZ, &size);
}

}  // namespace weir::os
