#include "cli/programs.hpp"
#include "cli/server_flags.hpp"
#include "server/server.hpp"

namespace weir::server {
namespace {

cli::Exit serve(const cli::Arguments& arguments) {
  const cli::ServerSettings settings = WEIR_TRY(cli::server_settings(arguments));
  Options options{.state_dir = arguments.text("--state-dir"),
                  .listen = settings.listen,
                  .advertise_url = settings.advertise_url,
                  .tls_names = settings.tls_names,
                  .pcs = settings.pcs};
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
