#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <yaml.h>

#include "manifest/yaml.hpp"
#include "model/describe.hpp"
#include "model/text.hpp"

namespace weir::manifest {
namespace {

using Kind = Value::Kind;

constexpr std::string_view kMergeKey = "<<";

Position position_of(const yaml_mark_t& mark) {
  return {.line = static_cast<int>(mark.line) + 1, .column = static_cast<int>(mark.column) + 1};
}

std::string text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

/// What copying from a web page or a chat leaves in a line, and an editor does not show as wrong.
std::optional<std::string_view> pasting_accident(std::string_view line) {
  if (line.starts_with("```")) return "this is a Markdown fence; remove the line";
  if (line.contains("\u00A0")) return "this line has a no-break space; replace it with a plain one";
  return std::nullopt;
}

/// Only what JSON writes the same way counts as a number or a boolean, so that it can be passed on as it is.
Kind kind_of_plain(std::string_view text) {
  if (text.empty() || text == "~" || lower(text) == "null") return Kind::Null;
  if (text == "true" || text == "false") return Kind::Boolean;
  const std::vector<std::string_view> parts = split(text.substr(text.starts_with('-') ? 1 : 0), '.');
  const auto is_digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  const bool has_leading_zero = parts.front().size() > 1 && parts.front().starts_with('0');
  return parts.size() <= 2 && std::ranges::all_of(parts, is_digits) && !has_leading_zero ? Kind::Number
                                                                                         : Kind::Text;
}

/// libyaml compares each such directive with all before it, and copies its prefix into every tag, before it
/// reports anything. So they are looked for in the text.
Result<> refuse_tag_directives(std::string_view source, std::string_view text) {
  constexpr std::string_view kDirective = "%TAG";
  constexpr auto kLineStarts = words("\n", "\r", "\u0085", "\u2028", "\u2029", "\uFEFF");
  for (auto at = text.find(kDirective); at != std::string_view::npos; at = text.find(kDirective, at + 1)) {
    const std::string_view before = text.substr(0, at);
    if (at > 0 && std::ranges::none_of(kLineStarts, [&](auto each) { return before.ends_with(each); }))
      continue;
    return fail_in(source, {.line = static_cast<int>(std::ranges::count(before, '\n')) + 1},
                   "%TAG is not supported; remove the line, and the tags that use it");
  }
  return {};
}

struct Extent {
  std::size_t bytes = 0;
  std::size_t depth = 0;
};

Extent extent_of(const Value& value) {
  Extent extent{.bytes = sizeof(Value) + value.key.size() + value.text.size()};
  for (const Value& child : value.children) {
    const Extent inner = extent_of(child);
    extent.bytes += inner.bytes;
    extent.depth = std::max(extent.depth, inner.depth + 1);
  }
  return extent;
}

/// A recursive descent over libyaml's events. Each `read_` function starts on the first event of its node and
/// ends on the last.
class Reader {
 public:
  Reader(std::string_view source, std::string_view text) : source_(source), text_(text) {
    ensure(yaml_parser_initialize(&parser_) != 0, "there is memory for a YAML parser");
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<std::vector<Value>> read_stream() {
    std::vector<Value> documents;
    while (WEIR_TRY(advance()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      WEIR_TRY(advance());
      documents.push_back(WEIR_TRY(read_node(0)));
    }
    return documents;
  }

 private:
  Result<yaml_event_type_t> advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) return syntax_error();
    return event_.type;
  }

  Failure syntax_error() const {
    const std::string_view problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      const auto line = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
      return fail_in(source_, {.line = static_cast<int>(line) + 1}, problem);
    }
    const Position found = position_of(parser_.problem_mark);
    const Position context = position_of(parser_.context_mark);
    for (const Position suspect : {found, parser_.context == nullptr ? found : context}) {
      if (const auto cause = pasting_accident(line_at(suspect))) return fail_in(source_, suspect, *cause);
    }
    // libyaml notices a missing colon only on a later line.
    if (problem == "could not find expected ':'")
      return fail_in(source_, context, "this key has no colon after it");
    if (problem.starts_with("mapping values are not allowed")) {
      return fail_in(
          source_, found,
          "unexpected colon; check for a missing colon on the line above and for wrong indentation, or "
          "quote this value");
    }
    if (parser_.problem_mark.index < text_.size() && on_tab(found)) {
      return fail_in(source_, found, "YAML does not allow a tab here; indent with spaces");
    }
    if (parser_.context == nullptr) return fail_in(source_, found, problem);
    return fail_in(source_, found,
                   fmt::format("{} {} that starts on line {}", problem, parser_.context, context.line));
  }

  std::string_view line_at(Position position) const {
    const auto lines = split(text_, '\n');
    return std::cmp_greater(position.line, lines.size()) ? "" : lines[position.line - 1];
  }

  bool on_tab(Position position) const {
    const std::string_view line = line_at(position);
    return line.substr(0, line.find_first_not_of(" \t")).contains('\t');
  }

  Failure fail_here(std::string_view message) const {
    return fail_in(source_, position_of(event_.start_mark), message);
  }
  Failure too_deep() const {
    return fail_here(fmt::format("nested more than {} levels deep", kDeepestNesting));
  }

