#pragma once

// What ties a node to its server across restarts. Credentials and authority are stored durably.

#include <optional>
#include <string>

#include "agent/reconciler.hpp"
#include "agent/state_directory.hpp"
#include "auth/token.hpp"

namespace weir::agent {

struct Credentials {
  /// Made up by the node. It carries the pin of the newest join token.
  auth::Token node;
  std::optional<auth::Token> join;
};

/// The node's credential is stored before this returns. The join token may be missing if there was one
/// before.
Result<Credentials> establish_credentials(const StateDirectory& state, const std::string& join_token_file);

Result<std::optional<Authority>> load_authority(const StateDirectory& state);
Result<> store_authority(const StateDirectory& state, const Authority& authority);

/// Tells whoever installs the agent that the server has welcomed it, through the file `joined`.
Result<> note_welcome(const StateDirectory& state, const std::string& node_name);

}  // namespace weir::agent
