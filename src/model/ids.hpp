#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>

#include "model/describe.hpp"

namespace weir {

/// A positive number that is given out once, in rising order. Ids of different kinds do not mix.
template <class Kind>
struct Id {
  std::int64_t value = 0;

  auto operator<=>(const Id&) const = default;
};

/// One accepted request: a single job, or a whole array.
using SubmissionId = Id<struct SubmissionKind>;
/// One for each node of each attempt, so that it alone names to an agent what it runs.
using AttemptId = Id<struct AttemptKind>;
/// A node's name can be used again once the node is gone. Its id cannot.
using NodeId = Id<struct NodeKind>;
/// One connection of an agent. Not stored: it means something only to the server process that gave it out.
using ConnectionId = Id<struct ConnectionKind>;

/// "42", or "42.7" for an element of an array. Older jobs sort first.
struct JobId {
  SubmissionId submission;
  std::optional<int> index;

  auto operator<=>(const JobId&) const = default;
};

/// The last id that `id` stands for: itself or, if it could be an array's, any element's.
constexpr JobId last_under(JobId id) {
  return {.submission = id.submission, .index = id.index.value_or(std::numeric_limits<int>::max())};
}

Result<std::int64_t> parse_id(std::string_view text);

template <class Kind>
struct TextForm<Id<Kind>> {
  static constexpr std::string_view kName = "id";
  static constexpr std::string_view kExample = "42";
  static Result<Id<Kind>> parse(std::string_view text) { return Id<Kind>{WEIR_TRY(parse_id(text))}; }
  static std::string print(Id<Kind> id) { return std::to_string(id.value); }
};

template <>
struct TextForm<JobId> {
  static constexpr std::string_view kName = "job id";
  static constexpr std::string_view kExample = "42.7";
  static Result<JobId> parse(std::string_view text);
  static std::string print(const JobId& id);
};

}  // namespace weir
