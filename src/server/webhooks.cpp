#include "server/webhooks.hpp"

#include "auth/crypto.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "providers/cloud/http.hpp"

namespace weir::server {
namespace {

constexpr Duration kPause = 250ms;
constexpr Duration kTimeToAnswer = 10s;
/// It looks up from its work this often, to see whether it is to stop.
constexpr Duration kLongestStint = 2s;
constexpr std::int64_t kEventsAtOnce = 1000;

struct Payload {
  std::string id;
  Topic topic = Topic::JobEnded;
  std::string text;
  Event event;

  static void describe(auto& field) {
    field("id", &Payload::id);
    field("topic", &Payload::topic);
    field("text", &Payload::text);
    field("event", &Payload::event);
  }
};

/// As chat services take it, where angle brackets would make a link or a mention.
std::string text_of(const Event& event) {
  const std::string text =
      printable(fmt::format("{} {} {}: {}", event.kind, event.name, event.action, event.message));
  return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

/// Sending the same event again cannot help.
bool is_rejection(int status) {
  return status == 400 || status == 413 || status == 422;
}

class Courier {
 public:
  Courier(const Webhooks::Links& links, const Webhook& webhook)
      : links_(links), webhook_(webhook), status_(webhook.status) {}

  os::Repeat operator()() {
    const auto directory = links_.owner.directory();
    const auto current = directory->webhooks.find(webhook_.metadata.name);
    if (current == directory->webhooks.end() || current->second.metadata.uid != webhook_.metadata.uid)
      return os::Repeat::Done;
    // The change may well be the fix.
    if (std::exchange(webhook_.spec, current->second.spec) != current->second.spec) retry_at_ = {};
    // The store's own trouble is told elsewhere.
    if (!directory->is_held && os::uptime() >= retry_at_) std::ignore = catch_up();
    return os::Repeat::Again;
  }

 private:
  Result<> catch_up() {
    if (status_.last_event == 0) {
      const auto before = WEIR_TRY(
          links_.history.events({.limit = 1, .newest = true, .until = webhook_.metadata.created_at}));
      if (!before.empty()) status_.last_event = before.front().number;
    }
    const Duration until = os::uptime() + kLongestStint;
    for (bool has_more = true; has_more;) {
      const auto events =
          WEIR_TRY(links_.history.events({.after = status_.last_event, .limit = kEventsAtOnce}));
      for (const store::NumberedEvent& each : events) {
        if (os::uptime() > until || (webhook_.spec.wants(each.event) && !deliver(each))) return {};
        status_.last_event = each.number;
      }
      has_more = std::ssize(events) == kEventsAtOnce;
    }
    return {};
  }

  /// Says whether it is done with the event.
  bool deliver(const store::NumberedEvent& numbered) {
    const auto reply = providers::send(request_for(numbered), providers::Deadline::after(kTimeToAnswer));
    const bool is_done = reply && (reply->is_ok() || is_rejection(reply->status));
    if (is_done) status_.last_event = numbered.number;
    failures_ = is_done ? 0 : failures_ + 1;
    if (!is_done) retry_at_ = os::uptime() + backoff(failures_, 1s, 5min);
    if (reply && reply->is_ok()) {
      status_ = {.last_event = numbered.number, .delivered_at = os::now()};
    } else {
      status_.failing_since = status_.failing_since.value_or(os::now());
      status_.error = reply ? fmt::format("event {} got the HTTP status {}", numbered.number, reply->status)
                            : reply.error().message;
    }
    links_.owner.write(
        [metadata = webhook_.metadata, status = status_](control::Controller& controller, store::Store&) {
          controller.note_delivery(metadata, status);
        },
        {});
    return is_done;
  }

  providers::HttpRequest request_for(const store::NumberedEvent& numbered) const {
    std::string body =
        manifest::to_json(Payload{.id = fmt::format("{}-{}", links_.installation, numbered.number),
                                  .topic = topic_of(numbered.event).value(),
                                  .text = text_of(numbered.event),
                                  .event = numbered.event});
    const std::string key = links_.sealer.sign(WebhookKey::kPurpose, webhook_.metadata.uid);
    return {.method = "POST",
            .url = webhook_.spec.url,
            .headers = {{"content-type", "application/json"},
                        {"weir-signature", "sha256=" + auth::hmac_sha256_hex(key, body)}},
            .body = std::move(body)};
  }

  const Webhooks::Links& links_;
  Webhook webhook_;
  WebhookStatus status_;
  int failures_ = 0;
  Duration retry_at_{};
};

}  // namespace

Webhooks::Webhooks(Links links)
    : links_(std::move(links)), following_(kPause, [this] {
        follow_directory();
        return os::Repeat::Again;
      }) {}

void Webhooks::follow_directory() {
  const auto directory = links_.owner.directory();
  std::set<std::string_view> uids;
  for (const auto& [name, webhook] : directory->webhooks) {
    uids.insert(webhook.metadata.uid);
    if (!couriers_.contains(webhook.metadata.uid))
      couriers_.try_emplace(webhook.metadata.uid, kPause, Courier(links_, webhook));
  }
  std::erase_if(couriers_, [&](const auto& each) { return !uids.contains(each.first); });
}

}  // namespace weir::server
