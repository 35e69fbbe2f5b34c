// JSON and YAML, as far as a `Value`.

#include <algorithm>

#include "manifest/file.hpp"
#include "manifest/json.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

using manifest::Value;

/// A number such as 1e3 is text to our YAML reader, and fields read either the same way.
bool means_the_same(const Value& one, const Value& other) {
  const auto kind_of = [](const Value& each) {
    return each.kind == Value::Kind::Number ? Value::Kind::Text : each.kind;
  };
  return kind_of(one) == kind_of(other) && (one.kind == Value::Kind::Null || one.text == other.text) &&
         std::ranges::equal(one.children, other.children, [](const Value& left, const Value& right) {
           return left.key == right.key && means_the_same(left, right);
         });
}

void check_printers(const Value& value) {
  const Result<Value> from_json = manifest::read_json("printed", manifest::pretty_json(value));
  ensure(from_json && means_the_same(*from_json, value), "JSON reads as it is printed");
  const auto from_yaml = manifest::read_yaml("printed", manifest::to_yaml(value));
  ensure(from_yaml && from_yaml->size() == 1 && means_the_same(from_yaml->front(), value),
         "YAML reads as it is printed");
}

bool json(std::string_view input) {
  const Result<Value> value = manifest::read_json("input", input, manifest::kMostValues);
  if (value) check_printers(*value);
  return value.has_value();
}

bool yaml(std::string_view input) {
  const auto documents = manifest::read_yaml("input", input);
  if (documents) std::ranges::for_each(*documents, check_printers);
  return documents.has_value();
}

bool encodings(std::string_view input) {
  if (const Result<std::string> text = manifest::to_utf8("input", input))
    ensure(is_utf8(*text) && manifest::to_utf8("input", *text) == text, "converted text stays as it is");
  return manifest::read_resources("input", input).has_value();
}

}  // namespace

Targets document_targets() {
  return {{"json", json}, {"yaml", yaml}, {"encodings", encodings}};
}

}  // namespace weir::fuzz
