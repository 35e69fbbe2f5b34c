#include "providers/gcp/json_body.hpp"

#include "manifest/json.hpp"
#include "model/text.hpp"

namespace weir::providers::gcp {
namespace {

using manifest::Value;
using Kind = Value::Kind;

void become(Value& value, Kind kind) {
  if (std::exchange(value.kind, kind) != kind) value.children.clear();
}

Value& member_of(Value& map, std::string_view key) {
  become(map, Kind::Map);
  Value* found = map.find(key);
  return found != nullptr ? *found : map.children.emplace_back(Value{.key = std::string(key)});
}

Value& item_of(Value& list, std::size_t index) {
  become(list, Kind::List);
  list.children.resize(std::max(list.children.size(), index + 1));
  return list.children[index];
}

}  // namespace

Value& JsonBody::at(std::string_view path) {
  Value* value = &root_;
  for (const std::string_view step : split(path, '.')) {
    const std::size_t bracket = step.find('[');
    value = &member_of(*value, step.substr(0, bracket));
    if (bracket != std::string_view::npos)
      value =
          &item_of(*value, parse_integer(step.substr(bracket + 1, step.size() - bracket - 2)).value_or(0));
  }
  return *value;
}

void JsonBody::set(std::string_view path, Value value) {
  Value& place = at(path);
  value.key = std::move(place.key);
  place = std::move(value);
}

void JsonBody::text(std::string_view path, std::string text) {
  if (!text.empty()) set(path, {.kind = Kind::Text, .text = std::move(text)});
}

void JsonBody::list(std::string_view path, const std::vector<std::string>& items) {
  for (int index = 0; const std::string& item : items) text(fmt::format("{}[{}]", path, index++), item);
}

void JsonBody::map(std::string_view path, const Labels& members) {
  for (const auto& [key, text] : members)
    set(fmt::format("{}.{}", path, key), {.kind = Kind::Text, .text = text});
}

void JsonBody::json(std::string_view path, std::string_view text) {
  set(path, manifest::read_json("", text).value_or(Value{.kind = Kind::Text, .text = std::string(text)}));
}

std::string JsonBody::print() const {
  manifest::JsonWriter out;
  write(out, root_);
  return out.take();
}

}  // namespace weir::providers::gcp
