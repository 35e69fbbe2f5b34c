#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "cli/manual.hpp"
#include "cli/terminal.hpp"

namespace weir::cli {
namespace {

Exit print_completion(const Arguments& arguments) {
  const std::string_view script = WEIR_TRY(completion_script(arguments.text("SHELL")));
  WEIR_TRY(print(script));
  return kDone;
}

Exit print_manual(const Arguments& /*arguments*/) {
  WEIR_TRY(print(manual()));
  return kDone;
}

}  // namespace

Commands reference_commands() {
  return {{.name = "completion",
           .summary = "Print the script with which a shell completes commands, flags and kinds",
           .details = "The package and cmake --install put these where the shells find them.",
           .parameters = {{"SHELL", "", "bash, zsh or fish.", Count::Required}},
           .examples = {"source <(weir completion bash)", "weir completion fish | source"},
           .run = print_completion},
          {.name = "manual",
           .summary = "Print the man page, in roff",
           .examples = {"weir manual | man -l -"},
           .run = print_manual}};
}

}  // namespace weir::cli
