#include <algorithm>

#include <yaml.h>

#include "manifest/yaml.hpp"
#include "model/describe.hpp"
#include "model/text.hpp"

namespace weir::manifest {
namespace {

/// Whether a YAML 1.1 or 1.2 reader might take this unquoted text for something other than text.
bool needs_quotes(std::string_view text) {
  static constexpr auto kKeywords =
      words("", "~", "=", "<<", "null", "true", "false", "yes", "no", "on", "off", "y", "n");
  if (std::ranges::count(kKeywords, lower(text)) > 0) return true;
  const bool starts_like_number = std::string_view("0123456789+-.").contains(text.front());
  const bool has_unit = std::string_view("hmsi").contains(text.back());
  return starts_like_number && !has_unit;
}

/// By any of YAML 1.1's kinds, which only double quotes keep as they are.
bool has_line_break(std::string_view text) {
  static constexpr auto kBreaks = words("\n", "\r", "\u0085", "\u2028", "\u2029");
  return std::ranges::any_of(kBreaks, [&](std::string_view each) { return text.contains(each); });
}

class Emitter {
 public:
  Emitter() {
    ensure(yaml_emitter_initialize(&emitter_) != 0, "there is memory for a YAML emitter");
    yaml_emitter_set_output(&emitter_, &append, &yaml_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  std::string document(const Value& value) {
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, /*implicit=*/1);
    node(value);
    emit(yaml_document_end_event_initialize, /*implicit=*/1);
    emit(yaml_stream_end_event_initialize);
    return std::move(yaml_);
  }

 private:
  static int append(void* yaml, unsigned char* bytes, std::size_t size) {
    static_cast<std::string*>(yaml)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void emit(auto initialize, auto... arguments) {
    yaml_event_t event;
    ensure(initialize(&event, arguments...) != 0 && yaml_emitter_emit(&emitter_, &event) != 0,
           "a value that was read can be written");
  }

  void scalar(std::string_view text, yaml_scalar_style_t style) {
    emit(yaml_scalar_event_initialize, nullptr, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
         static_cast<int>(text.size()), /*plain_implicit=*/1, /*quoted_implicit=*/1, style);
  }

  void text(std::string_view text) {
    const bool quote = needs_quotes(text) || has_line_break(text);
    scalar(text, quote ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
  }

  void node(const Value& value) {
    switch (value.kind) {
      case Value::Kind::Null: scalar("null", YAML_PLAIN_SCALAR_STYLE); break;
      case Value::Kind::Boolean:
      case Value::Kind::Number: scalar(value.text, YAML_PLAIN_SCALAR_STYLE); break;
      case Value::Kind::Text: text(value.text); break;
      case Value::Kind::List:
        emit(yaml_sequence_start_event_initialize, nullptr, nullptr, /*implicit=*/1,
             YAML_BLOCK_SEQUENCE_STYLE);
        for (const Value& item : value.children) node(item);
        emit(yaml_sequence_end_event_initialize);
        break;
      case Value::Kind::Map:
        emit(yaml_mapping_start_event_initialize, nullptr, nullptr, /*implicit=*/1, YAML_BLOCK_MAPPING_STYLE);
        for (const Value& member : value.children) {
          text(member.key);
          node(member);
        }
        emit(yaml_mapping_end_event_initialize);
        break;
    }
  }

  yaml_emitter_t emitter_{};
  std::string yaml_;
};

}  // namespace

std::string to_yaml(const Value& value) {
  return Emitter().document(value);
}

}  // namespace weir::manifest
