#include <algorithm>

#include "manifest/json.hpp"
#include "model/text.hpp"

namespace weir::manifest {
namespace {

/// JSON allows DEL and the C1 controls as they are, but a terminal would obey them.
void append_escaped(std::string& json, std::string_view valid_utf8) {
  for (std::size_t at = 0; at < valid_utf8.size(); ++at) {
    const auto byte_at = [&](std::size_t index) { return static_cast<unsigned char>(valid_utf8[index]); };
    switch (valid_utf8[at]) {
      case '"': json += "\\\""; break;
      case '\\': json += "\\\\"; break;
      case '\n': json += "\\n"; break;
      case '\t': json += "\\t"; break;
      default:
        if (byte_at(at) < 0x20 || byte_at(at) == 0x7F) {
          json += fmt::format("\\u{:04x}", byte_at(at));
        } else if (byte_at(at) == 0xC2 && byte_at(at + 1) < 0xA0) {
          json += fmt::format("\\u{:04x}", byte_at(++at));
        } else {
          json += valid_utf8[at];
        }
    }
  }
}

void append_quoted(std::string& json, std::string_view text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  const std::string_view plain(text.begin(), std::ranges::find_if_not(text, is_plain));
  json += '"';
  json += plain;
  text.remove_prefix(plain.size());
  for (std::size_t valid = valid_utf8_prefix(text); valid < text.size(); valid = valid_utf8_prefix(text)) {
    append_escaped(json, text.substr(0, valid));
    json += "\\ufffd";
    text.remove_prefix(valid + 1);
  }
  append_escaped(json, text);
  json += '"';
}

void append_pretty(std::string& json, const Value& value, std::size_t indent) {
  if (value.children.empty()) {
    JsonWriter leaf;
    write(leaf, value);
    json += leaf.take();
    return;
  }
  const bool is_map = value.kind == Value::Kind::Map;
  std::string_view before = is_map ? "{\n" : "[\n";
  for (const Value& child : value.children) {
    json.append(std::exchange(before, ",\n")).append(indent + 2, ' ');
    if (is_map) {
      append_quoted(json, child.key);
      json += ": ";
    }
    append_pretty(json, child, indent + 2);
  }
  json.append("\n").append(indent, ' ').append(is_map ? "}" : "]");
}

}  // namespace

void JsonWriter::key(std::string_view name) {
  text(name);
  json_ += ':';
  needs_comma_ = false;
}

void JsonWriter::text(std::string_view value) {
  separate();
  append_quoted(json_, value);
}

void JsonWriter::raw(std::string_view json) {
  separate();
  json_ += json;
}

void JsonWriter::open(char bracket) {
  separate();
  json_ += bracket;
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  json_ += bracket;
  needs_comma_ = true;
}

void JsonWriter::separate() {
  if (std::exchange(needs_comma_, true)) json_ += ',';
}

void write(JsonWriter& out, const Value& value) {
  switch (value.kind) {
    case Value::Kind::Null: out.raw("null"); break;
    case Value::Kind::Boolean:
    case Value::Kind::Number: out.raw(value.text); break;
    case Value::Kind::Text: out.text(value.text); break;
    case Value::Kind::List:
      out.begin_list();
      for (const Value& item : value.children) write(out, item);
      out.end_list();
      break;
    case Value::Kind::Map:
      out.begin_map();
      for (const Value& member : value.children) {
        out.key(member.key);
        write(out, member);
      }
      out.end_map();
      break;
  }
}

std::string pretty_json(const Value& value) {
  std::string json;
  append_pretty(json, value, 0);
  return json + '\n';
}

}  // namespace weir::manifest
