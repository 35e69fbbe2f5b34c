#include "control/lookup.hpp"

#include "model/plural.hpp"
#include "model/text.hpp"

namespace weir::control {

Failure no_such(std::string_view kind, std::string_view name, std::span<const std::string_view> names) {
  std::string hint = suggestion(name, names);
  if (hint.empty()) hint = fmt::format("; `weir get {}` lists them", plural(lower(kind)));
  return fail(ErrorCode::NotFound, "there is no {} {}{}", kind, in_quotes(name), hint);
}

}  // namespace weir::control
