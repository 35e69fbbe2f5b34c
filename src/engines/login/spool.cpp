#include "engines/login/spool.hpp"

#include "engines/login/job_script.hpp"
#include "model/text.hpp"

namespace weir::engines::login {
namespace {

using Words = std::vector<std::string_view>;

/// "1766676000.1234567890".
Time time_of(std::string_view text) {
  const Words parts = split(text, '.');
  const std::string millis = fmt::format("{:0<3}", parts.size() > 1 ? parts[1].substr(0, 3) : "");
  constexpr std::int64_t kLatest = 1LL << 40;
  return Time(std::chrono::seconds(std::min(parse_integer(parts[0]).value_or(0), kLatest))) +
         Duration(parse_integer(millis).value_or(0));
}

void add_file(Traces& traces, const Words& name, const Words& text, std::int64_t size, Time at) {
  const std::string_view kind = name.back();
  const std::optional<std::int64_t> rank = parse_integer(name.size() == 3 ? name[1] : "");
  traces.has_script |= kind == "job";
  traces.is_done |= kind == "done";
  if (kind == "claim") {
    traces.has_claim_file = true;
    if (text.empty()) return;
    traces.claim = {.job_id = std::string(text[0] == kWithdrawn ? "" : text[0]),
                    .nodes = {text.begin() + 1, text.end()},
                    .at = at};
  } else if (kind == "log" && rank) {
    traces.log_sizes[static_cast<int>(*rank)] = size;
  } else if (const auto code = parse_integer(text.empty() ? "" : text[0]); kind == "exit" && rank && code) {
    traces.exits[static_cast<int>(*rank)] = {
        .code = static_cast<int>(*code), .has_started = text.back() != kUnstarted, .at = at};
  }
}

}  // namespace

Script script_in_spool(const Context& context) {
  const std::string& given = context.settings.login()->work_directory;
  const std::string lines = replaced(given, kAccountMark, "\n");
  std::vector<std::string> parts;
  for (const std::string_view part : split(lines, '\n')) parts.push_back(shell_quoted(part));
  Script script;
  script.add("umask 077");
  script.add("export WEIR_SPOOL; WEIR_SPOOL=" +
             (given.empty() ? "~/.weir/jobs" : join(parts, R"sh("$(id -un)")sh")));
  // Whoever else could write to it could run commands as the account.
  script.add(
      R"sh(if ! { [ -d "$WEIR_SPOOL" ] || mkdir -p "$WEIR_SPOOL"; } || ! [ -O "$WEIR_SPOOL" ] || ! cd "$WEIR_SPOOL"
then echo "the workDirectory $WEIR_SPOOL must be $(id -un)'s own" >&2; exit 1; fi)sh");
  return script;
}

std::string spool_command(const Context& context) {
  return fmt::format(R"(for weir_file in {0}-*.claim {0}-*.exit; do
  if [ -f "$weir_file" ] && read -r weir_text <"$weir_file"; then printf 'text %s %s\n' "$weir_file" "$weir_text"; fi
done
find . -maxdepth 1 -name '{0}-*' -printf 'file %f %s %T@\n')",
                     name_prefix(context));
}

std::map<AttemptId, Traces> read_spool(const Context& context, std::string_view output) {
  std::map<std::string_view, Words> texts;
  std::map<AttemptId, Traces> spool;
  for (const std::string_view line : split(output, '\n')) {
    const Words words = split(trim(line), ' ');
    if (words.size() >= 3 && words[0] == "text") texts[words[1]] = {words.begin() + 2, words.end()};
    if (words.size() != 4 || words[0] != "file") continue;
    const Words name = split(words[1], '.');
    const std::optional<AttemptId> attempt = attempt_named(context, name.front());
    if (!attempt) continue;
    Traces& traces = spool[*attempt];
    traces.files.emplace(name.back() == "job" ? traces.files.begin() : traces.files.end(), words[1]);
    add_file(traces, name, texts[words[1]], parse_integer(words[2]).value_or(0), time_of(words[3]));
  }
  return spool;
}

}  // namespace weir::engines::login
