#include <unistd.h>

#include "agent/agent.hpp"
#include "agent/occupy.hpp"
#include "agent/porter.hpp"
#include "batch/batch.hpp"
#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "cli/kinds.hpp"
#include "cli/programs.hpp"
#include "cli/terminal.hpp"
#include "model/messages.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "os/fd.hpp"

namespace weir::cli {
namespace {

/// The list of those commands whose names start with `prefix`.
std::string command_list(std::string_view prefix) {
  std::string page;
  for (const Section& section : sections()) {
    std::string lines;
    for (const Command& command : section.commands()) {
      if (command.name.starts_with(prefix))
        lines += fmt::format("  {:<20}{}\n", command.name, command.summary);
    }
    if (!lines.empty()) page += fmt::format("{}:\n{}\n", section.title, lines);
  }
  return page;
}

std::string main_help() {
  return "Weir: one queue over the GPUs you own and the GPUs you can rent.\n\nUsage: weir COMMAND "
         "[ARGUMENTS]\n\n" +
         command_list("") +
         "Examples:\n"
         "  weir up --simulate-gpus h100:8\n"
         "  weir run --gpus 2 -- python train.py\n"
         "  weir submit --help\n\n"
         "Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 server not reached.\n";
}

int print_and_exit(std::string_view text) {
  const Result<> printed = print(text);
  return printed ? kDone : report(printed.error());
}

/// Becomes `weir-server`, so that the server has the process id that its starter knows.
int exec_server(std::span<char*> arguments) {
  Result<std::string> program = sibling_program("weir-server");
  if (!program) return report(program.error());
  arguments.front() = program->data();
  ::execv(program->c_str(), arguments.data());
  return report(os::fail_errno("run", *program).error());
}

std::string hint_for(std::string_view unknown, std::span<const std::string_view> commands) {
  if (find_kind(unknown)) return fmt::format(" (did you mean `weir get {}`?)", unknown);
  if (unknown == "describe") return " (`weir get KIND NAME -o yaml` shows all of a resource)";
  return suggestion(unknown, commands);
}

int dispatch(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty()) return print_and_exit(main_help()) == kDone ? kWrongUsage : kFailed;
  if (words.front() == "--help" || words.front() == "-h") return print_and_exit(main_help());
  if (words.front() == "--version" || words.front() == "version")
    return print_and_exit(fmt::format("weir {}\n", version()));
  if (words.front() == kCompleteCommand) return print_and_exit(complete(std::span(words).subspan(1)));

  std::vector<std::string_view> names;
  for (const Section& section : sections()) {
    for (const Command& command : section.commands()) {
      const auto parts = split(command.name, ' ');
      const auto [unmatched, rest] = std::ranges::mismatch(parts, words);
      if (unmatched == parts.end()) return execute(command, {rest, words.end()});
      names.push_back(command.name);
    }
  }
  if (const std::string family = command_list(words.front() + ' '); !family.empty()) {
    const bool asked = words.back() == "--help" || words.back() == "-h";
    return print_and_exit(family) == kDone && asked ? kDone : kWrongUsage;
  }
  return report(wrong_usage("unknown command {}{}; `weir --help` lists them", in_quotes(words.front()),
                            hint_for(words.front(), names))
                    .error());
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  const std::span arguments = std::span(argv, argc).subspan(1);
  const std::string_view first = arguments.empty() ? "" : arguments.front();
  if (const auto stand_in = weir::batch::find_stand_in(argv[0]))
    return stand_in({arguments.begin(), arguments.end()});
  if (first == weir::message::kBatchCommand)
    return weir::batch::run({arguments.begin() + 1, arguments.end()});
  if (first == weir::agent::kSuperviseCommand) return weir::agent::supervise(arguments.subspan(1));
  if (first == weir::message::kOccupyCommand) return weir::agent::occupy(arguments.subspan(1));
  if (first == weir::agent::kPorterCommand) return weir::agent::carry_files(arguments.subspan(1));
  if (first == "server") return weir::cli::exec_server(arguments);
  if (first == "restore" || first == "move-store") return weir::cli::exec_server(std::span(argv, argc));
  return weir::cli::dispatch({arguments.begin(), arguments.end()});
}
