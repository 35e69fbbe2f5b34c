#include "control/lookup.hpp"

#include "model/text.hpp"

namespace weir::control {

Failure no_such(std::string_view kind, std::string_view name, std::span<const std::string_view> names) {
  const auto near = nearest(name, names);
  return fail(ErrorCode::NotFound, "there is no {} {}{}", kind, in_quotes(name),
              near ? fmt::format("; the nearest name is {}", in_quotes(*near)) : "");
}

}  // namespace weir::control
