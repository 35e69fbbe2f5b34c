#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/follow.hpp"
#include "cli/forwarding.hpp"
#include "cli/remote_command.hpp"
#include "cli/terminal.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

/// From the end of a job's processes to the server's knowing of it.
constexpr Duration kEndReportTime = 2s;

Checked<Place> place_of(const Arguments& arguments) {
  return Place{.job = arguments.text("ID"),
               .rank = WEIR_TRY(arguments.get("--rank", parse_count)).value_or(0)};
}

std::string describe_limit(const JobResource& job, Time end) {
  const std::string_view kind = job.spec.type == JobType::Lease ? "lease" : "job";
  const auto left = std::chrono::round<std::chrono::seconds>(std::max(end - os::now(), 0ms));
  return fmt::format("{0} {1} ends in {2}, at {3}; `weir extend {1} 1h` gives it longer", kind,
                     job.metadata.name, Duration(left), Time(std::chrono::floor<std::chrono::seconds>(end)));
}

Exit enter(const Arguments& arguments, bool with_terminal) {
  const Place place = WEIR_TRY(place_of(arguments));
  Client client = WEIR_TRY(Client::create());
  net::EventLoop loop;
  auto attachment = WEIR_TRY(Attachment::await(client, loop, place));
  const std::optional<Time> end = attachment->job().status.expires_at;
  if (end && with_terminal && arguments.command().empty()) notify(describe_limit(attachment->job(), *end));

  const protocol::Exit exit = WEIR_TRY(run_remotely(*attachment, loop, arguments.command(), with_terminal));
  attachment.reset();
  if (exit.with_attempt) {
    const Duration deadline = os::uptime() + kEndReportTime;
    client.outlast_restarts(deadline);
    if (const auto job = await_job(client, place.job, deadline)) notify(describe_state(*job));
  }
  return exit.code;
}

Exit exec(const Arguments& arguments) {
  return enter(arguments, arguments.has("--tty"));
}

Exit shell(const Arguments& arguments) {
  return enter(arguments, ::isatty(STDIN_FILENO) != 0);
}

Exit port_forward(const Arguments& arguments) {
  const Place place = WEIR_TRY(place_of(arguments));
  std::vector<PortPair> ports;
  for (const std::string& text : arguments.texts("PORT")) {
    const Result<PortPair> pair = parse_port_pair(text);
    if (!pair) return wrong_usage("{}", pair.error().message);
    ports.push_back(*pair);
  }
  const bool is_stdio = arguments.has("--stdio");
  if (is_stdio && (ports.size() > 1 || arguments.text("PORT").contains(':')))
    return wrong_usage("--stdio takes one port, which is the job's");

  Client client = WEIR_TRY(Client::create());
  WEIR_TRY(is_stdio ? forward_stdio(client, place, ports.front().remote)
                    : forward_ports(client, place, ports));
  return kDone;
}

}  // namespace

Commands session_commands() {
  const Parameter id{"ID", "", "A lease, or any other job of yours.", Count::Required};
  const Parameter rank{"--rank", "N", "Which node of a gang, from 0. Default 0."};
  return {
      {.name = "exec",
       .summary = "Run a command inside a lease or a job, and exit with its code",
       .details = "It gets the job's account, environment, directory, GPUs, limits and container, and your "
                  "standard input and output. INT, TERM, USR1 and USR2 are passed on. If the connection "
                  "drops, the command gets HUP and the job runs on. It waits for a job that has yet to "
                  "start.",
       .parameters = {id, rank, {"-t,--tty", "", "Give the command a terminal."}},
       .examples = {"weir exec 42 -- nvidia-smi", "weir exec 42 --rank 1 -t -- top",
                    "tar -c src | weir exec 42 -- tar -x"},
       .takes_command = true,
       .run = exec},
      {.name = "shell",
       .summary = "Open a shell inside a lease or a job",
       .details = "As `weir exec`, with a terminal and the job's SHELL. Warnings about the job appear in "
                  "it. Leaving the shell does not end the lease: `weir release` does.",
       .parameters = {id, rank},
       .examples = {"weir shell 42", "weir shell $(weir lease --gpus 1 --time 2h)"},
       .run = shell},
      {.name = "port-forward",
       .summary = "Reach a port of a lease or a job from this machine",
       .details = "It listens on this machine's loopback, where every user of the machine can connect, "
                  "until the job has finished. It leads only to what the job's own processes listen on.",
       .parameters = {id,
                      {"PORT", "", "REMOTE, or LOCAL:REMOTE, or :REMOTE for any free local port.",
                       Count::AtLeastOne},
                      rank,
                      {"--stdio", "",
                       "Make one connection, on standard input and output, as ssh's "
                       "ProxyCommand wants."}},
       .examples = {"weir port-forward 42 8888 16006:6006",
                    "ssh -o ProxyCommand='weir port-forward 42 --stdio 2222' lease"},
       .run = port_forward}};
}

}  // namespace weir::cli
