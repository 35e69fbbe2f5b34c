#include "manifest/codec.hpp"

#include "model/decimal.hpp"
#include "model/text.hpp"

namespace weir::manifest::detail {
namespace {

using Kind = Value::Kind;

std::string what_is(const Value& value) {
  switch (value.kind) {
    case Kind::Null: return "nothing";
    case Kind::List: return "a list";
    case Kind::Map: return "a map";
    default: return in_quotes(value.text);
  }
}

std::vector<std::string_view> names_of(std::span<const Field> fields) {
  std::vector<std::string_view> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

}  // namespace

Result<> expect_kind(const Value& value, Kind kind, std::span<const Field> fields) {
  if (value.kind == kind) return {};
  // Text in place of a command or an environment may hold a secret, and the line is enough to find it.
  const std::string found = value.is_scalar() && value.kind != Kind::Null ? "text" : what_is(value);
  if (kind == Kind::List) return fail(ErrorCode::Invalid, "expected a list like [a, b], but found {}", found);
  return fail(ErrorCode::Invalid,
              "expected a map like {{{}: ...}}, but found {}; each key needs a colon and a space after it",
              fields.empty() ? "key" : join(names_of(fields), ": ..., "), found);
}

Result<std::string_view> scalar_text(const Value& value) {
  if (value.is_scalar()) return value.text;
  return fail(ErrorCode::Invalid, "expected a single value, but found {}; if this is text, quote it",
              what_is(value));
}

Result<bool> read_boolean(const Value& value) {
  const std::string text = lower(trim(value.text));
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "no" || text == "off") return false;
  return fail(ErrorCode::Invalid, "expected true or false, but found {}", what_is(value));
}

Result<std::int64_t> read_integer(const Value& value, std::int64_t least, std::int64_t most) {
  std::string_view text = trim(value.text);
  // Tools that know only floating point write 8 as 8.0.
  if (text.ends_with(".0")) text.remove_suffix(2);
  const auto number = parse_integer(text);
  if (!number) return fail(ErrorCode::Invalid, "expected a whole number, but found {}", what_is(value));
  if (*number < least || *number > most) return fail(ErrorCode::Invalid, "{} is out of range", *number);
  return *number;
}

Result<> check_keys(const Value& value, std::span<const Field> fields, Reading reading) {
  WEIR_TRY(expect_kind(value, Kind::Map, fields));
  for (const Value& member : value.children) {
    if (reading == Reading::Lenient || std::ranges::count(fields, member.key, &Field::name) > 0) continue;
    const auto names = names_of(fields);
    return fail_at(member.key, "unknown key; the nearest valid key is {} (valid here: {})",
                   in_quotes(nearest(member.key, names).value_or("")), join(names, ", "));
  }
  for (const Field& field : fields) {
    if (field.use != Use::Required) continue;
    const Value* given = value.find(field.name);
    if (given == nullptr || given->kind == Kind::Null)
      return fail_at(std::string(field.name), "this key is required");
  }
  return {};
}

Failure under(std::string_view step, Error error) {
  const bool needs_point = !error.field.empty() && !error.field.starts_with('[');
  error.field = fmt::format("{}{}{}", step, needs_point ? "." : "", error.field);
  return Failure(std::move(error));
}

}  // namespace weir::manifest::detail
