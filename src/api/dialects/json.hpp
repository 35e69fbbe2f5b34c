#pragma once

#include "manifest/codec.hpp"

namespace weir::api {

/// JSON that is put together where it is written. Other systems' replies have too many shapes, each used
/// once, to declare a record for each.
class Json {
 public:
  struct Member;

  /// Anything that the codec writes.
  template <class T>
  Json(const T& value) : text_(manifest::to_json(value)) {}
  Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string(text)) {}
  Json(const std::vector<Json>& items);

  static Json map(std::initializer_list<Member> members = {});
  /// A member that has this as its value is left out.
  static Json absent() { return {}; }
  template <class T>
  static Json unless_empty(const T& value) {
    return manifest::is_empty(value) ? absent() : Json(value);
  }

  /// These two are for a map, which must not have the keys yet.
  Json& add(std::string_view key, const Json& value);
  Json& add_all(const Json& other);

  const std::string& text() const { return text_; }

 private:
  Json() = default;

  std::string text_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

}  // namespace weir::api
