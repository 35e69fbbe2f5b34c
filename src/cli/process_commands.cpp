#include "cli/agent_flags.hpp"
#include "cli/commands.hpp"
#include "cli/server_flags.hpp"
#include "cli/terminal.hpp"
#include "model/resource.hpp"
#include "model/server_files.hpp"
#include "net/failover_client.hpp"
#include "os/file.hpp"
#include "providers/local/local_provider.hpp"

namespace weir::cli {
namespace {

/// Tells the script around a cloud's agent to end the node, which no other failure may do.
constexpr int kDismissed = 4;

Checked<> read_cloud_flags(const Arguments& arguments, agent::Options& options) {
  const auto cloud = WEIR_TRY(arguments.get<ProviderKind>("--cloud"));
  const auto url = WEIR_TRY(arguments.get("--metadata-url", net::Url::parse));
  if (cloud && !is_cloud(*cloud)) return wrong_usage("--cloud: write aws, gcp or alibaba");
  if (cloud.has_value() != url.has_value()) return wrong_usage("--cloud and --metadata-url go together");
  if (cloud && url) options.metadata = {.cloud = *cloud, .url = *url};
  options.log_group = arguments.text("--log-group");
  options.log_stream = arguments.text("--log-stream");
  if (!options.log_group.empty() && cloud != ProviderKind::Aws)
    return wrong_usage("--log-group needs --cloud aws");
  if (!options.log_stream.empty() && options.log_group.empty())
    return wrong_usage("--log-stream needs --log-group");
  return {};
}

Exit run_agent(const Arguments& arguments) {
  agent::Options options = WEIR_TRY(node_options(arguments));
  WEIR_TRY(arguments.get("--server", net::parse_urls));
  WEIR_TRY(set_log_format(arguments));
  options.state_dir = arguments.text("--state-dir");
  options.server_url = arguments.text("--server");
  options.join_token_file = arguments.text("--join-token-file");
  options.group = arguments.has("--group") ? arguments.text("--group") : kDefaultName;
  options.ca_file = arguments.text("--ca-file");
  options.orphan_after = WEIR_TRY(arguments.get<Timeout>("--orphan-after")).value_or(Timeout{});
  options.expected_gpus = WEIR_TRY(arguments.get("--expect-gpus", parse_count)).value_or(0);
  if (options.simulate_gpus && options.expected_gpus > 0)
    return wrong_usage("give --expect-gpus or --simulate-gpus, not both");
  WEIR_TRY(read_cloud_flags(arguments, options));
  const agent::Dismissal dismissal = WEIR_TRY(agent::run(options));
  if (!dismissal) return kDone;
  return std::unexpected(Problem(options.metadata ? kDismissed : kFailed, dismissal->message));
}

Command agent_command() {
  std::vector<Parameter> parameters{
      {"--state-dir", "DIR", "Where the node's credential and its jobs' records live.", Count::Required},
      {"--server", "URL", "The server to dial, or several joined by commas.", Count::Required},
      {"--join-token-file", "FILE", "Needed until the node has joined."},
      {"--group", "NAME", "The group that the token is for. Default: default."},
      {"--ca-file", "FILE", "Trust these certificates instead of the token's pin, as behind a proxy."},
      {"--orphan-after", "DURATION",
       "End after this long with neither a server nor a running job. Default: never."},
      {"--expect-gpus", "N",
       "Look for GPUs more often until there are this many, as while a driver is installed."},
      {"--cloud", "NAME",
       "aws, gcp or alibaba: watch for spot notices, replace any agent on the same directory, and exit with "
       "4 once the node is of no more use."},
      {"--metadata-url", "URL", "That cloud's metadata service."},
      {"--log-group", "NAME", "On AWS, also send the log to this group of CloudWatch Logs."},
      {"--log-stream", "NAME", "The stream in it. Default: the node's name."},
      kLogFormatFlag};
  std::ranges::copy(node_flags(), std::back_inserter(parameters));
  return {.name = "agent",
          .summary = "Run this machine's agent in the foreground",
          .details =
              "The agent dials the server, so the node needs no open port. Run it as root to run the jobs of "
              "more than one account. "
              "Jobs outlive it, and the next agent on the same directory takes them up.",
          .parameters = std::move(parameters),
          .examples = {"weir agent --state-dir /var/lib/weir-agent --server https://weir.example.org:7420 "
                       "--join-token-file join.token --group default"},
          .run = run_agent};
}

Exit halt(const Arguments& arguments) {
  const std::string directory = arguments.text("--state-dir");
  if (os::exists(ServerFiles{directory}.database())) {
    return fail(ErrorCode::Invalid, "{} is a server's state directory, and not an agent's", directory);
  }
  if (!os::exists(directory + "/lock"))
    return fail(ErrorCode::NotFound, "no agent has ever run in {}", directory);
  WEIR_TRY(agent::halt(directory));
  WEIR_TRY(print_line(fmt::format("nothing of the agent in {} runs any more", directory)));
  return kDone;
}

Command halt_command() {
  return {.name = providers::kHaltCommand,
          .summary = "Kill an agent and all of its jobs, as a power cut would",
          .parameters = {{"--state-dir", "DIR", "The agent's.", Count::Required}},
          .examples = {"weir halt --state-dir /var/lib/weir-agent"},
          .run = halt};
}

}  // namespace

Commands process_commands() {
  return {server_command(), agent_command(), halt_command()};
}

}  // namespace weir::cli
