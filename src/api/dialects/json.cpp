#include "api/dialects/json.hpp"

namespace weir::api {

Json::Json(const std::vector<Json>& items) {
  manifest::JsonWriter out;
  out.begin_list();
  for (const Json& item : items) out.raw(item.text_);
  out.end_list();
  text_ = out.take();
}

Json Json::map(std::initializer_list<Member> members) {
  Json map;
  map.text_ = "{}";
  for (const auto& [key, value] : members) map.add(key, value);
  return map;
}

Json& Json::add(std::string_view key, const Json& value) {
  if (value.text_.empty()) return *this;
  Json one;
  one.text_ = fmt::format("{{{}:{}}}", Json(key).text_, value.text_);
  return add_all(one);
}

Json& Json::add_all(const Json& other) {
  if (other.text_ == "{}") return *this;
  text_.pop_back();
  if (text_ != "{") text_ += ',';
  text_.append(other.text_, 1);
  return *this;
}

}  // namespace weir::api
