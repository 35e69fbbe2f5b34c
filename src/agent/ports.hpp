#pragma once

#include <optional>
#include <set>

#include "agent/process_tree.hpp"
#include "os/loopback.hpp"

namespace weir::agent {

/// Connects to the ports on which a job's own processes listen, and to no other: a node's loopback is shared
/// with other people's jobs, and with services that trust whoever reaches them there.
class Ports {
 public:
  /// Conflict if nothing listens, and Forbidden if a stranger does.
  Result<os::Fd> connect(int port, const ProcessTree& tree, const std::optional<os::Account>& account);

 private:
  bool are_own(const std::vector<os::SocketInode>& listeners) const;
  void look_for_sockets(const ProcessTree& tree, const std::optional<os::Account>& account);

  /// As of the last look, which is too slow to take for each connection.
  std::set<os::SocketInode> own_;
};

}  // namespace weir::agent
