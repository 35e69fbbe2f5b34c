#include "cli/completion.hpp"

#include "cli/commands.hpp"
#include "cli/kinds.hpp"
#include "cli/usage.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

/// Bash breaks words at ":" and "=", which would make three of h100:8, so the script joins them again.
constexpr std::string_view kBash = R"sh(_weir() {
  local rest=${COMP_LINE:0:COMP_POINT} words=() piece kind word
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD}" "$2"; do
    if [[ $rest == [[:space:]]* || ${#words[@]} == 0 ]]; then words+=(""); fi
    words[${#words[@]} - 1]+=$piece
    rest=${rest#*"$piece"}
  done
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    programs) compopt -o default && mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
  esac
  return 0
}
complete -F _weir weir
)sh";

constexpr std::string_view kZsh = R"sh(#compdef weir
_weir() {
  local -a answer choices
  answer=("${(@f)$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  case $answer[1] in
    files) _files ;;
    directories) _files -/ ;;
    programs) _alternative 'commands:program:_command_names -e' 'files:file:_files' ;;
    words)
      choices=(${${answer[2,-1]/%$'\t'}/$'\t'/:})
      _describe weir choices
      ;;
  esac
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _weir "$@"; else compdef _weir weir; fi
)sh";

constexpr std::string_view kFish = R"sh(function __weir_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    switch "$answer[1]"
        case files
            __fish_complete_path "$current"
        case directories
            __fish_complete_directories "$current"
        case programs
            complete -C "$current"
        case words
            string join -- \n $answer[2..]
    end
end
complete -c weir -f -a '(__weir_complete)'
)sh";

/// The help for each word.
using Choices = std::map<std::string, std::string_view>;

std::string offer(const Choices& choices, std::string_view typed) {
  std::string reply = "words\n";
  for (const auto& [word, help] : choices) {
    if (word.starts_with(typed)) reply += fmt::format("{}\t{}\n", word, help.substr(0, help.find(". ")));
  }
  return reply;
}

/// Goes by what help calls the value.
std::string offer_value(const Parameter& parameter, std::string_view typed) {
  const std::string_view value = is_flag(parameter) ? parameter.value : parameter.names;
  if (value == "DIR") return "directories\n";
  if (value.starts_with("FILE") || value == "PATH" || value == "SCRIPT" || value.contains('.'))
    return "files\n";
  if (value == "FORMAT") return offer({{"table", ""}, {"json", ""}, {"yaml", ""}, {"csv", ""}}, typed);
  if (value == "BOOL") return offer({{"true", ""}, {"false", ""}}, typed);
  if (value == "SHELL") return offer({{"bash", ""}, {"zsh", ""}, {"fish", ""}}, typed);
  Choices choices;
  if (value == "KIND") {
    for (const Kind& kind : all_kinds()) choices[kind.collection()] = "";
  }
  return offer(choices, typed);
}

std::string offer_flags(const Command& command, std::string_view typed) {
  Choices choices{{"--help", "Describe this command."}};
  for (const Parameter& parameter : command.parameters) {
    if (is_flag(parameter)) choices[std::string(split(parameter.names, ',').back())] = parameter.help;
  }
  return offer(choices, typed);
}

const Parameter* flag_with_value(const Command& command, std::string_view word) {
  const auto flag = std::ranges::find_if(command.parameters, [&](const Parameter& each) {
    return !each.value.empty() && std::ranges::count(split(each.names, ','), word) > 0;
  });
  return flag == command.parameters.end() ? nullptr : &*flag;
}

/// `before` is what lies between the command's name and `typed`.
std::string offer_argument(const Command& command, std::span<const std::string> before,
                           std::string_view typed) {
  int positionals = 0;
  for (auto word = before.begin(); word != before.end(); ++word) {
    if (*word == "--") return word + 1 == before.end() ? "programs\n" : "files\n";
    if (const Parameter* flag = flag_with_value(command, *word)) {
      if (++word == before.end()) return offer_value(*flag, typed);
    } else if (!word->starts_with('-')) {
      ++positionals;
    }
  }
  if (typed.starts_with('-')) return offer_flags(command, typed);
  for (const Parameter& parameter : command.parameters) {
    if (is_flag(parameter)) continue;
    if (positionals == 0 || is_repeatable(parameter)) return offer_value(parameter, typed);
    --positionals;
  }
  return offer_flags(command, typed);
}

}  // namespace

std::string complete(std::span<const std::string> words) {
  const std::string_view typed = words.empty() ? std::string_view() : words.back();
  std::span<const std::string> before = words.first(words.empty() ? 0 : words.size() - 1);
  if (!before.empty() && before.front() == "help") before = before.subspan(1);

  Choices choices;
  if (words.size() <= 1) choices = {{"help", "Describe a command"}, {"version", "Print the release"}};
  for (const Section& section : sections()) {
    for (const Command& command : section.commands()) {
      const auto parts = split(command.name, ' ');
      const auto [part, word] = std::ranges::mismatch(parts, before);
      // A command may also be the first word of others, which come before it.
      if (part == parts.end() && (choices.empty() || typed.starts_with('-')))
        return offer_argument(command, {word, before.end()}, typed);
      if (part == parts.end()) continue;
      if (word == before.end()) choices.emplace(*part, part + 1 == parts.end() ? command.summary : "");
    }
  }
  return offer(choices, typed);
}

Checked<std::string_view> completion_script(std::string_view shell) {
  if (shell == "bash") return kBash;
  if (shell == "zsh") return kZsh;
  if (shell == "fish") return kFish;
  return wrong_usage("unknown shell {}; write bash, zsh or fish", in_quotes(shell));
}

}  // namespace weir::cli
