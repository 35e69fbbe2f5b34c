#pragma once

#include <map>
#include <mutex>
#include <set>

#include "model/time.hpp"

namespace weir::api {

/// Limits failed logins from each address. For any thread.
///
/// Many people share an address, so one of them must not lock the others out. Past the limit of failures,
/// failures are turned away. Only past that many different wrong credentials, which is guessing, are right
/// ones too, unless they have worked from there before.
class Logins {
 public:
  static constexpr int kMostFailures = 20;
  static constexpr Duration kWindow = 1min;

  struct Verdict {
    /// Set if the client is to be turned away, and not told whether its credential was right.
    std::optional<Duration> retry_after;
    /// Whether this is the first of its window that is.
    bool is_news = false;
  };

  /// `now` is on the steady clock.
  Verdict failed(const std::string& address, std::string_view credential, Duration now);
  Verdict succeeded(const std::string& address, const std::string& key_id, Duration now);

 private:
  struct Window {
    Duration ends_at{};
    int failures = 0;
    /// By their hashes.
    std::set<std::size_t> credentials;
    bool has_turned_away = false;

    Verdict turn_away(Duration now);
  };

  std::mutex mutex_;
  std::map<std::string, Window> windows_;
  /// Addresses, and the ids of keys that have worked from them.
  std::set<std::pair<std::string, std::string>> known_;
};

}  // namespace weir::api
