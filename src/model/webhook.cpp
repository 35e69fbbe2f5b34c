#include "model/webhook.hpp"

#include <algorithm>

#include "model/budget_alert.hpp"
#include "model/job.hpp"

namespace weir {

std::optional<Topic> topic_of(const Event& event) {
  if (event.kind != JobSpec::kKind)
    return parse<BudgetLevel>(event.action) ? std::optional(Topic::Budget) : std::nullopt;
  if (event.action == "warned") return Topic::JobWarned;
  const Result<JobState> state = parse<JobState>(event.action);
  return state && is_finished(*state) ? std::optional(Topic::JobEnded) : std::nullopt;
}

bool WebhookSpec::wants(const Event& event) const {
  const std::optional<Topic> topic = topic_of(event);
  return topic && (topics.empty() || std::ranges::count(topics, *topic) > 0) &&
         (workspaces.empty() || std::ranges::count(workspaces, event.workspace) > 0);
}

Result<> complete(WebhookSpec& spec) {
  constexpr std::size_t kLongestUrl = 2048;
  WEIR_TRY(check_text(spec.url, kLongestUrl, "spec.url"));
  const std::string_view url = spec.url;
  const bool has_scheme = url.starts_with("https://") || url.starts_with("http://");
  const std::string_view rest = has_scheme ? url.substr(url.find("//") + 2) : "";
  if (rest.empty() || rest.find_first_of("/?#") == 0 ||
      std::ranges::any_of(url, [](unsigned char each) { return each <= ' '; }))
    return fail_at("spec.url", "write it like https://chat.example.org/hooks/abc, with no spaces");
  return {};
}

}  // namespace weir
