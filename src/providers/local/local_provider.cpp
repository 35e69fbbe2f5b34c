#include "providers/local/local_provider.hpp"

#include <csignal>
#include <mutex>

#include "auth/crypto.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/lock.hpp"
#include "os/process.hpp"

namespace weir::providers {
namespace {

/// How long a terminated instance is remembered, with its agent's log.
constexpr Duration kLingering = 1h;
constexpr Duration kAgentStartTimeout = 10s;

/// The file that makes a folder an instance.
struct Record {
  std::string token;
  Time launched_at;
  std::optional<Time> terminated_at;

  static void describe(auto& field) {
    field("token", &Record::token);
    field("launchedAt", &Record::launched_at);
    field("terminatedAt", &Record::terminated_at);
  }
};

/// One instance's folder.
class Machine {
 public:
  Machine(const std::string& parent, std::string id) : folder_(parent + '/' + id), id_(std::move(id)) {}

  Result<std::optional<Instance>> describe() const {
    if (!os::exists(record_file())) return std::nullopt;
    const Record record = WEIR_TRY(read_record());
    Instance instance{.id = id_,
                      .token = record.token,
                      .launched_at = record.launched_at,
                      .terminated_at = record.terminated_at,
                      .zone = "local",
                      .private_ip = "127.0.0.1"};
    if (record.terminated_at) {
      instance.state = InstanceState::Terminated;
    } else if (!WEIR_TRY(os::DirectoryLock::holder(agent_dir()))) {
      instance.state = InstanceState::Stopped;
      instance.reason = "its agent has ended; see " + log_file();
    }
    return instance;
  }

  /// The record comes first, so that no agent ever runs that a listing would miss.
  Result<> power_on(const LaunchRequest& request, const JoinDetails& join, const std::string& program) const {
    WEIR_TRY(os::make_private_directories(agent_dir()));
    WEIR_TRY(write_record({.token = request.token, .launched_at = os::now()}));
    WEIR_TRY(os::replace_file(token_file(), join.join_token, {.durable = false}));
    const int pid = WEIR_TRY(os::spawn_daemon({.command = agent_command(request, join, program),
                                               .environment = agent_environment(),
                                               .log_file = log_file()}));
    // Holding the lock is what shows an instance to be running.
    const auto settled = [&] { return os::DirectoryLock::holder(agent_dir()) == pid || !os::is_alive(pid); };
    if (os::poll_until(settled, kAgentStartTimeout)) return {};
    return os::end_process(pid, SIGKILL, kAgentStartTimeout);
  }

  Result<> power_off(const std::string& program) const {
    if (!os::exists(record_file())) return {};
    Record record = WEIR_TRY(read_record());
    if (record.terminated_at) return {};
    if (os::exists(agent_dir() + "/lock")) {
      const os::Captured halted = WEIR_TRY(os::run_command(
          {program, std::string(kHaltCommand), "--state-dir", agent_dir()}, kProviderCallTimeout));
      if (halted.exit_code != 0) return fail(ErrorCode::Internal, "{}", trim(halted.errors));
    }
    WEIR_TRY(os::remove_tree(agent_dir()));
    WEIR_TRY(os::remove_file(token_file()));
    record.terminated_at = os::now();
    return write_record(record);
  }

  Result<> forget() const { return os::remove_tree(folder_); }

 private:
  std::string record_file() const { return folder_ + "/instance.json"; }
  std::string token_file() const { return folder_ + "/join.token"; }
  std::string log_file() const { return folder_ + "/agent.log"; }
  std::string agent_dir() const { return folder_ + "/agent"; }

  Result<Record> read_record() const {
    return manifest::from_json<Record>(WEIR_TRY(os::read_file(record_file())), record_file());
  }
  Result<> write_record(const Record& record) const {
    return os::replace_file(record_file(), manifest::to_json(record));
  }

