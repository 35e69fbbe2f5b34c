#pragma once

#include "net/http.hpp"

namespace weir::net {

/// A request that is on its way, whose response is taken as it comes. Destroying it hangs up.
class Exchange {
 public:
  struct Progress {
    /// From when it has arrived. Without a body.
    std::optional<Response> head;
    /// What has come since the last call.
    std::string body;
    /// Set if nothing more will come.
    std::optional<Result<>> end;
  };

  virtual ~Exchange() = default;

  /// Never waits. Only so much is held for it, so a caller that stops taking slows the sender.
  virtual Progress take() = 0;
};

}  // namespace weir::net
