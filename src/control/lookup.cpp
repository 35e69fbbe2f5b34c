#include "control/lookup.hpp"

#include "model/text.hpp"

namespace weir::control {

Failure no_such(std::string_view kind, std::string_view name, std::span<const std::string_view> names) {
  return fail(ErrorCode::NotFound, "there is no {} {}{}", kind, in_quotes(name), suggestion(name, names));
}

}  // namespace weir::control
