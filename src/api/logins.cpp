#include "api/logins.hpp"

#include <algorithm>

namespace weir::api {
namespace {

constexpr std::size_t kMostAddresses = 4096;
constexpr std::size_t kMostKnown = 100'000;

}  // namespace

Logins::Verdict Logins::Window::turn_away(Duration now) {
  return {.retry_after = ends_at - now, .is_news = !std::exchange(has_turned_away, true)};
}

Logins::Verdict Logins::failed(const std::string& address, std::string_view credential, Duration now) {
  const std::scoped_lock lock(mutex_);
  if (windows_.size() >= kMostAddresses && !windows_.contains(address))
    windows_.erase(
        std::ranges::min_element(windows_, {}, [](const auto& each) { return each.second.ends_at; }));
  Window& window = windows_[address];
  if (window.ends_at <= now) window = {.ends_at = now + kWindow};
  if (window.credentials.size() < kMostFailures)
    window.credentials.insert(std::hash<std::string_view>()(credential));
  return ++window.failures > kMostFailures ? window.turn_away(now) : Verdict{};
}

Logins::Verdict Logins::succeeded(const std::string& address, const std::string& key_id, Duration now) {
  const std::scoped_lock lock(mutex_);
  if (known_.contains({address, key_id})) return {};
  const auto window = windows_.find(address);
  if (window != windows_.end() && window->second.ends_at > now &&
      window->second.credentials.size() == kMostFailures)
    return window->second.turn_away(now);
  if (known_.size() == kMostKnown) known_.erase(known_.begin());
  known_.emplace(address, key_id);
  return {};
}

}  // namespace weir::api
