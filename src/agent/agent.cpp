#include "agent/agent.hpp"

#include <csignal>

#include "agent/inventory.hpp"
#include "agent/membership.hpp"
#include "agent/runner.hpp"
#include "agent/uplink.hpp"
#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "os/environment.hpp"
#include "os/host.hpp"
#include "os/lock.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"
#include "protocol/wire.hpp"

namespace weir::agent {
namespace {

/// Feeds the reconciler with what the server and the supervisors do, and performs its actions.
class Agent {
 public:
  Agent(net::EventLoop& loop, const StateDirectory& state, Containment containment, net::DialOptions dial)
      : loop_(loop),
        state_(state),
        runner_(loop, state, containment,
                [this](AttemptId id, const Progress& progress) {
                  perform(reconciler_->observed(id, progress, steady_now()));
                }),
        uplink_(loop, std::move(dial),
                {.on_open = [this] { perform(reconciler_->connected(steady_now())); },
                 .on_message = [this](message::FromServer message) { on_message(std::move(message)); },
                 .on_close = [this] { on_close(); }}) {}

  /// Returns when the loop is stopped.
  Result<> run(Reconciler::Setup setup) {
    setup.attempts = WEIR_TRY(runner_.recover());
    if (!setup.attempts.empty()) os::log_info("took over {}", counted(std::ssize(setup.attempts), "attempt"));
    reconciler_.emplace(std::move(setup), steady_now());
    watch_deadline();
    uplink_.dial();
    loop_.run();
    return result_;
  }

 private:
  void on_message(message::FromServer message) {
    const bool was_welcomed = reconciler_->is_welcomed();
    Actions actions = reconciler_->received(std::move(message), steady_now());
    if (!was_welcomed && reconciler_->is_welcomed()) uplink_.confirm();
    perform(std::move(actions));
  }

  void on_close() {
    reconciler_->disconnected(steady_now());
    watch_deadline();
  }

  void perform(Actions actions) {
    for (Action& action : actions) std::visit([this](auto& each) { perform(each); }, action);
    watch_deadline();
  }

  void perform(const action::Send& send) { uplink_.send(send.message); }
  void perform(action::Launch& launch) { runner_.start(std::move(launch.start)); }
  void perform(const action::Stop& stop) { runner_.request(stop.attempt, Request::Stop); }
  void perform(const action::Forget& forget) { runner_.forget(forget.attempt); }
  void perform(const action::HangUp& hang_up) { uplink_.hang_up(hang_up.reason); }

  void perform(const action::Prepare& /*prepare*/) {}

  void perform(const action::SendLog& range) {
    uplink_.send(message::LogChunk{.attempt = range.attempt,
                                   .offset = range.offset,
                                   .data = runner_.read_log(range.attempt, range.offset, range.length)});
  }

  void perform(const action::Kill& kill) {
    os::log_warning("killing attempt {}, since {}", kill.attempt, kill.reason);
    runner_.request(kill.attempt, Request::Kill);
  }

  void perform(const action::StoreAuthority& store) {
    const Result<> stored = store_authority(state_, store.authority);
    if (!stored) os::log_warning("{}", stored.error().message);
  }

  void perform(const action::Exit& exit) {
    result_ = Failure(exit.error);
    loop_.stop();
  }

  void watch_deadline() {
    deadline_.cancel();
    const std::optional<Time> due = reconciler_->deadline();
    if (!due) return;
    deadline_ = loop_.after(std::max(*due - steady_now(), 0ms),
                            [this] { perform(reconciler_->time_passed(steady_now())); });
  }

  net::EventLoop& loop_;
  const StateDirectory& state_;
  std::optional<Reconciler> reconciler_;
  Runner runner_;
  Uplink uplink_;
  net::Subscription deadline_;
  Result<> result_;
};

message::Hello introduce(const Options& options, const StateDirectory& state) {
  const std::string name = options.name.empty() ? default_node_name() : options.name;
  return {.agent_version = std::string(version()),
          .name = name,
          .group = options.group,
          .session = auth::random_hex(16),
          .boot = state.boot(),
          .inventory = take_inventory(options, name)};
}

net::DialOptions dial_options(net::Url url, const Credentials& credentials, const std::string& ca_file) {
  net::DialOptions dial{.url = std::move(url),
                        .trust = {.pin = credentials.node.pin, .ca_file = ca_file},
                        .target = std::string(protocol::kPath),
                        .websocket = {.largest_frame = protocol::kLargestFrame}};
  dial.headers.add("Authorization", "Bearer " + credentials.node.print());
  if (credentials.join) dial.headers.add(std::string(protocol::kJoinTokenHeader), credentials.join->print());
  return dial;
}

void prepare_process() {
  os::raise_open_files_limit();
  os::survive_failed_writes();
  // If whoever started the agent ignored this one, no child would leave an exit status.
  std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace

std::string default_node_name() {
  const std::string host = os::hostname();
  return lower(host.substr(0, host.find('.')));
}

Result<> run(const Options& options) {
  prepare_process();
  net::EventLoop loop;
  const net::Subscription on_terminate = loop.on_signal(SIGTERM, [&] { loop.stop(); });
  const net::Subscription on_interrupt = loop.on_signal(SIGINT, [&] { loop.stop(); });

  net::Url url = WEIR_TRY(net::Url::parse(options.server_url));
  const StateDirectory state = WEIR_TRY(StateDirectory::open(options.state_dir));
  const os::DirectoryLock lock = WEIR_TRY(os::DirectoryLock::acquire(state.path()));
  const Credentials credentials = WEIR_TRY(establish_credentials(state, options.join_token_file));
  const std::optional<Authority> authority = WEIR_TRY(load_authority(state));

  const bool has_cgroups = state.cgroup() && os::environment_variable("WEIR_CGROUPS") != "off";
  message::Hello hello = introduce(options, state);
  os::log_info("node {} has {}; jobs run {} cgroups", hello.name, summary(hello.inventory.shape()),
               has_cgroups ? "in" : "without");

  Agent agent(loop, state, has_cgroups ? Containment::CgroupsIfPossible : Containment::SubreaperOnly,
              dial_options(std::move(url), credentials, options.ca_file));
  return agent.run({.hello = std::move(hello), .orphan_after = options.orphan_after, .authority = authority});
}

}  // namespace weir::agent
