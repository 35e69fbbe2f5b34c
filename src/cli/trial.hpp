#pragma once

#include "cli/client.hpp"
#include "model/instance.hpp"

namespace weir::cli {

/// Has the server rent one node of the group, tells each step on standard error until the node is gone, and
/// says how it went. The server gives the node back whether or not this goes on.
Checked<std::vector<Finding>> try_launch(Client& client, const std::string& group);

}  // namespace weir::cli
