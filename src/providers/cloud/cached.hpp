#pragma once

#include <mutex>

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/outcome.hpp"

namespace weir::providers {

/// Credentials, shared by threads and fetched again shortly before their `expires_at`. If that fails, the old
/// ones serve for as long as they last. Those that never expire are read again now and then, since people
/// rotate them.
template <class Credentials>
class Cached {
 public:
  /// `fetch` takes a deadline and gives an `Outcome<Credentials>`. One thread at a time calls it.
  Outcome<Credentials> get(Deadline deadline, const auto& fetch) {
    if (const auto fresh = held_until(&Held::renew_at)) return *fresh;
    const std::optional<Credentials> old = held_until(&Held::expires_at);
    const std::unique_lock turn(fetching_, old ? 0ms : deadline.left());
    if (const auto fresh = held_until(&Held::renew_at)) return *fresh;

    Outcome<Credentials> fetched = unknown("the credentials did not come in time");
    if (turn) fetched = fetch(old ? deadline.share(kPatienceWithOld) : deadline);
    if (!fetched) return old ? *old : fetched;
    hold(*fetched);
    return fetched;
  }

  /// For credentials that the vendor has turned down.
  void forget() {
    const std::scoped_lock lock(mutex_);
    held_.reset();
  }

 private:
  static constexpr Duration kRenewAhead = 5min;
  static constexpr Duration kReadAgainAfter = 5min;
  static constexpr Duration kPatienceWithOld = 5s;

  struct Held {
    Credentials credentials;
    Time renew_at;
    Time expires_at;
  };

  std::optional<Credentials> held_until(Time Held::* limit) {
    const std::scoped_lock lock(mutex_);
    return held_ && os::now() < *held_.*limit ? std::optional(held_->credentials) : std::nullopt;
  }

  void hold(const Credentials& credentials) {
    const Time now = os::now();
    const Time expires_at = credentials.expires_at.value_or(now + kReadAgainAfter);
    const std::scoped_lock lock(mutex_);
    held_ = Held{credentials, expires_at - std::min(kRenewAhead, (expires_at - now) / 2), expires_at};
  }

  std::timed_mutex fetching_;
  std::mutex mutex_;
  std::optional<Held> held_;
};

}  // namespace weir::providers
