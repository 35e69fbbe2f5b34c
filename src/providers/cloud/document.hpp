#pragma once

#include <memory>

#include "manifest/value.hpp"
#include "model/units.hpp"

namespace weir::providers {

/// A vendor's reply in JSON or XML, or a part of one. A part that is absent reads as empty, so paths can be
/// followed without checks on the way. Copies are cheap.
class Document {
 public:
  Document() = default;

  /// Absent if the text is malformed.
  static Document from_json(std::string_view text);
  /// The root element. Each child's key is its element's name.
  static Document from_xml(std::string_view text);

  explicit operator bool() const { return value_ != nullptr; }

  Document operator[](std::string_view key) const;
  std::vector<Document> children() const;
  Document first() const;

  std::string key() const { return value_ ? value_->key : ""; }
  std::string text() const { return value_ ? value_->text : ""; }
  std::optional<std::int64_t> integer() const;
  std::optional<Time> time() const;
  /// Never zero.
  std::optional<Money> price() const;

 private:
  explicit Document(std::shared_ptr<const manifest::Value> value) : value_(std::move(value)) {}
  Document part(const manifest::Value* child) const;

  std::shared_ptr<const manifest::Value> value_;
};

}  // namespace weir::providers
