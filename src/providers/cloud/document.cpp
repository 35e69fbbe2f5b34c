#include "providers/cloud/document.hpp"

#include <pugixml.hpp>

#include "manifest/json.hpp"
#include "model/text.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers {
namespace {

using manifest::Value;

Value value_of(const pugi::xml_node& element, std::size_t depth) {
  Value value{.kind = Value::Kind::Map, .text = element.child_value(), .key = element.name()};
  if (depth == manifest::kDeepestNesting) return value;
  for (const pugi::xml_node& child : element.children()) {
    if (child.type() == pugi::node_element) value.children.push_back(value_of(child, depth + 1));
  }
  return value;
}

}  // namespace

Document Document::from_json(std::string_view text) {
  Result<Value> value = manifest::read_json("reply", text);
  return value ? Document(std::make_shared<const Value>(*std::move(value))) : Document();
}

Document Document::from_xml(std::string_view text) {
  pugi::xml_document xml;
  if (!xml.load_buffer(text.data(), text.size())) return {};
  return Document(std::make_shared<const Value>(value_of(xml.document_element(), 0)));
}

Document Document::part(const Value* child) const {
  return Document(std::shared_ptr<const Value>(value_, child));
}

Document Document::operator[](std::string_view key) const {
  return value_ ? part(value_->find(key)) : Document();
}

std::vector<Document> Document::children() const {
  std::vector<Document> children;
  if (!value_) return children;
  for (const Value& child : value_->children) children.push_back(part(&child));
  return children;
}

Document Document::first() const {
  return value_ && !value_->children.empty() ? part(&value_->children.front()) : Document();
}

std::optional<std::int64_t> Document::integer() const {
  return parse_integer(text());
}

std::optional<Time> Document::time() const {
  return parse_timestamp(text());
}

std::optional<Money> Document::price() const {
  constexpr std::int64_t kMillionths = 1'000'000;
  const auto amount = parse_decimal(text(), kMillionths);
  return amount && amount->value > 0 ? std::optional(Money(amount->value)) : std::nullopt;
}

}  // namespace weir::providers
