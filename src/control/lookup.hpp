#pragma once

#include "model/resource.hpp"

namespace weir::control {

/// An error that says that no `kind` has this name, and suggests the nearest of `names`.
Failure no_such(std::string_view kind, std::string_view name, std::span<const std::string_view> names);

/// The declared resource with this name. If a manifest's `field` named it, its absence is that field's fault.
template <class T>
Result<const T*> find_named(const ByName<T>& resources, std::string_view name, std::string_view field = {}) {
  if (const auto found = resources.find(name); found != resources.end()) return &found->second;
  std::vector<std::string_view> names;
  for (const auto& each : resources) names.push_back(each.first);
  const Failure missing = no_such(decltype(T::spec)::kKind, name, names);
  return field.empty() ? missing : fail_at(std::string(field), "{}", missing.error().message);
}

}  // namespace weir::control
