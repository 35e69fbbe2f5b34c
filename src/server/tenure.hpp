#pragma once

#include <atomic>

#include "os/repeater.hpp"
#include "store/database.hpp"

namespace weir::server {

/// Keeps the lead that has just been taken, and gives it up when it is destroyed.
class Tenure {
 public:
  /// `on_lost` is called at most once, on another thread.
  Tenure(store::Database& database, std::function<void(Error)> on_lost);
  Tenure(const Tenure&) = delete;
  Tenure& operator=(const Tenure&) = delete;
  ~Tenure();

  /// Fails if another server could have taken over by now, as after a pause. For any thread, and it asks
  /// nobody.
  Result<> check() const;

 private:
  Result<> renew();

  store::Database& database_;
  /// When the last renewal began, by both clocks: one can be set back, and the other stops while the machine
  /// is suspended.
  std::atomic<Time> renewed_at_;
  std::atomic<Duration> renewed_at_uptime_;
  std::optional<os::Repeater> renewals_;
};

}  // namespace weir::server
