#include "model/ids.hpp"

#include "model/text.hpp"

namespace weir {

Result<std::int64_t> parse_id(std::string_view text) {
  const auto value = parse_integer(text);
  if (!value || *value < 0) return fail(ErrorCode::Invalid, "{} is not an id", in_quotes(text));
  return *value;
}

Result<JobId> TextForm<JobId>::parse(std::string_view text) {
  const std::size_t point = text.find('.');
  const bool is_element = point != std::string_view::npos;
  const auto submission = parse_id(text.substr(0, point));
  const auto index = parse_id(is_element ? text.substr(point + 1) : "0");
  if (!submission || !index || *index > std::numeric_limits<int>::max()) {
    return fail(ErrorCode::Invalid, "{} is not a job id, such as 42, or 42.7 for an element of an array",
                in_quotes(text));
  }
  return JobId{.submission = {*submission},
               .index = is_element ? std::optional(static_cast<int>(*index)) : std::nullopt};
}

std::string TextForm<JobId>::print(const JobId& id) {
  return id.index ? fmt::format("{}.{}", id.submission, *id.index) : to_text(id.submission);
}

}  // namespace weir