  std::vector<std::string> agent_command(const LaunchRequest& request, const JoinDetails& join,
                                         const std::string& program) const {
    const InstanceType& type = request.type();
    std::vector<std::string> command{program,
                                     "agent",
                                     "--state-dir",
                                     agent_dir(),
                                     "--server",
                                     join.server_url,
                                     "--join-token-file",
                                     token_file(),
                                     "--group",
                                     request.group,
                                     "--name",
                                     request.node_name,
                                     "--cpus",
                                     to_text(type.cpus),
                                     "--memory",
                                     to_text(type.memory),
                                     "--orphan-after",
                                     to_text(request.orphan_after())};
    if (type.gpus.count > 0) command.push_back("--simulate-gpus=" + print_gpus(type.gpus));
    return command;
  }

  /// None of the server's environment, but for what configures an agent on this machine.
  static Environment agent_environment() {
    Environment environment;
    for (const char* name : {"PATH", "WEIR_CGROUPS", "SSL_CERT_FILE", "AWS_ENDPOINT_URL"}) {
      if (const auto value = os::environment_variable(name)) environment[name] = *value;
    }
    return environment;
  }

  std::string folder_;
  std::string id_;
};

/// Whatever failed on the way, some of the work may have been done.
template <class T>
Answer<T> unknown_on_error(Result<T> result) {
  if (result) return *std::move(result);
  return std::unexpected(ProviderError{.message = std::move(result).error().message});
}

class LocalProvider final : public Provider {
 public:
  explicit LocalProvider(LocalOptions options)
      : folder_(options.state_dir + "/local"),
        program_(std::move(options.program)),
        prunes_(options.prunes) {}

  std::vector<Finding> diagnose(const NodeGroupSpec& group) override {
    const auto offered = offers(group);
    return {{.check = "agent program",
             .ok = offered.has_value(),
             .message = offered ? program_ : offered.error().message}};
  }

  Answer<std::vector<Offer>> offers(const NodeGroupSpec& group) override {
    if (os::exists(program_)) return declared_offers(group);
    return std::unexpected(
        ProviderError{.refusal = Refusal::BadConfiguration,
                      .message = fmt::format("there is no {}; install weir beside weir-server", program_)});
  }

  Answer<Instance> create(const LaunchRequest& request, const JoinDetails& join) override {
    constexpr std::size_t kIdDigits = 12;
    const std::scoped_lock lock(mutex_);
    return unknown_on_error([&]() -> Result<Instance> {
      const Machine machine(folder_, "i-" + auth::sha256_hex(request.token).substr(0, kIdDigits));
      if (!WEIR_TRY(machine.describe())) WEIR_TRY(machine.power_on(request, join, program_));
      return WEIR_TRY(machine.describe()).value();
    }());
  }

  Answer<std::optional<Instance>> terminate(const std::string& instance_id) override {
    const std::scoped_lock lock(mutex_);
    return unknown_on_error([&]() -> Result<std::optional<Instance>> {
      const Machine machine(folder_, instance_id);
      WEIR_TRY(machine.power_off(program_));
      return machine.describe();
    }());
  }

  Answer<std::optional<Instance>> status(const std::string& instance_id) override {
    const std::scoped_lock lock(mutex_);
    return unknown_on_error(Machine(folder_, instance_id).describe());
  }

  Answer<std::vector<Instance>> list() override {
    const std::scoped_lock lock(mutex_);
    return unknown_on_error(list_and_prune());
  }

 private:
  Result<std::vector<Instance>> list_and_prune() const {
    std::vector<Instance> instances;
    if (!os::exists(folder_)) return instances;
    for (const std::string& id : WEIR_TRY(os::list_directory(folder_))) {
      const Machine machine(folder_, id);
      const std::optional<Instance> instance = WEIR_TRY(machine.describe());
      if (!instance) continue;
      instances.push_back(*instance);
      if (prunes_ && instance->terminated_at && *instance->terminated_at + kLingering < os::now())
        WEIR_TRY(machine.forget());
    }
    return instances;
  }

  std::string folder_;
  std::string program_;
  bool prunes_;
  /// A listing must not see an instance that is half created, and take it for stopped.
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Provider> local_provider(LocalOptions options) {
  return std::make_unique<LocalProvider>(std::move(options));
}

}  // namespace weir::providers
