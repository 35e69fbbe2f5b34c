#include "agent/agent.hpp"

#include <csignal>

#include "agent/cloudwatch.hpp"
#include "agent/confinement.hpp"
#include "agent/courier.hpp"
#include "agent/housekeeper.hpp"
#include "agent/lookout.hpp"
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

/// A node whose tool takes longer joins without its GPUs, and reports them when it can.
constexpr Duration kWaitForGpus = 5s;

Containment containment() {
  const bool is_off = os::environment_variable("WEIR_CGROUPS") == "off";
  return is_off ? Containment::SubreaperOnly : Containment::CgroupsIfPossible;
}

/// Version 1 gives limits, but no cgroup that holds all of a job's processes.
std::string_view use_of_cgroups(const StateDirectory& state) {
  if (containment() == Containment::CgroupsIfPossible && state.cgroup()) return "in cgroups";
  const bool has_limits =
      unenforced_limits(state, containment()) != unenforced_limits(state, Containment::SubreaperOnly);
  return has_limits ? "with the limits of cgroups version 1" : "without cgroups";
}

/// Feeds the reconciler with what the server and the supervisors do, and performs its actions.
class Agent {
 public:
  Agent(net::EventLoop& loop, const Options& options, const StateDirectory& state, const ServerAccess& server)
      : loop_(loop),
        state_(state),
        name_(options.name),
        runner_(loop, state, containment(), std::bind_front(&Agent::on_progress, this),
                std::bind_front(&Agent::prepare, this)),
        lookout_(loop, options, state.key(), unenforced_limits(state, containment()),
                 [this](message::Samples samples) { perform(reconciler_->sampled(std::move(samples))); }),
        courier_(loop, state, options.work_dir, server,
                 {.on_delivered =
                      [this](AttemptId id, std::string error) {
                        perform(reconciler_->delivered(id, std::move(error), steady_now()));
                      },
                  .on_trouble = [this](const message::Announce& news) { relay_.pass_on(news); }}),
        relay_(loop, state),
        uplink_(loop, server, relay_,
                {.on_open = [this] { perform(reconciler_->connected(steady_now())); },
                 .on_message = [this](message::FromServer message) { on_message(std::move(message)); },
                 .on_close = [this] { on_close(); }}),
        housekeeper_(loop, options, state,
                     {.on_prepared = std::bind_front(&Agent::on_prepared, this),
                      .on_notice = [this](Duration left) { on_notice(left); }}) {}

  /// Returns when the loop is stopped.
  Result<Dismissal> run(Reconciler::Setup setup) {
    setup.attempts = WEIR_TRY(runner_.recover());
    if (!setup.attempts.empty()) os::log_info("took over {}", counted(std::ssize(setup.attempts), "attempt"));
    WEIR_TRY(courier_.recover(setup.attempts));
    setup.hello.inventory = lookout_.inventory();
    reconciler_.emplace(std::move(setup), steady_now());
    housekeeper_.start();
    watch_deadline();
    first_dial_ = loop_.after(kWaitForGpus, [this] { join(); });
    lookout_.look_again([this] { join(); });
    loop_.run();
    return dismissal_;
  }

  /// GCP gives notice by shutting the machine down, so SIGTERM may be the first sign of one. The agent then
  /// stays until its attempts have had their grace and are reported.
  void leave() {
    housekeeper_.check_for_notice();
    is_leaving_ = true;
    perform(Actions{});
  }

 private:
  void join() {
    if (!std::exchange(first_dial_, {})) return;
    os::log_info("this node has {}; jobs run {}", summary(lookout_.inventory().shape()),
                 use_of_cgroups(state_));
    uplink_.dial();
  }

  void prepare(message::Start start, const os::Account& account, Runner::Prepared then) {
    if (!start.files) return check_gpus(std::move(start), std::move(then));
    courier_.stage(std::move(start), account, [this, then = std::move(then)](auto staged) mutable {
      staged ? check_gpus(*std::move(staged), std::move(then)) : then(std::move(staged));
    });
  }

  /// A GPU may have failed, or been taken, since the last look.
  void check_gpus(message::Start start, Runner::Prepared then) {
    const bool has_real_gpus = !start.gpus.empty() && !start.gpus.front().simulated;
    auto vet = [this, start = std::move(start), then = std::move(then)]() mutable {
      const Result<> vetted = lookout_.vet(start);
      if (vetted) return then(std::move(start));
      then(std::unexpected(Outcome{.ending = Ending::NodeFault, .message = vetted.error().message}));
    };
    has_real_gpus ? lookout_.look_again(std::move(vet)) : vet();
  }

  void on_progress(AttemptId id, Progress progress) {
    courier_.observe(id, progress);
    perform(reconciler_->observed(id, progress, steady_now()));
  }

  /// The server must first hear of any GPUs that the scripts have brought.
  void on_prepared(message::Prepared report) {
    lookout_.look_again([this, report = std::move(report)] { perform(reconciler_->prepared(report)); });
  }

