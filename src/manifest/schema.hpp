#pragma once

#include "manifest/codec.hpp"

namespace weir::manifest {

/// What a type looks like on the wire, for `weir explain` and the OpenAPI document.
struct Schema {
  enum class Type : std::uint8_t { Boolean, Integer, Number, String, List, Dictionary, Record, Any };

  Type type = Type::String;
  bool nullable = false;
  /// For a record: whether text may stand for it.
  bool has_shorthand = false;
  /// For a scalar with a syntax of its own, such as "duration", with an example.
  std::string_view format;
  std::string_view example;
  std::vector<std::string_view> choices;
  /// A record's fields, or the one schema of a list's or dictionary's values.
  std::vector<Schema> children;

  /// Set on a field of a record. `fallback` is the default as JSON, or empty if there is none worth stating.
  Field field{};
  std::string fallback;
};

template <class T>
Schema schema_of() {
  using Type = Schema::Type;
  if constexpr (std::same_as<T, Value>) {
    return {.type = Type::Any};
  } else if constexpr (std::same_as<T, bool>) {
    return {.type = Type::Boolean};
  } else if constexpr (std::integral<T>) {
    return {.type = Type::Integer};
  } else if constexpr (std::same_as<T, std::string>) {
    return {.type = Type::String};
  } else if constexpr (NamedEnum<T>) {
    constexpr auto kChoices = names(T{});
    return {.type = Type::String, .choices = {kChoices.begin(), kChoices.end()}};
  } else if constexpr (Textual<T>) {
    if (WrittenAsNumber<T>) return {.type = Type::Number};
    return {.type = Type::String, .format = TextForm<T>::kName, .example = TextForm<T>::kExample};
  } else if constexpr (Optional<T>) {
    Schema schema = schema_of<typename T::value_type>();
    schema.nullable = true;
    return schema;
  } else if constexpr (List<T>) {
    return {.type = Type::List, .children = {schema_of<typename T::value_type>()}};
  } else if constexpr (Dictionary<T>) {
    return {.type = Type::Dictionary, .children = {schema_of<typename T::mapped_type>()}};
  } else {
    Schema record{.type = Type::Record, .has_shorthand = HasShorthand<T>};
    const T defaults{};
    for_each_field<T>([&]<class Member, class Owner>(const Field& field, Member Owner::* member) {
      Schema& child = record.children.emplace_back(schema_of<Member>());
      child.field = field;
      const bool is_input = !PrintsEmptyFields<T> && field.use == Use::Optional;
      if (is_input && child.type != Type::Record && !is_empty(defaults.*member)) {
        child.fallback = to_json(defaults.*member);
      }
    });
    return record;
  }
}

/// As the JSON Schema dialect of OpenAPI 3.1.
void write_json_schema(JsonWriter& out, const Schema& schema);

/// A page of text about the field at `path`, such as "spec.scheduler", and all that lies under it.
Result<std::string> explain(const Schema& schema, std::string_view path);

}  // namespace weir::manifest
