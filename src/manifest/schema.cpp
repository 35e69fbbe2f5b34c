#include "manifest/schema.hpp"

#include "model/text.hpp"

namespace weir::manifest {
namespace {

using Type = Schema::Type;

std::string_view json_type(Type type) {
  switch (type) {
    case Type::Boolean: return "boolean";
    case Type::Integer: return "integer";
    case Type::Number: return "number";
    case Type::String: return "string";
    case Type::List: return "array";
    case Type::Dictionary:
    case Type::Record: return "object";
    case Type::Any: return "anything";
  }
  std::unreachable();
}

void write_words(JsonWriter& out, std::string_view key, std::span<const std::string_view> words,
                 std::string_view last = {}) {
  out.key(key);
  out.begin_list();
  for (const std::string_view word : words) out.text(word);
  if (!last.empty()) out.raw(last);
  out.end_list();
}

void write_properties(JsonWriter& out, const Schema& record) {
  std::vector<std::string_view> required;
  out.key("properties");
  out.begin_map();
  for (const Schema& child : record.children) {
    if (child.field.use == Use::Required) required.push_back(child.field.name);
    out.key(child.field.name);
    write_json_schema(out, child);
  }
  out.end_map();
  if (!required.empty()) write_words(out, "required", required);
}

std::string type_name(const Schema& schema) {
  if (!schema.choices.empty()) return join(schema.choices, " | ");
  if (!schema.format.empty()) return std::string(schema.format);
  if (schema.type == Type::List) return "list of " + type_name(schema.children.front());
  if (schema.type == Type::Dictionary) return "map of " + type_name(schema.children.front());
  return std::string(json_type(schema.type));
}

/// The fields under a record, or under the records that a list or dictionary holds.
std::span<const Schema> fields_under(const Schema& schema) {
  if (schema.type == Type::List || schema.type == Type::Dictionary)
    return fields_under(schema.children.front());
  return schema.children;
}

void append_field(std::string& page, const Schema& schema, std::size_t indent) {
  std::string traits = type_name(schema);
  if (schema.field.use == Use::Required) traits += ", required";
  if (schema.field.use == Use::ReadOnly) traits += ", read-only";
  if (schema.field.use == Use::WriteOnly) traits += ", write-only";
  if (!schema.fallback.empty()) traits += ", default " + schema.fallback;
  page += fmt::format("{:{}}{}  <{}>\n", "", indent, schema.field.name, traits);
  if (!schema.field.doc.empty()) page += wrapped(schema.field.doc, indent + 4);
  for (const Schema& child : fields_under(schema)) append_field(page, child, indent + 2);
}

}  // namespace

void write_json_schema(JsonWriter& out, const Schema& schema) {
  out.begin_map();
  if (schema.has_shorthand) {
    write_words(out, "type", words(json_type(schema.type), "string"));
  } else if (schema.nullable && schema.type != Type::Any) {
    write_words(out, "type", words(json_type(schema.type), "null"));
  } else if (schema.type != Type::Any) {
    out.key("type");
    out.text(json_type(schema.type));
  }
  if (!schema.choices.empty()) write_words(out, "enum", schema.choices, schema.nullable ? "null" : "");
  if (!schema.example.empty()) write_words(out, "examples", words(schema.example));
  if (!schema.field.doc.empty()) {
    out.key("description");
    out.text(schema.field.doc);
  }
  if (!schema.fallback.empty()) {
    out.key("default");
    out.raw(schema.fallback);
  }
  if (schema.field.use == Use::ReadOnly || schema.field.use == Use::WriteOnly) {
    out.key(schema.field.use == Use::ReadOnly ? "readOnly" : "writeOnly");
    out.raw("true");
  }
  if (schema.type == Type::List || schema.type == Type::Dictionary) {
    out.key(schema.type == Type::List ? "items" : "additionalProperties");
    write_json_schema(out, schema.children.front());
  }
  if (schema.type == Type::Record) write_properties(out, schema);
  out.end_map();
}

Result<std::string> explain(const Schema& schema, std::string_view path) {
  std::span<const Schema> shown = schema.children;
  std::span<const Schema> choices = schema.children;
  for (const std::string_view step : path.empty() ? std::vector<std::string_view>() : split(path, '.')) {
    const auto found = std::ranges::find(choices, step, [](const Schema& child) { return child.field.name; });
    if (found == choices.end()) {
      std::vector<std::string_view> names;
      for (const Schema& child : choices) names.push_back(child.field.name);
      return fail(ErrorCode::NotFound, "there is no field {}; {}", in_quotes(step),
                  names.empty() ? "nothing lies under the one before it"
                                : "the fields here are " + join(names, ", "));
    }
    shown = {found, 1};
    choices = fields_under(*found);
  }
  std::string page;
  for (const Schema& field : shown) append_field(page, field, 0);
  return page;
}

}  // namespace weir::manifest
