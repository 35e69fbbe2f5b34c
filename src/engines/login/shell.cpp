#include "engines/login/shell.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/invocation.hpp"

namespace weir::engines::login {
namespace {

constexpr std::string_view kEnd = "end";

/// An engine passes its submitter's environment on to the job, and the server's has the keys to clouds.
std::map<std::string, std::string> environment_for_login() {
  constexpr auto kNeeded =
      words("PATH", "HOME", "USER", "LOGNAME", "TZ", "LD_LIBRARY_PATH", "SSH_AUTH_SOCK", "KRB5CCNAME",
            "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "PBS_CONF_FILE", "PBS_SERVER", "PBS_DEFAULT");
  auto environment = os::environment();
  std::erase_if(environment,
                [&](const auto& variable) { return std::ranges::count(kNeeded, variable.first) == 0; });
  return environment;
}

}  // namespace

Script::Script() : mark_(auth::random_hex(12)) {}

void Script::add(std::string_view line) {
  body_ += fmt::format("{}\n", line);
}

void Script::ask(const std::string& key, std::string_view command) {
  body_ += fmt::format("printf '\\n{0}:'\n{{ {1}\n}}\nweir_code=$?\nprintf '\\n{0} %s {2}' $weir_code\n",
                       mark_, command, key);
}

void Script::require(const std::string& key, std::string_view command) {
  ask(key, command);
  add("[ $weir_code = 0 ] || exit $weir_code");
}

Result<std::map<std::string, Output>> Script::run(std::vector<std::string> prefix, Duration timeout) const {
  // As one command it is read whole before it runs, so a script that is cut short does nothing.
  const std::string text =
      fmt::format("{{\n{}printf '\\n{} 0 {}\\n{}'\n}} </dev/null\n", body_, mark_, kEnd, mark_);
  prefix.emplace_back("sh");
  const os::Captured captured = WEIR_TRY(
      os::invoke({.command = prefix, .environment = environment_for_login(), .input = text}, timeout));

  std::map<std::string, Output> outputs;
  const std::string separator = '\n' + mark_;
  std::string_view rest = captured.output;

  for (std::size_t at = rest.find(separator); at != std::string_view::npos; at = rest.find(separator)) {
    const std::string_view before = rest.substr(0, at);
    rest.remove_prefix(at + separator.size());
    if (rest.starts_with(':')) {
      rest.remove_prefix(1);
      continue;
    }
    if (rest.empty()) break;
    const std::vector<std::string_view> words = split(rest.substr(1, rest.find('\n') - 1), ' ');
    if (words.size() == 2)
      outputs[std::string(words[1])] = {.exit_code = static_cast<int>(parse_integer(words[0]).value_or(1)),
                                        .text = std::string(before)};
  }
  if (outputs.erase(std::string(kEnd)) > 0) return outputs;
  const std::string_view said = trim(captured.errors);
  if (!said.empty()) return fail(ErrorCode::Unavailable, "{}", said);
  return fail(ErrorCode::Unavailable, "`{}` ended with code {} before its script had, and said nothing",
              join(prefix, " "), captured.exit_code);
}

}  // namespace weir::engines::login
