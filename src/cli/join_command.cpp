#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

bool is_on_loopback(std::string_view text) {
  const Result<net::Url> url = net::Url::parse(text);
  return url && url->address.is_loopback();
}

Exit print_join_command(const Arguments& arguments) {
  WEIR_TRY(arguments.get<Timeout>("--expires"));
  Client client = WEIR_TRY(Client::create());
  std::string servers = arguments.text("--server");
  if (servers.empty()) servers = WEIR_TRY(client.fetch_as<Overview>({.path = "/status"})).url;

  ApiRequest request{.method = "POST",
                     .path = path_of("nodegroups", arguments.text("GROUP")) + "/join-command"};
  request.query.add("server", servers);
  if (arguments.has("--expires")) request.query.add("expires", arguments.text("--expires"));
  const net::Response reply = WEIR_TRY(client.send(request));
  if (std::ranges::all_of(split(servers, ','), is_on_loopback))
    notify("only the server's own machine reaches this address; start the server with --listen for others");
  WEIR_TRY(print_line(trim(reply.body)));
  return kDone;
}

}  // namespace

Commands join_commands() {
  return {{.name = "join-command",
           .summary = "Print one line that installs the agent on a host, and joins it to a static group",
           .details =
               "Run the line as root, or as a user with sudo, on any number of Linux hosts with curl or "
               "wget. It holds a join token and the server's CA. Flags that are added at its end go to "
               "the agent. Running a new line on a node upgrades its agent, and disturbs no job.",
           .parameters = {{"GROUP", "", "The node group.", Count::Required},
                          {"--expires", "DURATION", "How long the line works. Default 1h."},
                          {"--server", "URL",
                           "How the host reaches the server; several are joined by commas. Default: the "
                           "server's --advertise-url."}},
           .examples = {"weir join-command default",
                        "weir join-command basement --expires 10m | ssh root@gpu-07 sh"},
           .run = print_join_command}};
}

}  // namespace weir::cli
