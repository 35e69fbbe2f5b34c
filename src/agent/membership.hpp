#pragma once

// What ties a node to its server across restarts. All of it is stored durably.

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

}  // namespace weir::agent
