#include <unistd.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "manifest/file.hpp"
#include "model/secret.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

constexpr Parameter kName{"NAME", "", "As jobs name it, such as HF_TOKEN.", Count::Required};
constexpr Parameter kWorkspace{"--workspace", "NAME",
                               "The workspace's, which all of its editors may use. Default: your own."};

Result<std::string> read_value() {
  if (::isatty(STDIN_FILENO) == 1) return read_secret("Value: ");
  std::string value =
      WEIR_TRY(manifest::to_utf8("stdin", WEIR_TRY(os::read_all(STDIN_FILENO, "stdin", mebibytes(1)))));
  // As `echo` and editors end a line. A key of several lines needs its last.
  if (value.find('\n') + 1 == value.size()) value.erase(value.find_last_not_of("\r\n") + 1);
  return value;
}

Exit set(const Arguments& arguments) {
  Client client = WEIR_TRY(Client::create());
  const SecretSpec spec{.workspace = arguments.text("--workspace"), .value = WEIR_TRY(read_value())};
  const net::Response reply =
      WEIR_TRY(client.send({.method = "PUT",
                            .path = path_of("secrets", arguments.text("NAME")),
                            .body = manifest::to_json(SecretResource{.spec = spec})}));
  WEIR_TRY(print_line(
      fmt::format("secret/{} {}", arguments.text("NAME"), reply.status == 201 ? "created" : "updated")));
  return kDone;
}

Exit remove(const Arguments& arguments) {
  ApiRequest request{.method = "DELETE", .path = path_of("secrets", arguments.text("NAME"))};
  if (arguments.has("--workspace")) request.query.add("workspace", arguments.text("--workspace"));
  WEIR_TRY(WEIR_TRY(Client::create()).send(request));
  WEIR_TRY(print_line(fmt::format("secret/{} deleted", arguments.text("NAME"))));
  return kDone;
}

}  // namespace

Commands secret_commands() {
  return {
      {.name = "secret set",
       .summary = "Store a value, from standard input, for jobs' --secret",
       .details = "It is stored encrypted, and never shown again. Attempts that start from now on get it.",
       .parameters = {kName, kWorkspace},
       .examples = {"weir secret set HF_TOKEN", "weir secret set WANDB_API_KEY --workspace vision < key.txt"},
       .run = set},
      {.name = "secret delete",
       .summary = "Delete a secret that no unfinished job or service names",
       .parameters = {kName, kWorkspace},
       .examples = {"weir secret delete HF_TOKEN"},
       .run = remove}};
}

}  // namespace weir::cli
