#include "cli/agent_flags.hpp"
#include "cli/commands.hpp"
#include "cli/local_cluster.hpp"
#include "cli/server_flags.hpp"
#include "cli/store_flags.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

std::vector<std::string> pass_on(const Arguments& arguments, const std::vector<Parameter>& flags) {
  std::vector<std::string> words;
  for (const Parameter& flag : flags) {
    for (const std::string& value : arguments.texts(flag.names))
      words.push_back(fmt::format("{}={}", flag.names, value));
  }
  return words;
}

Exit up(const Arguments& arguments) {
  WEIR_TRY(server_settings(arguments));
  WEIR_TRY(node_options(arguments));
  const std::string state_dir = WEIR_TRY(state_dir_of(arguments));
  const LocalCluster cluster(state_dir);
  WEIR_TRY(cluster.start(
      {.server = pass_on(arguments, server_setting_flags()), .agent = pass_on(arguments, node_flags())}));

  Login login = WEIR_TRY(cluster.login());
  login.is_from_up = true;
  if (const auto url = WEIR_TRY(set_login_aside()))
    notify(fmt::format("your login to {} is set aside until `weir down`", *url));
  WEIR_TRY(store_login(login));
  if (os::environment_variable("WEIR_URL").value_or(login.url) != login.url)
    notify("WEIR_URL is set, so commands still go to another server");
  WEIR_TRY(print_line(fmt::format("Weir is up at {}, with its state in {}", login.url, state_dir)));
  return kDone;
}

Checked<> check_nothing_runs(const LocalCluster& cluster) {
  if (!WEIR_TRY(cluster.server_runs())) {
    return fail(ErrorCode::Conflict,
                "the server is not running, so nobody can tell whether jobs are; use `weir up` to see, or "
                "--force to kill them");
  }
  const Overview overview = WEIR_TRY(cluster.overview());
  if (overview.jobs_running == 0) return {};
  return fail(ErrorCode::Conflict,
              "{} still running; wait, cancel, or use --force to kill those on this machine",
              counted(overview.jobs_running, "job"));
}

Exit down(const Arguments& arguments) {
  const std::string state_dir = WEIR_TRY(state_dir_of(arguments));
  const LocalCluster cluster(state_dir);
  const bool was_up = WEIR_TRY(cluster.server_runs()) || WEIR_TRY(cluster.has_nodes());
  if (was_up && !arguments.has("--force")) WEIR_TRY(check_nothing_runs(cluster));
  if (was_up || arguments.has("--force")) WEIR_TRY(cluster.stop());
  if (const auto url = WEIR_TRY(bring_login_back(state_dir)))
    notify(fmt::format("commands go to {} again", *url));
  WEIR_TRY(print_line(was_up ? fmt::format("Weir is down; its state stays in {}", state_dir)
                             : fmt::format("Weir is not running in {}", state_dir)));
  return kDone;
}

}  // namespace

Commands up_commands() {
  std::vector<Parameter> parameters{kStateDirFlag};
  std::ranges::copy(server_setting_flags(), std::back_inserter(parameters));
  std::ranges::copy(node_flags(), std::back_inserter(parameters));
  return {{.name = "up",
           .summary = "Start a server and this machine's agent in the background, and log in",
           .details = "It remembers its flags, so one that is left out keeps its last value. Server and "
                      "agent write to server.log and agent.log in the state directory.",
           .parameters = std::move(parameters),
           .examples = {"weir up", "weir up --simulate-gpus h100:8"},
           .run = up},
          {.name = "down",
           .summary = "Stop what `weir up` started, and the local provider's nodes",
           .details = "Waiting jobs, history and logs stay for the next `weir up`. A login that it set aside "
                      "comes back.",
           .parameters =
               {kStateDirFlag,
                {"--force", "",
                 "Go ahead although jobs are running. Those of this machine's agent get their signal and "
                 "grace, and fail. "
                 "Those on the local provider's nodes are killed, and run again after the next `weir up`."}},
           .examples = {"weir down"},
           .run = down}};
}

}  // namespace weir::cli
