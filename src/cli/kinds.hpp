#pragma once

#include "cli/output.hpp"
#include "manifest/schema.hpp"

namespace weir::cli {

/// What the client knows of a kind of resource.
struct Kind {
  std::string_view name;
  std::string (*api_version)();
  /// Of `items`, which are resources of this kind as the server sent them. `format` is Table or Csv.
  Result<Table> (*tabulate)(std::span<const manifest::Value> items, Format format);
  manifest::Schema (*schema)();
  /// What `--all` adds to the query, or empty if the kind has no more to show.
  std::string_view all_parameter;
  std::string_view all_value;

  /// "nodegroups": its path in the API, and what users type.
  std::string collection() const;
};

std::span<const Kind> all_kinds();

/// Takes the singular or the plural, in any case.
Checked<const Kind*> find_kind(std::string_view word);

}  // namespace weir::cli
