#include "cli/events.hpp"

#include <array>

#include "cli/terminal.hpp"
#include "manifest/yaml.hpp"
#include "model/event.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

/// Each but the last is the parameter of its name.
constexpr std::array kFlags{
    Parameter{"--actor", "USER", "Events: only what this user did."},
    Parameter{"--action", "WORD", "Events: only those with this action, such as deleted."},
    Parameter{"--kind", "KIND", "Events: only those about this kind."},
    Parameter{"--workspace", "NAME", "Events: only this workspace's."},
    Parameter{"--search", "TEXT", "Events: only those with this in their name or message."},
    Parameter{"--since", "WHEN", "Events: from this time or UTC day on, or since this long ago."},
    Parameter{"--until", "WHEN", "Events: only before then."},
    Parameter{"--watch", "", "Events: go on with each new one. As JSON, each is one line."}};

Result<Time> parse_moment(std::string_view text) {
  if (const Result<Duration> ago = parse<Duration>(text)) return std::max(os::now() - *ago, Time());
  for (const std::string_view time_of_day : {"", "T00:00:00Z"}) {
    if (Result<Time> time = parse<Time>(fmt::format("{}{}", text, time_of_day))) return time;
  }
  return fail(ErrorCode::Invalid, "write it like 2h, 2026-11-05 or 2026-11-05T09:30:00Z");
}

Result<std::string> text_of(std::span<const manifest::Value> events, const Kind& kind, Format format,
                            bool is_first) {
  std::string text;
  if (format == Format::Json || format == Format::Yaml) {
    for (const manifest::Value& event : events)
      text += format == Format::Json ? manifest::to_json(event) + '\n' : "---\n" + manifest::to_yaml(event);
    return text;
  }
  const Table table = WEIR_TRY(kind.tabulate(events, format));
  text = format == Format::Csv ? to_csv(table) : to_terminal(table);
  return is_first ? text : text.substr(text.find('\n') + 1);
}

}  // namespace

std::vector<Parameter> event_flags() {
  return {kFlags.begin(), kFlags.end()};
}

Checked<> add_event_filters(const Arguments& arguments, const Kind& kind, net::Query& query) {
  for (const Parameter& flag : kFlags) {
    if (!arguments.has(flag.names)) continue;
    if (kind.name != Event::kKind) return wrong_usage("{} is only for events", flag.names);
    if (flag.value.empty()) continue;
    // Events are also about things that `weir get` does not list.
    if (const auto known = find_kind(arguments.text(flag.names)); known && flag.value == "KIND") {
      query.add("kind", std::string((*known)->name));
      continue;
    }
    query.add(std::string(flag.names.substr(2)),
              flag.value == "WHEN" ? to_text(WEIR_TRY(arguments.get(flag.names, parse_moment)).value())
                                   : arguments.text(flag.names));
  }
  return {};
}

Exit watch_events(Client& client, ApiRequest request, const Kind& kind, Format format) {
  client.outlast_restarts();
  request.query.add("wait", "0");
  for (bool is_first = true;; is_first = false) {
    const manifest::Value page = WEIR_TRY(client.fetch(request));
    const manifest::Value* items = page.find("items");
    const manifest::Value* next = page.find("next");
    if (items == nullptr || next == nullptr)
      return fail(ErrorCode::Internal, "the server's reply is not a list of events");
    WEIR_TRY(print(WEIR_TRY(text_of(items->children, kind, format, is_first))));
    std::erase_if(request.query.parameters,
                  [](const auto& each) { return each.first == "after" || each.first == "wait"; });
    request.query.add("after", next->text);
    request.query.add("wait", "30s");
  }
}

}  // namespace weir::cli
