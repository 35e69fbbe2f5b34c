#pragma once

// The kinds of C++ type that have a wire form, besides text, numbers and `Textual` scalars.

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/describe.hpp"
#include "model/rare.hpp"

namespace weir::manifest {

template <class T>
concept Optional =
    std::same_as<T, std::optional<typename T::value_type>> || std::same_as<T, Rare<typename T::value_type>>;

template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
concept Dictionary = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

template <class T>
concept WrittenAsNumber = requires { TextForm<T>::kIsNumber; };

/// A status says `"exitCode": null` where a spec would leave the key out, so that programs can rely on its
/// keys.
template <class T>
concept PrintsEmptyFields = requires { T::kPrintsEmptyFields; };

/// A record that may be written as the text of one of its fields.
template <class T>
concept HasShorthand = requires { T::kShorthand; };

/// What a record's `describe` says about one field.
struct Field {
  std::string_view name;
  std::string_view doc;
  Use use;
};

/// Calls `visit(field, pointer_to_member)` for each field of `Record`, in order.
template <class Record>
void for_each_field(auto visit) {
  auto field = [&](std::string_view name, auto member, std::string_view doc = {}, Use use = Use::Optional) {
    visit(Field{.name = name, .doc = doc, .use = use}, member);
  };
  Record::describe(field);
}

}  // namespace weir::manifest
