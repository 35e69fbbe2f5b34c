#pragma once

#include "cli/attachment.hpp"

namespace weir::cli {

struct PortPair {
  /// 0 for any that is free.
  int local = 0;
  int remote = 0;
};

/// Reads [LOCAL:]REMOTE.
Result<PortPair> parse_port_pair(std::string_view text);

/// Listens on loopback and passes each connection to the job, until the job has finished. It follows the job
/// through preemptions, and outlasts restarts of the server and the agent, though open connections do not.
Checked<> forward_ports(Client& client, const Place& place, const std::vector<PortPair>& ports);

/// Joins standard input and output to one connection to the port.
Checked<> forward_stdio(Client& client, const Place& place, int port);

}  // namespace weir::cli
