#include "engines/login/job_script.hpp"

#include "model/text.hpp"

namespace weir::engines::login {
namespace {

/// It is one command, so that a file which is cut short does nothing. Its first run is the job's, and each
/// further one, which is given a rank, is a node's.
constexpr std::string_view kScript = R"sh({{
weir_files=${{weir_script:-$0}}
weir_files=${{weir_files%.job}} weir_ranks={ranks}
# The warning is for the command. This shell must live to write down how that ends.
weir_warned=
weir_brace() {{
  trap weir_warned=yes TERM INT HUP QUIT USR1 USR2
}}
weir_brace

weir_address() {{
  {print_address}
}}
weir_command() {{
{command}}}
weir_rank() {{
  weir_brace
  weir_rank=$1
  ([ -z "$weir_warned" ] || exit 143; weir_command)
  weir_code=$?
  [ -s "$weir_files.$1.exit" ] || echo "$weir_code" >"$weir_files.$1.exit"
}}
weir_unstarted() {{
  echo "$1 {unstarted}" >"$weir_files.$weir_rank.exit"
  exit "$1"
}}
# Output goes through a pipe, since a command that opens /dev/stderr would cut a file short.
weir_copy() {{
  trap '' TERM INT HUP QUIT USR1 USR2
  exec tee -a -- "$weir_files.$1.log"
}}
weir_exit() {{
  read -r weir_code _ <"$weir_files.$1.exit" || weir_code=1
  exit "$weir_code"
}}

umask 077
if [ $# = 1 ]; then
  weir_rank "$1" 2>&1 | weir_copy "$1" >/dev/null
  weir_exit "$1"
fi
set -C
{{ echo "{job_id}" {nodes}; }} 2>/dev/null >"$weir_files.claim" || exit 0
set +C
[ -e "$weir_files.job" ] || exit 0
{lead}
exit
}}
)sh";

constexpr std::string_view kLeadAlone = R"(weir_rank 0 2>&1 | weir_copy 0
weir_exit 0)";
/// The engine has opened the files that a batch script names, and the log gets a copy.
constexpr std::string_view kLeadWithErrorsApart = R"(exec 4>&1
{ weir_rank 0 2>&3 3>&- 4>&- | weir_copy 0 >&4 3>&-; } 3>&1 | weir_copy 0 >&2
weir_exit 0)";

bool is_shell_variable(const std::string& name) {
  // One shell or another refuses to set these, or would be changed by them.
  constexpr auto kSpecial = words("UID", "EUID", "PPID", "OPTIND", "SHELLOPTS", "BASHOPTS", "BASH_VERSINFO",
                                  "IFS", "RANDOM", "LINENO", "SECONDS", "GROUPS");
  const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
  const auto is_allowed = [&](char each) {
    return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') || is_digit(each) || each == '_';
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_allowed) &&
         !name.starts_with("weir_") && std::ranges::count(kSpecial, name) == 0;
}

Environment variables_of(const engine::Order& order, const Surroundings& surroundings) {
  // What describes the submitter's machine or account would be wrong on the node.
  constexpr auto kOfTheNode =
      words("HOME", "USER", "LOGNAME", "HOSTNAME", "PWD", "TMPDIR", "CUDA_VISIBLE_DEVICES",
            "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "MASTER_ADDR", "MASTER_PORT");
  Environment variables = order.inherited;
  std::erase_if(variables, [&](const auto& each) {
    return each.first.starts_with(surroundings.variable_prefix) ||
           std::ranges::count(kOfTheNode, each.first) > 0;
  });
  if (order.master_port) variables["MASTER_PORT"] = std::to_string(*order.master_port);
  if (order.batch) {
    variables["SLURM_JOB_NAME"] = order.display_name;
    if (!order.directory.empty()) variables["SLURM_SUBMIT_DIR"] = order.directory;
  }
  for (const Environment* upper : {&order.environment, &order.secrets}) {
    for (const auto& [name, value] : *upper) variables[name] = value;
  }
  // It is the engine that gives out the GPUs.
  variables.erase("CUDA_VISIBLE_DEVICES");
  return variables;
}

std::string command_of(const engine::Order& order, const Surroundings& surroundings) {
  std::string text = fmt::format("  unset WEIR_SPOOL {}\n  export WEIR_NODE=\"{}\"\n",
                                 surroundings.array_variables, surroundings.node);
  if (order.master_port) {
    text +=
        "  read -r _ weir_first _ <\"$weir_files.claim\"\n"
        "  MASTER_ADDR=$(weir_address \"$weir_first\")\n"
        "  export MASTER_ADDR NODE_RANK=$weir_rank NNODES=$weir_ranks\n";
  }
  text += fmt::format("  cd -- {} || weir_unstarted 126\n",
                      order.directory.empty() ? "~" : shell_quoted(order.directory));
  std::vector<std::string> through_env;
  for (const auto& [name, value] : variables_of(order, surroundings)) {
    if (is_shell_variable(name)) {
      text += fmt::format("  export {}={}\n", name, shell_quoted(value));
    } else {
      through_env.push_back(fmt::format("{}={}", name, value));
    }
  }
  std::string program = R"("$weir_files.script")";
  std::span<const std::string> arguments = order.command;
  if (!order.batch) {
    program = shell_quoted(arguments.front());
    arguments = arguments.subspan(1);
    const auto require = [&](std::string_view test, std::string_view otherwise, int code) {
      text += fmt::format(
          "  {0} {1} >/dev/null || {{ printf 'weir: %s: {2}\\n' {1} >&2; weir_unstarted {3}; }}\n", test,
          program, otherwise, code);
    };
    const bool is_path = order.command.front().contains('/');
    require(is_path ? "test -e" : "command -v --", "command not found", 127);
    if (is_path) require("test -x", "permission denied", 126);
  }
  // Without nice, env would take a program with = in its path for one more variable, and print them all.
  const std::string env = through_env.empty() ? ""
                                              : fmt::format("/usr/bin/env -- {} /usr/bin/nice -n 0 -- ",
                                                            command_line(through_env));
  return text +
         fmt::format("  umask {}\n  exec {}{} {}\n", order.umask, env, program, command_line(arguments));
}

std::string lead_of(const engine::Entry& entry, const Surroundings& surroundings) {
  const Rare<BatchScript>& batch = entry.order.value().batch;
  if (!batch && entry.ranks > 1)
    return fmt::format("{{ {}\n}} >>\"$weir_files.0.log\" 2>&1", surroundings.run_ranks);
  return std::string(batch && !batch->error.empty() ? kLeadWithErrorsApart : kLeadAlone);
}

}  // namespace

std::string job_script(const engine::Entry& entry, const Surroundings& surroundings) {
  const bool is_gang = entry.ranks > 1;
  return fmt::format(kScript, fmt::arg("ranks", entry.ranks),
                     fmt::arg("print_address", surroundings.print_address),
                     fmt::arg("command", command_of(entry.order.value(), surroundings)),
                     fmt::arg("unstarted", kUnstarted), fmt::arg("job_id", surroundings.job_id),
                     fmt::arg("nodes", is_gang ? fmt::format("$({})", surroundings.list_nodes)
                                               : fmt::format("\"{}\"", surroundings.node)),
                     fmt::arg("lead", lead_of(entry, surroundings)));
}

}  // namespace weir::engines::login
