#pragma once

#include "api/owner.hpp"
#include "auth/sealer.hpp"
#include "os/repeater.hpp"

namespace weir::server {

/// Posts events to webhooks, in order and at least once. Each follows the stored events on a thread of its
/// own, so a slow receiver holds up no other, and nothing is missed while either side is away.
class Webhooks {
 public:
  struct Links {
    api::Owner& owner;
    store::History& history;
    const auth::Sealer& sealer;
    std::string installation;
  };

  explicit Webhooks(Links links);

 private:
  void follow_directory();

  const Links links_;
  /// By uid.
  ByName<os::Repeater> couriers_;
  os::Repeater following_;
};

}  // namespace weir::server
