#include "cli/command.hpp"

#include <CLI/CLI.hpp>

#include "cli/terminal.hpp"
#include "cli/usage.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

std::string key_of(const Parameter& parameter) {
  return std::string(split(parameter.names, ',').back());
}

std::string help_page(const Command& command) {
  constexpr std::size_t kHelpColumn = 28;
  std::string page = fmt::format("{}.\n\nUsage: {}\n\n", command.summary, usage_line(command));
  if (!command.details.empty()) page += wrapped(command.details, 0) + '\n';
  for (const Parameter& parameter : command.parameters) {
    const std::string left = fmt::format("  {} {}", join(split(parameter.names, ','), ", "), parameter.value);
    const std::string help = wrapped(parameter.help, kHelpColumn);
    page += left.size() < kHelpColumn ? left + help.substr(left.size()) : fmt::format("{}\n{}", left, help);
  }
  page += command.parameters.empty() ? "Examples:\n" : "\nExamples:\n";
  for (const std::string_view example : command.examples) page += fmt::format("  {}\n", example);
  return page;
}

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  const std::string names(parameter.names);
  if (is_flag(parameter) && parameter.value.empty()) return app.add_flag(names)->disable_flag_override();
  CLI::Option* option = app.add_option(names)->required(is_required(parameter));
  if (!is_repeatable(parameter)) return option;
  return is_flag(parameter) ? option->take_all() : option->expected(1, -1)->allow_extra_args();
}

Failure unexpected_word(const Command& command, const std::string& word) {
  if (!word.starts_with('-') || word == "--") {
    const std::string hint =
        command.takes_command ? "put the command after --" : "write " + usage_line(command);
    return fail(ErrorCode::Invalid, "unexpected {}; {}", in_quotes(word), hint);
  }
  std::vector<std::string_view> flags{"--help"};
  for (const Parameter& parameter : command.parameters) {
    if (is_flag(parameter)) flags.push_back(split(parameter.names, ',').back());
  }
  const std::string_view flag = split(word, '=').front();
  std::string hint = suggestion(flag, flags);
  if (hint.empty() && (command.takes_command || command.allows_command))
    hint = "; the flags of a command or script go after --";
  return fail(ErrorCode::Invalid, "unknown flag {}{}", in_quotes(flag), hint);
}

/// CLI11 would take the next flag for a missing value, so that `--name=$UNSET --gpus=2` asked for no GPU.
Result<> check_flags(const Command& command, std::span<const std::string> words) {
  for (const Parameter& parameter : command.parameters) {
    if (!is_flag(parameter) || parameter.value.empty()) continue;
    const auto names = split(parameter.names, ',');
    int times = 0;
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::string_view name = split(*word, '=').front();
      if (std::ranges::count(names, name) == 0) continue;
      const bool has_value = word->contains('=') ? word->size() > name.size() + 1
                                                 : word + 1 != words.end() && !word[1].starts_with("--");
      if (!has_value)
        return fail(ErrorCode::Invalid, "{0} needs a value, as in {0} {1}", name, parameter.value);
      if (++times > 1 && !is_repeatable(parameter))
        return fail(ErrorCode::Invalid, "{} is given twice", name);
    }
  }
  return {};
}

Result<Arguments::Values> parse_words(const Command& command, std::vector<std::string> words) {
  WEIR_TRY(check_flags(command, words));
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::map<std::string, const CLI::Option*> options;
  for (const Parameter& parameter : command.parameters) options[key_of(parameter)] = declare(app, parameter);

  Result<> parsed;
  try {
    std::ranges::reverse(words);
    app.parse(std::move(words));
  } catch (const CLI::Error& error) {
    parsed = fail(ErrorCode::Invalid, "{}", error.what());
  }
  // A misspelt flag is the likelier cause of a missing one.
  if (const auto extras = app.remaining(); !extras.empty()) return unexpected_word(command, extras.front());
  WEIR_TRY(std::move(parsed));

  Arguments::Values values;
  for (const auto& [key, option] : options) {
    values[key] = option->results();
    if (std::ranges::count(values[key], "") > 0) return fail(ErrorCode::Invalid, "{} is empty", key);
  }
  return values;
}

Exit run(const Command& command, std::vector<std::string> words) {
  const auto separator =
      command.takes_command || command.allows_command ? std::ranges::find(words, "--") : words.end();
  std::vector<std::string> tail(separator == words.end() ? separator : separator + 1, words.end());
  words.erase(separator, words.end());
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    WEIR_TRY(print(help_page(command)));
    return kDone;
  }
  Result<Arguments::Values> values = parse_words(command, std::move(words));
  if (values && command.takes_command && tail.empty())
    values = fail(ErrorCode::Invalid, "give the command to run after --");
  if (!values) return wrong_usage("{}; see `weir {} --help`", values.error().message, command.name);
  return command.run(Arguments(*std::move(values), std::move(tail)));
}

}  // namespace

void Arguments::add_defaults(const Values& defaults, std::span<const Parameter> parameters) {
  for (const Parameter& parameter : parameters) {
    const auto fallback = defaults.find(key_of(parameter));
    if (fallback == defaults.end()) continue;
    std::vector<std::string>& given = values_.at(fallback->first);
    if (given.empty() || is_repeatable(parameter))
      given.insert(given.begin(), fallback->second.begin(), fallback->second.end());
  }
}

Result<int> parse_count(std::string_view text) {
  const auto count = parse_integer(text);
  if (!count || *count < 0 || *count > std::numeric_limits<int>::max())
    return fail(ErrorCode::Invalid, "{} is not a whole number", in_quotes(text));
  return static_cast<int>(*count);
}

int execute(const Command& command, std::vector<std::string> words) {
  const Exit exit = run(command, std::move(words));
  return exit ? *exit : report(exit.error());
}

int report(const Problem& problem) {
  notify(problem.error.message);
  return problem.exit_code;
}

}  // namespace weir::cli
