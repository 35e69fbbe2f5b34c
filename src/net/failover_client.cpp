#include "net/failover_client.hpp"

#include <thread>

#include "model/text.hpp"

namespace weir::net {
namespace {

constexpr Duration kTimeToAnswer = 2s;
constexpr Duration kLongestTakeover = 15s;
constexpr Duration kPause = 200ms;
constexpr int kUnavailable = 503;

}  // namespace

Result<std::vector<Url>> parse_urls(std::string_view text) {
  std::vector<Url> urls;
  for (const std::string_view each : split(text, ',')) urls.push_back(WEIR_TRY(Url::parse(trim(each))));
  return urls;
}

FailoverClient::FailoverClient(const std::vector<Url>& urls, const Trust& trust) {
  for (const Url& url : urls) servers_.push_back({.url = url, .client = HttpClient(url, trust)});
}

ClientResult<Response> FailoverClient::send(const ClientRequest& request) {
  return download(request, {});
}

ClientResult<Response> FailoverClient::download(const ClientRequest& request, const HttpClient::Sink& sink) {
  for (bool is_known = is_current_leading_;; is_known = false) {
    WEIR_TRY(find_leader());
    ClientResult<Response> response = servers_[current_].client.download(request, sink);
    is_current_leading_ = response && response->status != kUnavailable;
    if (response || response.error().kind == ClientError::Kind::NoReply || !is_known) return response;
  }
}

ClientResult<Url> FailoverClient::find_leader() {
  if (is_current_leading_ || servers_.size() == 1) return servers_[current_].url;
  const auto give_up_at = std::chrono::steady_clock::now() + kLongestTakeover;
  // A standby that is taking over listens to nobody for a moment, so silence is tried twice.
  for (int silences = 0;;) {
    std::vector<std::string> complaints;
    bool has_standby = false;
    for (std::size_t tried = 0; tried < servers_.size();
         ++tried, current_ = (current_ + 1) % servers_.size()) {
      auto& [url, client] = servers_[current_];
      const ClientResult<Response> health = client.send({.target = "/healthz", .timeout = kTimeToAnswer});
      is_current_leading_ = health && health->status == 200;
      if (is_current_leading_) return url;
      has_standby |= health && health->status == kUnavailable;
      complaints.push_back(health ? fmt::format("{} does not lead", url.print()) : health.error().message);
    }
    silences = has_standby ? 0 : silences + 1;
    if (silences == 2 || std::chrono::steady_clock::now() > give_up_at)
      return std::unexpected(
          ClientError{.kind = ClientError::Kind::Unreachable, .message = join(complaints, "; ")});
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace weir::net
