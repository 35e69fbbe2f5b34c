#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::agent {

/// What `nvidia-smi -q` prints, as XML or as indented text, or a part of that. Both are read leniently:
/// fields come and go between drivers, and warnings can come before, between and after them.
struct SmiLog {
  /// In lower case, with underscores: "Product Name" and <product_name> are the same.
  std::string name;
  std::string text;
  std::vector<SmiLog> children;

  static SmiLog read(std::string_view output);

  /// The first child with one of these names, which are joined by |, or else an empty part.
  const SmiLog& operator[](std::string_view names) const;
  /// All parts of this name, however deep, in order.
  std::vector<const SmiLog*> all(std::string_view wanted) const;
  /// The number that its text starts with: nothing for "N/A".
  std::optional<std::int64_t> number() const;
};

}  // namespace weir::agent