  Result<Value> read_node(std::size_t depth) {
    if (depth > kDeepestNesting) return too_deep();
    if (++values_ > kMostValues) return fail_here(fmt::format("more than {} keys and values", kMostValues));
    const Position position = position_of(event_.start_mark);
    std::string anchor;
    Value value;
    switch (event_.type) {
      case YAML_ALIAS_EVENT: return read_alias(depth);
      case YAML_SEQUENCE_START_EVENT:
        anchor = WEIR_TRY(anchor_of(event_.data.sequence_start));
        value = WEIR_TRY(read_list(depth));
        break;
      case YAML_MAPPING_START_EVENT:
        anchor = WEIR_TRY(anchor_of(event_.data.mapping_start));
        value = WEIR_TRY(read_map(depth));
        break;
      default: anchor = WEIR_TRY(anchor_of(event_.data.scalar)); value = read_scalar();
    }
    value.position = position;
    if (!anchor.empty()) {
      WEIR_TRY(count_copy(extent_of(value)));
      anchors_.insert_or_assign(anchor, value);
    }
    return value;
  }

  /// Also refuses a tag whose meaning would be lost.
  Result<std::string> anchor_of(const auto& start) const {
    const std::string tag = text_of(start.tag);
    if (!tag.empty() && tag != "!" &&
        (!tag.starts_with("tag:yaml.org,2002:") || tag == "tag:yaml.org,2002:binary")) {
      return fail_here(fmt::format("the tag {} is not supported; if this is text, quote it", in_quotes(tag)));
    }
    return text_of(start.anchor);
  }

  Result<> count_copy(Extent extent) {
    copied_bytes_ += extent.bytes;
    if (copied_bytes_ <= kLargestAliasExpansion) return {};
    return fail_here(fmt::format("aliases expand to more than {} MiB", kLargestAliasExpansion >> 20));
  }

  Result<Value> read_alias(std::size_t depth) {
    const std::string name = text_of(event_.data.alias.anchor);
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end())
      return fail_here(fmt::format("no anchor {} is defined above", in_quotes(name)));
    const Extent extent = extent_of(anchor->second);
    if (depth + extent.depth > kDeepestNesting) return too_deep();
    WEIR_TRY(count_copy(extent));
    return anchor->second;
  }

  Value read_scalar() const {
    const auto& scalar = event_.data.scalar;
    std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const Kind kind = scalar.plain_implicit == 0 ? Kind::Text : kind_of_plain(text);
    return {.kind = kind, .text = std::move(text)};
  }

  Result<Value> read_list(std::size_t depth) {
    Value list{.kind = Kind::List};
    while (WEIR_TRY(advance()) != YAML_SEQUENCE_END_EVENT)
      list.children.push_back(WEIR_TRY(read_node(depth + 1)));
    return list;
  }

  Result<Value> read_map(std::size_t depth) {
    Value map{.kind = Kind::Map};
    bool merges = false;
    while (WEIR_TRY(advance()) != YAML_MAPPING_END_EVENT) {
      const bool is_plain = event_.type == YAML_SCALAR_EVENT && event_.data.scalar.plain_implicit != 0;
      Value key = WEIR_TRY(read_node(depth + 1));
      if (!key.is_scalar()) return fail_in(source_, key.position, "a key must be plain text");
      if (is_plain && key.text == kMergeKey) merges = true;
      WEIR_TRY(advance());
      const bool is_bare = event_.type == YAML_SCALAR_EVENT && event_.data.scalar.plain_implicit != 0;
      Value member = WEIR_TRY(read_node(depth + 1));
      member.key = std::move(key.text);
      // Words on the line under a key are most likely a member that lacks its colon, and that line is to
      // blame.
      if (!is_bare || member.position.line == key.position.line || !member.text.contains(' '))
        member.position = key.position;
      map.children.push_back(std::move(member));
    }
    WEIR_TRY(check_unique_keys(source_, map));
    if (merges) WEIR_TRY(resolve_merge(map));
    return map;
  }

  /// Replaces the `<<` member with those members of its maps that `map` lacks.
  Result<> resolve_merge(Value& map) const {
    const auto merge = std::ranges::find(map.children, kMergeKey, &Value::key);
    const Position position = merge->position;
    std::vector<Value> bases =
        merge->kind == Kind::List ? std::move(merge->children) : std::vector{std::move(*merge)};
    map.children.erase(merge);

    std::set<std::string> keys;
    for (const Value& member : map.children) keys.insert(member.key);
    for (Value& base : bases) {
      if (base.kind != Kind::Map) return fail_in(source_, position, "<< takes a map or a list of maps");
      for (Value& member : base.children) {
        if (keys.insert(member.key).second) map.children.push_back(std::move(member));
      }
    }
    return {};
  }

  std::string_view source_;
  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Value> anchors_;
  std::size_t values_ = 0;
  std::size_t copied_bytes_ = 0;
};

}  // namespace

Result<std::vector<Value>> read_yaml(std::string_view source, std::string_view text) {
  if (text.empty()) return {};
  WEIR_TRY(refuse_tag_directives(source, text));
  return Reader(source, text).read_stream();
}

}  // namespace weir::manifest
