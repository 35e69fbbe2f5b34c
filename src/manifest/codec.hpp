#pragma once

// Reads and writes any type that `model/describe.hpp` covers. A `Value` is kept as it was written.

#include <limits>
#include <span>

#include "manifest/json.hpp"
#include "manifest/traits.hpp"

namespace weir::manifest {

enum class Reading : std::uint8_t {
  /// For what people wrote: an unknown key is an error, and read-only fields are skipped.
  Strict,
  /// For what Weir wrote, perhaps a later Weir: unknown keys are skipped.
  Lenient,
};

template <class T>
bool is_empty(const T& value) {
  if constexpr (Optional<T>) {
    return !value.has_value();
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return false;
  }
}

template <class T>
void write(JsonWriter& out, const T& value) {
  if constexpr (std::same_as<T, bool>) {
    out.raw(value ? "true" : "false");
  } else if constexpr (std::integral<T>) {
    out.raw(std::to_string(value));
  } else if constexpr (std::same_as<T, std::string>) {
    out.text(value);
  } else if constexpr (WrittenAsNumber<T>) {
    out.raw(to_text(value));
  } else if constexpr (Textual<T>) {
    out.text(to_text(value));
  } else if constexpr (Optional<T>) {
    value ? write(out, *value) : out.raw("null");
  } else if constexpr (List<T>) {
    out.begin_list();
    for (const auto& item : value) write(out, item);
    out.end_list();
  } else if constexpr (Dictionary<T>) {
    out.begin_map();
    for (const auto& [key, member] : value) {
      out.key(key);
      write(out, member);
    }
    out.end_map();
  } else {
    out.begin_map();
    for_each_field<T>([&](const Field& field, auto member) {
      if (!PrintsEmptyFields<T> && field.use != Use::Required && is_empty(value.*member)) return;
      out.key(field.name);
      write(out, value.*member);
    });
    out.end_map();
  }
}

namespace detail {

Result<> expect_kind(const Value& value, Value::Kind kind, std::span<const Field> fields = {});
Result<std::string_view> scalar_text(const Value& value);
Result<bool> read_boolean(const Value& value);
Result<std::int64_t> read_integer(const Value& value, std::int64_t least, std::int64_t most);
/// Checks a record's keys: that the required ones are there and, when strict, that all are known.
Result<> check_keys(const Value& value, std::span<const Field> fields, Reading reading);
/// The same error, for a field that lies under `step`.
Failure under(std::string_view step, Error error);

template <class Record>
std::span<const Field> fields_of() {
  static const std::vector<Field> kFields = [] {
    std::vector<Field> fields;
    for_each_field<Record>([&](const Field& field, auto /*member*/) { fields.push_back(field); });
    return fields;
  }();
  return kFields;
}

}  // namespace detail

/// Reads `value` into `into`, whose present content serves as the defaults. An error names the field at
/// fault.
template <class T>
Result<> read(const Value& value, T& into, Reading reading);

namespace detail {

template <class Collection>
Result<> read_collection(const Value& value, Collection& into, Reading reading) {
  WEIR_TRY(expect_kind(value, List<Collection> ? Value::Kind::List : Value::Kind::Map));
  into.clear();
  for (const Value& child : value.children) {
    if constexpr (List<Collection>) {
      Result<> item = read(child, into.emplace_back(), reading);
      if (!item) return under(fmt::format("[{}]", into.size() - 1), std::move(item).error());
    } else {
      Result<> member = read(child, into[child.key], reading);
      if (!member) return under(child.key, std::move(member).error());
    }
  }
  return {};
}

template <class Record>
Result<> read_record(const Value& value, Record& into, Reading reading) {
  Result<> result = check_keys(value, fields_of<Record>(), reading);
  for_each_field<Record>([&](const Field& field, auto member) {
    const Value* given = value.find(field.name);
    if (!result || given == nullptr || given->kind == Value::Kind::Null) return;
    if (field.use == Use::ReadOnly && reading == Reading::Strict) return;
    result = read(*given, into.*member, reading);
    if (!result) result = under(field.name, std::move(result).error());
  });
  return result;
}

}  // namespace detail

template <class T>
Result<> read(const Value& value, T& into, Reading reading) {
  if constexpr (std::same_as<T, Value>) {
    into = value;
  } else if constexpr (std::same_as<T, bool>) {
    into = WEIR_TRY(detail::read_boolean(value));
  } else if constexpr (std::signed_integral<T>) {
    using Limits = std::numeric_limits<T>;
    into = static_cast<T>(WEIR_TRY(detail::read_integer(value, Limits::min(), Limits::max())));
  } else if constexpr (std::same_as<T, std::string>) {
    into = WEIR_TRY(detail::scalar_text(value));
  } else if constexpr (Textual<T>) {
    const std::string_view text = WEIR_TRY(detail::scalar_text(value));
    into = WEIR_TRY(parse<T>(text));
  } else if constexpr (Optional<T>) {
    return read(value, into.emplace(), reading);
  } else if constexpr (List<T> || Dictionary<T>) {
    return detail::read_collection(value, into, reading);
  } else {
    if constexpr (HasShorthand<T>) {
      if (value.is_scalar() && value.kind != Value::Kind::Null)
        return read(value, into.*T::kShorthand, reading);
    }
    return detail::read_record(value, into, reading);
  }
  return {};
}

/// A whole document as a `T`. Errors name `source`, the line and the field.
template <class T>
Result<T> decode(std::string_view source, const Value& document, Reading reading) {
  T decoded{};
  Result<> result = read(document, decoded, reading);
  if (!result) return locate(source, document, std::move(result).error());
  return decoded;
}

template <class T>
std::string to_json(const T& value) {
  JsonWriter out;
  write(out, value);
  return out.take();
}

/// Reads JSON that Weir wrote.
template <class T>
Result<T> from_json(std::string_view text, std::string_view source = "JSON") {
  const Value document = WEIR_TRY(read_json(source, text));
  return decode<T>(source, document, Reading::Lenient);
}

}  // namespace weir::manifest
