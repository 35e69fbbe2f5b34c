#pragma once

#include "model/event.hpp"

namespace weir {

enum class Topic : std::uint8_t { JobEnded, JobWarned, Budget };
constexpr auto names(Topic /*tag*/) {
  return words("jobEnded", "jobWarned", "budget");
}

/// Nothing for an event that no webhook is told of.
std::optional<Topic> topic_of(const Event& event);

struct WebhookSpec {
  static constexpr std::string_view kKind = "Webhook";

  std::string url;
  std::vector<Topic> topics;
  std::vector<std::string> workspaces;

  bool wants(const Event& event) const;
  bool operator==(const WebhookSpec&) const = default;
  static void describe(auto& field) {
    field("url", &WebhookSpec::url, "Where each event is posted. Only admins see it.", Use::Required);
    field("topics", &WebhookSpec::topics,
          "jobWarned is for a lease that ends soon, idle GPUs and lost files. Default: all.");
    field("workspaces", &WebhookSpec::workspaces, "Whose events it gets. Default: everyone's.");
  }
};

Result<> complete(WebhookSpec& spec);

/// How far a webhook has got.
struct WebhookStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::int64_t last_event = 0;
  std::optional<Time> delivered_at;
  std::optional<Time> failing_since;
  std::string error;

  bool operator==(const WebhookStatus&) const = default;
  static void describe(auto& field) {
    field("lastEvent", &WebhookStatus::last_event, "The number of the last event that it is done with.");
    field("deliveredAt", &WebhookStatus::delivered_at, "When its receiver last took one.");
    field("failingSince", &WebhookStatus::failing_since, "Set until its receiver takes one again.");
    field("error", &WebhookStatus::error, "The latest failure.");
  }
};

struct Webhook {
  Metadata metadata;
  WebhookSpec spec;
  WebhookStatus status;

  static void describe(auto& field) {
    field("metadata", &Webhook::metadata);
    field("spec", &Webhook::spec);
    field("status", &Webhook::status);
  }
};

using WebhookResource = Resource<WebhookSpec, WebhookStatus>;

struct WebhookKey {
  static constexpr std::string_view kPurpose = "webhook";

  std::string key;

  static void describe(auto& field) { field("key", &WebhookKey::key, "What its requests are signed with."); }
};

}  // namespace weir
