#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/node_status.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

Exit post_to_nodes(const Arguments& arguments, std::string_view action, const std::string& body) {
  Client client = WEIR_TRY(Client::create());
  for (const std::string& name : arguments.texts("NODE")) {
    const auto node = WEIR_TRY(client.fetch_as<NodeResource>(
        {.method = "POST", .path = fmt::format("{}/{}", path_of("nodes", name), action), .body = body}));
    WEIR_TRY(print_line(fmt::format("node {} is {}, with {}", name, node.status.state,
                                    counted(std::ssize(node.status.jobs), "job"))));
  }
  return kDone;
}

Exit drain(const Arguments& arguments) {
  return post_to_nodes(arguments, "drain",
                       manifest::to_json(DrainRequest{.reason = arguments.text("--reason")}));
}

Exit resume(const Arguments& arguments) {
  if (arguments.has("NODE") == arguments.has("--group"))
    return wrong_usage("name either nodes or a --group; see `weir resume --help`");
  if (arguments.has("NODE")) return post_to_nodes(arguments, "resume", "");
  WEIR_TRY(
      WEIR_TRY(Client::create())
          .send({.method = "POST", .path = path_of("nodegroups", arguments.text("--group")) + "/resume"}));
  WEIR_TRY(print_line(fmt::format("group {} may rent again", arguments.text("--group"))));
  return kDone;
}

}  // namespace

Commands node_commands() {
  return {{.name = "drain",
           .summary = "Let nodes finish their jobs, and give them no new ones",
           .parameters = {{"NODE", "", "The nodes' names.", Count::AtLeastOne},
                          {"--reason", "TEXT", "Why, for other operators."}},
           .examples = {"weir drain gpu-07 --reason 'driver upgrade'"},
           .run = drain},
          {.name = "resume",
           .summary = "Give drained nodes jobs again, or let a paused group rent again",
           .parameters = {{"NODE", "", "The nodes' names.", Count::Any},
                          {"--group", "NAME", "A group that was paused because its nodes failed to boot."}},
           .examples = {"weir resume gpu-07", "weir resume --group burst"},
           .run = resume}};
}

}  // namespace weir::cli
