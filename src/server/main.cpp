#include "cli/programs.hpp"
#include "cli/server_flags.hpp"
#include "server/server.hpp"

namespace weir::server {
namespace {

cli::Exit serve(const cli::Arguments& arguments) {
  const cli::ServerNetwork network = WEIR_TRY(cli::server_network(arguments));
  Options options{.state_dir = arguments.text("--state-dir"),
                  .listen = network.listen,
                  .advertise_url = network.advertise_url,
                  .tls_names = network.tls_names};
  options.agent_program = WEIR_TRY(cli::sibling_program("weir"));
  WEIR_TRY(run(options));
  return cli::kDone;
}

}  // namespace
}  // namespace weir::server

int main(int argc, char** argv) {
  weir::cli::Command command = weir::cli::server_command();
  command.run = weir::server::serve;
  return weir::cli::execute(command, {argv + 1, argv + argc});
}
