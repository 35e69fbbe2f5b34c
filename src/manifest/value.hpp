#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/error.hpp"

namespace weir::manifest {

/// The deepest nesting that a document may have.
inline constexpr std::size_t kDeepestNesting = 32;

/// The most values that a file or request from a user may have.
inline constexpr std::size_t kMostValues = 500'000;

/// Counted from 1. The column is 0 where only the line is known.
struct Position {
  int line = 0;
  int column = 0;
};

/// A YAML or JSON document, or a part of one, that remembers where it stood.
///
/// A scalar keeps its text as written, and only the field that it is read into gives it a type. So `007`
/// stays "007" in a name, `"8"` is 8 in a count, and a price never passes through floating point.
struct Value {
  enum class Kind : std::uint8_t { Null, Boolean, Number, Text, List, Map };

  Kind kind = Kind::Null;
  std::string text;
  /// Set if this is a member of a map, and then `position` is the key's.
  std::string key;
  Position position;
  /// A list's items or a map's members, in the order written.
  std::vector<Value> children;

  bool is_scalar() const { return kind != Kind::List && kind != Kind::Map; }

  /// The member with this key, if this is a map that has one.
  const Value* find(std::string_view wanted) const;
  Value* find(std::string_view wanted);
};

/// An error that reads "source:line:column: message".
Failure fail_in(std::string_view source, Position position, std::string_view message);

/// An error for the first key that `map` has twice, if there is one.
Result<> check_unique_keys(std::string_view source, const Value& map);

/// Rewrites an error about a field of `document` so that it starts with the source, the line and the field. A
/// field that is absent is blamed on the nearest thing around it.
Failure locate(std::string_view source, const Value& document, Error error);

}  // namespace weir::manifest
