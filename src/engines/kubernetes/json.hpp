#pragma once

// Reading and writing the API's objects.

#include <concepts>

#include "manifest/value.hpp"
#include "model/hardware.hpp"

namespace weir::engines::kubernetes {

/// A view of a part of a document. One that is absent reads as empty, so paths need no checks on the way.
class Part {
 public:
  Part() = default;
  explicit Part(const manifest::Value& value) : value_(&value) {}

  explicit operator bool() const { return value_ != nullptr && value_->kind != manifest::Value::Kind::Null; }

  Part operator[](std::string_view key) const;
  std::vector<Part> items() const;
  /// The first of a list's items whose member `key` is `wanted`.
  Part item_with(std::string_view key, std::string_view wanted) const;

  std::string text() const { return *this ? value_->text : ""; }
  bool is_true() const { return text() == "true" || text() == "True"; }
  std::optional<std::int64_t> integer() const;
  /// RFC 3339, to the second.
  std::optional<Time> time() const;
  /// Such as "500m" or "16Gi", times `scale` and rounded down. 0 if it is absent or malformed.
  std::int64_t quantity(std::int64_t scale = 1) const;
  Labels labels() const;

 private:
  const manifest::Value* value_ = nullptr;
};

/// JSON text, or nothing: a member or item that is nothing is left out of its object or list.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  Json() = default;
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(std::integral auto value) : json_(fmt::format("{}", value)) {}
  /// These three are nothing if they are empty.
  Json(const std::optional<std::int64_t>& number) : json_(number ? std::to_string(*number) : "") {}
  Json(const Labels& members);
  Json(const std::vector<Json>& items);

  static Json null();
  static Json object(std::initializer_list<Member> members);

  const std::string& text() const { return json_; }

 private:
  std::string json_;
};

inline Json object(std::initializer_list<Json::Member> members) {
  return Json::object(members);
}
inline Json list(std::initializer_list<Json> items) {
  return std::vector<Json>(items);
}
inline Json only_if(bool condition, Json value) {
  return condition ? std::move(value) : Json();
}
inline Json unless_empty(std::string_view text) {
  return only_if(!text.empty(), text);
}

}  // namespace weir::engines::kubernetes
