#include "cli/local_cluster.hpp"

#include <csignal>

#include "agent/agent.hpp"
#include "cli/terminal.hpp"
#include "model/node_status.hpp"
#include "model/restoration.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/lock.hpp"
#include "os/process.hpp"
#include "providers/local/local_provider.hpp"

namespace weir::cli {
namespace {

constexpr Duration kPatience = 60s;

Result<std::optional<int>> holder_of(const std::string& directory) {
  return os::exists(directory) ? os::DirectoryLock::holder(directory) : std::nullopt;
}

Result<> end_holder_of(const std::string& directory) {
  const std::optional<int> pid = WEIR_TRY(holder_of(directory));
  return pid ? os::end_process(*pid, SIGTERM, kPatience) : Result<>();
}

std::string last_line_of(const std::string& log) {
  constexpr std::int64_t kTail = 2048;
  const std::string tail =
      os::read_range(log, std::max<std::int64_t>(os::file_size(log).value_or(0) - kTail, 0), kTail)
          .value_or("");
  const std::string_view line = split(trim(tail), '\n').back();
  constexpr std::string_view kPrefix = "weir: ";
  return std::string(line.starts_with(kPrefix) ? line.substr(kPrefix.size()) : line);
}

/// Each flag is one word, such as "--cpus=8".
std::vector<std::string> overridden(std::vector<std::string> kept, const std::vector<std::string>& given) {
  const auto name_of = [](std::string_view flag) { return split(flag, '=').front(); };
  std::erase_if(
      kept, [&](const std::string& flag) { return std::ranges::count(given, name_of(flag), name_of) > 0; });
  kept.insert(kept.end(), given.begin(), given.end());
  std::ranges::stable_sort(kept, {}, name_of);
  return kept;
}

std::string node_name(const std::vector<std::string>& flags) {
  constexpr std::string_view kFlag = "--name=";
  const auto given =
      std::ranges::find_if(flags, [&](const std::string& flag) { return flag.starts_with(kFlag); });
  return given == flags.end() ? agent::default_node_name() : given->substr(kFlag.size());
}

template <class T>
Result<T> as_result(Answer<T> answer) {
  if (!answer) return fail(ErrorCode::Internal, "{}", answer.error().text());
  return *std::move(answer);
}

Result<std::unique_ptr<providers::Provider>> provider_in(const std::string& state_dir) {
  return providers::local_provider({.state_dir = state_dir, .program = WEIR_TRY(os::executable_path())});
}

}  // namespace

Result<LocalFlags> LocalCluster::settle_flags(const LocalFlags& given) const {
  LocalFlags flags;
  if (os::exists(flags_file()))
    flags = WEIR_TRY(manifest::from_json<LocalFlags>(WEIR_TRY(os::read_file(flags_file())), flags_file()));
  std::vector<std::string> server = overridden(flags.server, given.server);
  if (server != flags.server && WEIR_TRY(server_runs())) {
    return fail(ErrorCode::Conflict, "the server in {} is running with other flags; use `weir down` first",
                files_.directory);
  }
  return LocalFlags{.server = std::move(server), .agent = overridden(flags.agent, given.agent)};
}

Result<> LocalCluster::launch(std::string_view role, std::vector<std::string> flags,
                              const std::function<bool()>& is_ready) const {
  os::Daemon daemon{.command = std::move(flags),
                    .environment = os::environment(),
                    .log_file = fmt::format("{}/{}.log", files_.directory, role)};
  daemon.command.insert(daemon.command.begin(), {WEIR_TRY(os::executable_path()), std::string(role)});
  daemon.environment.erase("WEIR_TOKEN");
  const int pid = WEIR_TRY(os::spawn_daemon(daemon));
  if (os::poll_until([&] { return !os::is_alive(pid) || is_ready(); }, kPatience) && os::is_alive(pid))
    return {};
  WEIR_TRY(os::end_process(pid, SIGKILL, kPatience));
  return fail(ErrorCode::Internal, "the {} did not start: {} (from {})", role, last_line_of(daemon.log_file),
              daemon.log_file);
}

Result<> LocalCluster::start_server(std::vector<std::string> flags) const {
  WEIR_TRY(os::remove_file(files_.url()));
  flags.push_back("--state-dir=" + files_.directory);
  return launch("server", std::move(flags), [this] { return os::exists(files_.url()); });
}

Checked<> LocalCluster::start_agent(std::vector<std::string> flags) const {
  const Login admin = WEIR_TRY(login());
  Client client = WEIR_TRY(Client::create(admin));
  const ApiRequest ask{.path = path_of("nodes", node_name(flags))};
  const auto is_connected = [&] {
    const auto node = client.fetch_as<NodeResource>(ask);
    return node && (node->status.state == NodeState::Ready || node->status.state == NodeState::Draining);
  };
  // Its jobs run on, and its successor has the present flags and the server's present address.
  WEIR_TRY(end_holder_of(agent_dir()));
  const bool is_held = WEIR_TRY(client.fetch_as<Review>({.path = "/review"})).held;
  flags.insert(flags.end(), {"--state-dir=" + agent_dir(), "--server=" + admin.url,
                             "--join-token-file=" + files_.join_token()});
  if (is_held) {
    notify("the server is restored from a backup, and held; see `weir review`");
    WEIR_TRY(launch("agent", std::move(flags),
                    [this] { return holder_of(agent_dir()).value_or(std::nullopt).has_value(); }));
    return {};
  }
  WEIR_TRY(launch("agent", std::move(flags), is_connected));
  // Simulated GPUs go missing only because a flag was changed, and that is meant.
  const auto node = WEIR_TRY(client.fetch_as<NodeResource>(ask));
  const auto is_simulated = [](const std::string& uuid) { return uuid.starts_with("SIM-"); };
  if (node.spec.drain_reason.starts_with(kGpusMissing) &&
      std::ranges::all_of(node.status.missing_gpus, is_simulated))
    WEIR_TRY(client.send({.method = "POST", .path = ask.path + "/resume"}));
  return {};
}

Checked<> LocalCluster::start(const LocalFlags& given) const {
  WEIR_TRY(os::make_private_directories(files_.directory));
  const LocalFlags flags = WEIR_TRY(settle_flags(given));
  const bool was_running = WEIR_TRY(server_runs());
  if (!was_running) WEIR_TRY(start_server(flags.server));
  WEIR_TRY(overview());
  if (was_running && given.agent.empty() && WEIR_TRY(holder_of(agent_dir()))) return {};

  if (Checked<> joined = start_agent(flags.agent); !joined) {
    // Leave things as they were: the agent's jobs must not be lost to a mistyped flag.
    if (!was_running) {
      WEIR_TRY(end_holder_of(files_.directory));
    } else if (!given.agent.empty()) {
      WEIR_TRY(start({}));
    }
    return joined;
  }
  return os::replace_file(flags_file(), manifest::to_json(flags));
}

Result<Login> LocalCluster::login() const {
  Login login{.state_dir = files_.directory};
  login.url = trim(WEIR_TRY(os::read_file(files_.url())));
  login.token = trim(WEIR_TRY(os::read_file(files_.admin_token())));
  return login;
}

Checked<Overview> LocalCluster::overview() const {
  Checked<Overview> overview =
      WEIR_TRY(Client::create(WEIR_TRY(login()))).fetch_as<Overview>({.path = "/status"});
  if (overview || overview.error().error.code != ErrorCode::Unauthenticated) return overview;
  return fail(ErrorCode::Unauthenticated,
              "the key in {} is revoked; `weir down --force`, then `weir up`, makes a new one",
              files_.admin_token());
}

Result<bool> LocalCluster::server_runs() const {
  return WEIR_TRY(holder_of(files_.directory)).has_value();
}

Result<bool> LocalCluster::has_nodes() const {
  const std::vector<Instance> instances =
      WEIR_TRY(as_result(WEIR_TRY(provider_in(files_.directory))->list()));
  return WEIR_TRY(holder_of(agent_dir())).has_value() ||
         std::ranges::any_of(instances,
                             [](const Instance& each) { return each.state != InstanceState::Terminated; });
}

Result<> LocalCluster::stop() const {
  WEIR_TRY(end_holder_of(files_.directory));
  WEIR_TRY(agent::shut_down(agent_dir()));
  const auto provider = WEIR_TRY(provider_in(files_.directory));
  for (const Instance& instance : WEIR_TRY(as_result(provider->list())))
    WEIR_TRY(as_result(provider->terminate(instance.id)));
  return {};
}

}  // namespace weir::cli
