#include "model/describe.hpp"

#include "model/text.hpp"

namespace weir {

Result<std::size_t> choose(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return found - choices.begin();
  return fail(ErrorCode::Invalid, "{} is not one of: {}", in_quotes(text), join(choices, ", "));
}

}  // namespace weir
