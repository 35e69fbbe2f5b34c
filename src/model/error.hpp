#pragma once

#include <cstdint>
#include <expected>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace weir {

/// What the caller can do about an error. It decides the HTTP status and the exit code.
enum class ErrorCode : std::uint8_t {
  Invalid,          ///< The request is wrong, and stays wrong.
  Unauthenticated,  ///< No valid credential.
  Forbidden,        ///< A valid credential without the right.
  NotFound,
  Conflict,     ///< The request is at odds with the present state.
  TooLarge,     ///< Past a stated limit.
  Unavailable,  ///< Worth trying again later.
  Internal,     ///< The operating system or a library failed.
};

struct [[nodiscard]] Error {
  ErrorCode code;
  /// Names the cause and, where there is one, the way out. Lower case, with no final full stop.
  std::string message;
  /// The manifest field at fault, such as "spec.instanceTypes[1].cpus", so that its line can be named.
  std::string field;

  bool operator==(const Error&) const = default;
};

template <class T = void>
using Result = std::expected<T, Error>;

using Failure = std::unexpected<Error>;

template <class... Args>
Failure fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  return Failure(Error{.code = code, .message = fmt::format(message, std::forward<Args>(args)...)});
}

/// A failure that blames one field of a manifest.
template <class... Args>
Failure fail_at(std::string field, fmt::format_string<Args...> message, Args&&... args) {
  return Failure(Error{.code = ErrorCode::Invalid,
                       .message = fmt::format(message, std::forward<Args>(args)...),
                       .field = std::move(field)});
}

/// The same error, with its message reading "context: message".
Failure within(std::string_view context, Error error);

[[noreturn]] void broken_invariant(std::string_view what, std::source_location where);

/// Ends the program when its own logic is wrong. On in every build: a restart recovers from the store,
/// whereas going on could corrupt it.
inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) broken_invariant(what, where);
}

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

}  // namespace weir

/// Evaluates to the value of a Result, or returns its error from the enclosing function.
#define WEIR_TRY(...) WEIR_TRY_NAMED(WEIR_TRY_NAME(__COUNTER__), __VA_ARGS__)
#define WEIR_TRY_NAME(counter) WEIR_TRY_PASTE(tried_, counter)
#define WEIR_TRY_PASTE(prefix, counter) prefix##counter
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define WEIR_TRY_NAMED(name, ...)                               \
  ({                                                            \
    auto name = (__VA_ARGS__);                                  \
    if (!name) return std::unexpected(std::move(name).error()); \
    *std::move(name);                                           \
  })
// NOLINTEND(bugprone-macro-parentheses)
