#include "manifest/file.hpp"

#include <algorithm>

#include "manifest/json.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"

namespace weir::manifest {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int continuations = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  text += static_cast<char>((0xFF80U >> continuations) | (code >> (6 * continuations)));
  while (continuations-- > 0) text += static_cast<char>(0x80 | ((code >> (6 * continuations)) & 0x3F));
}

/// A lone surrogate or half a unit comes out as invalid UTF-8, for the caller to report.
std::string from_utf16(std::string_view bytes) {
  const std::size_t high = bytes.starts_with(kBigEndianMark) ? 0 : 1;
  const auto unit_at = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0xDFFF;
    return static_cast<unsigned char>(bytes[at + high]) << 8 |
           static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    char32_t code = unit_at(at);
    if ((code & 0xFC00) == 0xD800 && at + 3 < bytes.size() && (unit_at(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit_at(at) & 0x3FF);
    }
    append_utf8(text, code);
  }
  return text;
}

/// YAML is not quite a superset of JSON (tabs, surrogate pairs), so what looks like JSON is tried as that
/// first.
Result<std::vector<Value>> read_documents(std::string_view source, std::string_view text) {
  const std::string_view content = trim(text);
  if (!content.starts_with('{') && !content.starts_with('[')) return read_yaml(source, text);
  Result<Value> json = read_json(source, text, kMostValues);
  if (json) return std::vector{*std::move(json)};
  auto yaml = read_yaml(source, text);
  if (!yaml && source.ends_with(".json")) return Failure(json.error());
  return yaml;
}

}  // namespace

Result<std::string> to_utf8(std::string_view source, std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with(kLittleEndianMark) || bytes.starts_with(kBigEndianMark);
  std::string text = is_utf16 ? from_utf16(bytes) : std::string(bytes);
  std::string_view content = text;
  while (content.starts_with(kUtf8Mark)) content.remove_prefix(kUtf8Mark.size());
  text.erase(0, text.size() - content.size());
  const std::size_t valid = std::min(valid_utf8_prefix(text), text.find('\0'));
  if (valid == text.size()) return text;
  const auto line = std::ranges::count(std::string_view(text).substr(0, valid), '\n') + 1;
  return fail_in(source, {.line = static_cast<int>(line)}, "this is not UTF-8 text; save the file as UTF-8");
}

Result<std::vector<Value>> read_resources(std::string_view source, std::string_view bytes) {
  const std::string text = WEIR_TRY(to_utf8(source, bytes));
  std::vector<Value> resources;
  for (Value& document : WEIR_TRY(read_documents(source, text))) {
    Value* items = document.children.size() == 1 ? document.find("items") : nullptr;
    Value& content = items != nullptr ? *items : document;
    if (content.kind == Value::Kind::List) {
      std::ranges::move(content.children, std::back_inserter(resources));
    } else if (content.kind != Value::Kind::Null) {
      resources.push_back(std::move(document));
    }
  }
  return resources;
}

}  // namespace weir::manifest
