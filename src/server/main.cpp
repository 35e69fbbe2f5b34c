#include <malloc.h>
#include <unistd.h>

#include <climits>

#include "cli/programs.hpp"
#include "cli/server_flags.hpp"
#include "cli/store_flags.hpp"
#include "cli/terminal.hpp"
#include "os/fd.hpp"
#include "os/file.hpp"
#include "server/relocation.hpp"
#include "server/server.hpp"

namespace weir::server {
namespace {

Error start_afresh() {
  const Result<std::string> line = os::read_file("/proc/self/cmdline");
  if (!line) return line.error();
  std::string words = *line;
  std::vector<char*> arguments;
  for (std::size_t at = 0; at < words.size(); at = words.find('\0', at) + 1) arguments.push_back(&words[at]);
  arguments.push_back(nullptr);
  // Libraries open sockets that would outlive the exec.
  ::close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC);
  ::execvp(arguments.front(), arguments.data());
  return os::fail_errno("run", arguments.front()).error();
}

/// By default the C library raises its threshold after the first long listing, and then keeps such buffers.
void give_back_large_buffers() {
  constexpr int kLarge = 1 << 20;
  ::mallopt(M_MMAP_THRESHOLD, kLarge);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kLarge);
}

cli::Exit serve(const cli::Arguments& arguments) {
  give_back_large_buffers();
  const cli::ServerSettings settings = WEIR_TRY(cli::server_settings(arguments));
  WEIR_TRY(cli::set_log_format(arguments));
  Options options{.state_dir = arguments.text("--state-dir"),
                  .listen = settings.listen,
                  .advertise_url = settings.advertise_url,
                  .tls_names = settings.tls_names,
                  .pcs = settings.pcs,
                  .retention = {.logs = settings.keep_logs, .history = settings.keep_history},
                  .start_afresh = start_afresh};
  options.database = WEIR_TRY(cli::database_of(arguments));
  options.peer_urls = WEIR_TRY(cli::peer_urls_of(arguments));
  options.agent_program = WEIR_TRY(cli::sibling_program("weir"));
  const Result<> served = run(options);
  if (!served && arguments.text("--log-format") == "json") {
    os::log_line("error", served.error().message);
    return cli::kFailed;
  }
  WEIR_TRY(served);
  return cli::kDone;
}

cli::Checked<Destination> destination_of(const cli::Arguments& arguments) {
  Destination destination{.state_dir = WEIR_TRY(cli::state_dir_of(arguments))};
  destination.database = WEIR_TRY(cli::database_of(arguments));
  return destination;
}

cli::Exit run_restore(const cli::Arguments& arguments) {
  const Destination destination = WEIR_TRY(destination_of(arguments));
  const Time backup_at = WEIR_TRY(restore(arguments.text("FILE"), destination));
  WEIR_TRY(cli::print_line(
      fmt::format("restored the backup of {} to {}; start its server, which is held, and run `weir review`",
                  backup_at, destination.state_dir)));
  return cli::kDone;
}

cli::Exit run_move(const cli::Arguments& arguments) {
  WEIR_TRY(move_store(WEIR_TRY(destination_of(arguments))));
  WEIR_TRY(cli::print_line("moved; start the server with the same --database"));
  return cli::kDone;
}

int dispatch(std::span<char*> words) {
  for (auto [command, run] :
       {std::pair(cli::restore_command(), &run_restore), std::pair(cli::move_store_command(), &run_move)}) {
    command.run = run;
    if (!words.empty() && words.front() == command.name)
      return cli::execute(command, {words.begin() + 1, words.end()});
  }
  cli::Command command = cli::server_command();
  command.run = serve;
  return cli::execute(command, {words.begin(), words.end()});
}

}  // namespace
}  // namespace weir::server

int main(int argc, char** argv) {
  return weir::server::dispatch(std::span(argv, argc).subspan(1));
}
