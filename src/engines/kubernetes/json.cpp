#include "engines/kubernetes/json.hpp"

#include <algorithm>

#include "manifest/json.hpp"
#include "model/text.hpp"

namespace weir::engines::kubernetes {

Part Part::operator[](std::string_view key) const {
  const manifest::Value* member = value_ == nullptr ? nullptr : value_->find(key);
  return member == nullptr ? Part() : Part(*member);
}

std::vector<Part> Part::items() const {
  return *this ? std::vector<Part>(value_->children.begin(), value_->children.end()) : std::vector<Part>();
}

Part Part::item_with(std::string_view key, std::string_view wanted) const {
  for (const Part item : items()) {
    if (item[key].text() == wanted) return item;
  }
  return {};
}

std::optional<std::int64_t> Part::integer() const {
  return parse_integer(text());
}

std::optional<Time> Part::time() const {
  constexpr std::size_t kToSeconds = std::string_view("2026-11-05T09:30:00").size();
  const std::string whole = text();
  if (whole.size() <= kToSeconds) return std::nullopt;
  const Result<Time> local = parse<Time>(whole.substr(0, kToSeconds) + ".000Z");
  std::string_view zone = std::string_view(whole).substr(kToSeconds);
  take_number(zone);
  if (!local) return std::nullopt;
  if (zone == "Z") return *local;
  if (zone.size() != std::string_view("+01:00").size()) return std::nullopt;
  const Duration ahead =
      parse_integer(zone.substr(1, 2)).value_or(0) * 1h + parse_integer(zone.substr(4)).value_or(0) * 1min;
  return zone.starts_with('-') ? *local + ahead : *local - ahead;
}

std::int64_t Part::quantity(std::int64_t scale) const {
  constexpr std::string_view kDecimal = "num kMGTPE";
  constexpr std::string_view kBinary = "KMGTPE";
  /// So that the sum over a node's pods cannot overflow.
  constexpr Wide kLargest = Wide{1} << 50;
  const std::string whole = text();
  std::string_view suffix = whole;
  const std::optional<ScaledDecimal> thousandths = parse_decimal(take_number(suffix), 1000);
  if (!thousandths) return 0;
  Wide value = Wide{thousandths->value} * scale;
  std::int64_t exponent = -3;
  if (suffix.size() == 2 && suffix.ends_with('i') && kBinary.contains(suffix.front())) {
    value = std::min(value, kLargest) << (10 * (kBinary.find(suffix.front()) + 1));
  } else if (suffix.size() == 1 && kDecimal.contains(suffix.front())) {
    exponent += 3 * (static_cast<std::int64_t>(kDecimal.find(suffix.front())) - 3);
  } else if (!suffix.empty()) {
    const auto power = parse_integer(suffix.substr(suffix.substr(1).starts_with('+') ? 2 : 1));
    if (!power || (suffix.front() != 'e' && suffix.front() != 'E')) return 0;
    exponent += std::clamp<std::int64_t>(*power, -30, 30);
  }
  for (; exponent < 0; ++exponent) value /= 10;
  for (; exponent > 0 && value < kLargest; --exponent) value *= 10;
  return static_cast<std::int64_t>(std::min(value, kLargest));
}

Labels Part::labels() const {
  Labels labels;
  for (const Part member : items()) labels.emplace(member.value_->key, member.text());
  return labels;
}

Json::Json(std::string_view text) {
  manifest::JsonWriter out;
  out.text(text);
  json_ = out.take();
}

Json::Json(const Labels& members) {
  for (const auto& [key, value] : members)
    json_ += fmt::format("{}{}:{}", json_.empty() ? '{' : ',', Json(key).json_, Json(value).json_);
  if (!json_.empty()) json_ += '}';
}

Json::Json(const std::vector<Json>& items) {
  for (const Json& item : items) {
    if (!item.json_.empty()) json_.append(json_.empty() ? "[" : ",").append(item.json_);
  }
  if (!json_.empty()) json_ += ']';
}

Json Json::null() {
  Json null;
  null.json_ = "null";
  return null;
}

Json Json::object(std::initializer_list<Member> members) {
  std::string inside;
  for (const auto& [key, value] : members) {
    if (!value.json_.empty())
      inside += fmt::format("{}{}:{}", inside.empty() ? "" : ",", Json(key).json_, value.json_);
  }
  Json object;
  object.json_ = '{' + inside + '}';
  return object;
}

}  // namespace weir::engines::kubernetes
