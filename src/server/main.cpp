#include "cli/programs.hpp"
#include "cli/server_flags.hpp"
#include "server/server.hpp"

namespace weir::server {
namespace {

cli::Exit serve(const cli::Arguments& arguments) {
  Options options{.state_dir = arguments.text("--state-dir"), .tls_names = arguments.texts("--tls-name")};
  options.listen =
      WEIR_TRY(arguments.get("--listen", net::Address::parse)).value_or(cli::default_listen_address());
  options.advertise_url = WEIR_TRY(arguments.get("--advertise-url", net::Url::parse));
  if (options.advertise_url && !options.advertise_url->tls && !options.advertise_url->address.is_loopback()) {
    return cli::wrong_usage("--advertise-url: off loopback the server speaks only TLS, so use https://");
  }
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
