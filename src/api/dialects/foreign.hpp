#pragma once

// Other systems' manifests, which `weir apply` takes beside its own.

#include "api/call.hpp"

namespace weir::api {

/// A manifest, and what errors call its file.
struct Written {
  std::string source;
  manifest::Value document;
};

bool is_foreign(const manifest::Value& document);

struct Translated {
  control::Declaration declaration;
  const Written* origin;
};

/// What the manifests come to, if the caller may apply them. They may refer to each other in any order.
Result<std::vector<Translated>> translate_all(const Caller& caller, const control::State& state,
                                              std::span<const Written> manifests);

}  // namespace weir::api
