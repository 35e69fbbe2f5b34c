#pragma once

#include "model/time.hpp"

namespace weir {

/// The reply to a change that came with a token of its client's. It is committed with the change, so a repeat
/// gets it instead of a second effect, even once what was changed is gone.
struct Receipt {
  static constexpr std::string_view kKind = "Receipt";

  /// Stands for the user, the operation and the token.
  std::string key;
  std::string request_digest;
  std::string reply;
  Time made_at;

  static void describe(auto& field) {
    field("key", &Receipt::key);
    field("requestDigest", &Receipt::request_digest);
    field("reply", &Receipt::reply);
    field("madeAt", &Receipt::made_at);
  }
};

}  // namespace weir