  void on_message(message::FromServer&& message) {
    const bool was_welcomed = reconciler_->is_welcomed();
    perform(reconciler_->received(std::move(message), steady_now()));
    if (was_welcomed || !reconciler_->is_welcomed()) return;
    if (const Result<> noted = note_welcome(state_, name_); !noted)
      os::log_warning("{}", noted.error().message);
    uplink_.confirm();
  }

  void on_notice(Duration left) {
    if (!reconciler_->has_notice()) os::log_warning("the provider takes this node back in {}", left);
    perform(reconciler_->noticed(steady_now() + left, steady_now()));
  }

  void on_close() {
    reconciler_->disconnected(steady_now());
    watch_deadline();
  }

  void perform(Actions actions) {
    for (Action& action : actions) std::visit([this](auto& each) { perform(each); }, action);
    if (is_leaving_ && !reconciler_->is_evacuating()) loop_.stop();
    watch_deadline();
  }

  void perform(const action::Send& send) { uplink_.send(send.message); }
  void perform(action::Launch& launch) { runner_.start(std::move(launch.start)); }
  void perform(const action::Stop& stop) {
    runner_.request(stop.attempt, Request::Stop);
    courier_.hurry(stop.attempt);
  }
  void perform(const action::Forget& forget) {
    runner_.forget(forget.attempt);
    courier_.forget(forget.attempt);
    relay_.forget(forget.attempt);
  }
  void perform(action::Prepare& prepare) { housekeeper_.prepare(std::move(prepare.order)); }
  void perform(const action::Extend& extend) { relay_.pass_on(extend.order); }
  void perform(const action::Announce& announce) { relay_.pass_on(announce.order); }
  void perform(const action::HangUp& hang_up) { uplink_.hang_up(hang_up.reason); }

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
    dismissal_ = exit.error;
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
  const std::string name_;
  std::optional<Reconciler> reconciler_;
  Runner runner_;
  Lookout lookout_;
  Courier courier_;
  Relay relay_;
  Uplink uplink_;
  Housekeeper housekeeper_;
  net::Subscription deadline_;
  net::Subscription first_dial_;
  bool is_leaving_ = false;
  Dismissal dismissal_;
};

message::Hello introduce(const Options& options, const StateDirectory& state) {
  return {.agent_version = std::string(version()),
          .name = options.name,
          .group = options.group,
          .session = auth::random_hex(16),
          .boot = state.boot()};
}

ServerAccess access_to(std::vector<net::Url> urls, const Credentials& credentials,
                       const std::string& ca_file) {
  ServerAccess server{.urls = std::move(urls), .trust = {.pin = credentials.node.pin, .ca_file = ca_file}};
  server.headers.add("Authorization", "Bearer " + credentials.node.print());
  if (credentials.join)
    server.headers.add(std::string(protocol::kJoinTokenHeader), credentials.join->print());
  return server;
}

void prepare_process() {
  os::raise_open_files_limit();
  os::survive_failed_writes();
  // If whoever started the agent ignored this one, no child would leave an exit status.
  std::signal(SIGCHLD, SIG_DFL);
}

Result<Dismissal> serve(const Options& options) {
  net::EventLoop loop;
  std::function<void()> leave;
  const net::Subscription on_terminate = loop.on_signal(SIGTERM, [&] { leave(); });
  const net::Subscription on_interrupt = loop.on_signal(SIGINT, [&] { loop.stop(); });

  std::vector<net::Url> urls = WEIR_TRY(net::parse_urls(options.server_url));
  const StateDirectory state = WEIR_TRY(StateDirectory::open(options.state_dir));
  // A cloud's node has one agent, so any other is one that its service has lost track of.
  if (options.metadata) WEIR_TRY(kill_agent(state.path()));
  const os::DirectoryLock lock = WEIR_TRY(os::DirectoryLock::acquire(state.path()));
  const Credentials credentials = WEIR_TRY(establish_credentials(state, options.join_token_file));
  const std::optional<Authority> authority = WEIR_TRY(load_authority(state));

  Agent agent(loop, options, state, access_to(std::move(urls), credentials, options.ca_file));
  leave = [&] { agent.leave(); };
  return agent.run(
      {.hello = introduce(options, state), .orphan_after = options.orphan_after, .authority = authority});
}

}  // namespace

std::string default_node_name() {
  const std::string host = os::hostname();
  return lower(host.substr(0, host.find('.')));
}

Result<Dismissal> run(Options options) {
  prepare_process();
  if (options.name.empty()) options.name = default_node_name();
  std::optional<CloudWatchLog> cloud_log;
  if (options.metadata && !options.log_group.empty()) {
    cloud_log.emplace(
        *options.metadata,
        CloudWatchLog::Stream{.group = options.log_group,
                              .name = options.log_stream.empty() ? options.name : options.log_stream});
  }
  Result<Dismissal> end = serve(options);
  // The caller reports this too, but only once the copy of the log has ended.
  if (cloud_log && (!end || *end)) os::log_warning("ending: {}", (end ? end->value() : end.error()).message);
  return end;
}

}  // namespace weir::agent
