#include "agent/ports.hpp"

#include <algorithm>

#include "os/guise.hpp"

namespace weir::agent {

Result<os::Fd> Ports::connect(int port, const ProcessTree& tree, const std::optional<os::Account>& account) {
  if (port < 1 || port > os::kHighestPort) return fail(ErrorCode::Invalid, "{} is not a port", port);
  bool is_taken = false;
  for (const os::Loopback address : {os::Loopback::V4, os::Loopback::V6}) {
    std::vector<os::SocketInode> listeners = os::listeners_at(address, port);
    if (!listeners.empty() && !are_own(listeners)) {
      look_for_sockets(tree, account);
      // The port may have changed hands meanwhile.
      listeners = os::listeners_at(address, port);
    }
    if (listeners.empty()) continue;
    if (are_own(listeners)) return os::connect_to(address, port);
    is_taken = true;
  }
  if (is_taken) {
    return fail(
        ErrorCode::Forbidden,
        "what listens on port {} of the node is no process of this job; have the job use another port", port);
  }
  return fail(ErrorCode::Conflict,
              "nothing in the job listens on port {}; it must listen on 127.0.0.1, ::1 or all addresses",
              port);
}

bool Ports::are_own(const std::vector<os::SocketInode>& listeners) const {
  return std::ranges::all_of(listeners, [this](os::SocketInode each) { return own_.contains(each); });
}

void Ports::look_for_sockets(const ProcessTree& tree, const std::optional<os::Account>& account) {
  own_.clear();
  for (const os::Process& process : tree.members()) {
    std::set<os::SocketInode> sockets = os::sockets_of(process.pid);
    if (sockets.empty() && account) {
      // In a container, root often may not look into the processes of others.
      const os::Guise guise(account);
      sockets = os::sockets_of(process.pid);
    }
    own_.merge(sockets);
  }
}

}  // namespace weir::agent
