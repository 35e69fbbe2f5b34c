#pragma once

// How a command declares its flags, and gets them.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/describe.hpp"

namespace weir::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kServerNotReached = 3;

/// Why a command stops early.
struct Problem {
  // Implicit, so that WEIR_TRY can pass on any error.
  Problem(Error error) : error(std::move(error)) {}  // NOLINT(google-explicit-constructor)
  Problem(int exit_code, std::string message)
      : exit_code(exit_code), error{.code = ErrorCode::Invalid, .message = std::move(message)} {}

  int exit_code = kFailed;
  Error error;
};

template <class T = void>
using Checked = std::expected<T, Problem>;

/// A command's exit code, or its problem.
using Exit = Checked<int>;

template <class... Args>
std::unexpected<Problem> wrong_usage(fmt::format_string<Args...> message, Args&&... args) {
  return std::unexpected(Problem(kWrongUsage, fmt::format(message, std::forward<Args>(args)...)));
}

enum class Count : std::uint8_t { Optional, Required, Any, AtLeastOne };

/// A flag, or a positional argument if its name has no hyphen in front.
struct Parameter {
  /// "--file", "-f,--file" or "ID". Arguments knows it by the last of these names.
  std::string_view names;
  /// What help calls a flag's value. Empty for a flag that takes none.
  std::string_view value;
  std::string_view help;
  Count count = Count::Optional;
};

class Arguments {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  Arguments(Values values, std::vector<std::string> command)
      : values_(std::move(values)), command_(std::move(command)) {}

  bool has(std::string_view name) const { return !texts(name).empty(); }
  const std::vector<std::string>& texts(std::string_view name) const { return values_.at(std::string(name)); }
  std::string text(std::string_view name) const { return has(name) ? texts(name).front() : ""; }

  /// Nothing if the flag is absent, and wrong usage if `parse` refuses its value.
  template <class T>
  Checked<std::optional<T>> get(std::string_view name,
                                Result<T> (*parse)(std::string_view) = weir::parse<T>) const {
    if (!has(name)) return std::nullopt;
    Result<T> value = parse(text(name));
    if (!value) return wrong_usage("{}: {}", name, value.error().message);
    return *std::move(value);
  }

  /// Lays these under the flags that were given. One that may be repeated gets both.
  void add_defaults(const Values& defaults, std::span<const Parameter> parameters);

  /// What followed `--`.
  const std::vector<std::string>& command() const { return command_; }

 private:
  Values values_;
  std::vector<std::string> command_;
};

Result<int> parse_count(std::string_view text);

struct Command {
  /// One word, or two as in "key create".
  std::string_view name;
  /// One line, for the list of commands.
  std::string_view summary;
  std::string_view details;
  std::vector<Parameter> parameters;
  std::vector<std::string_view> examples;
  /// Whether `-- COMMAND...` must follow the flags.
  bool takes_command = false;
  /// Whether it may.
  bool allows_command = false;
  Exit (*run)(const Arguments&) = nullptr;
};

/// Parses the words after the command's name, runs it, reports any problem, and gives the exit code.
int execute(const Command& command, std::vector<std::string> words);

/// Prints the problem to standard error, and gives its exit code.
int report(const Problem& problem);

}  // namespace weir::cli
