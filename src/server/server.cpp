#include "server/server.hpp"

#include <csignal>

#include "api/endpoints.hpp"
#include "api/router.hpp"
#include "auth/crypto.hpp"
#include "control/agents.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/lock.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"
#include "server/bootstrap.hpp"
#include "server/engine_lines.hpp"
#include "server/secrets.hpp"
#include "server/sites.hpp"
#include "store/files/file_blobs.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::server {
namespace {

constexpr int kQueryThreads = 4;
constexpr std::size_t kInstallationIdBytes = 8;

/// How a program on this machine reaches a server that listens on `address`.
net::Url local_url(net::Address address) {
  const bool tls = !address.is_loopback();
  if (address.is_wildcard()) address.host = address.host.contains(':') ? "::1" : "127.0.0.1";
  return {.tls = tls, .address = std::move(address)};
}

std::string advertised_url(const Options& options, const net::Address& address) {
  net::Url url = local_url(address);
  if (address.is_wildcard())
    url.address.host = options.tls_names.empty() ? lower(os::hostname()) : options.tls_names.front();
  return options.advertise_url.value_or(url).print();
}

/// Wires the parts together. There are four kinds of thread: the loop has every socket, the owner has the
/// state, workers answer slow queries, and others wait for providers and engines.
class Server {
 public:
  Server(ServerFiles files, Secrets secrets, std::unique_ptr<store::Store> store)
      : files_(std::move(files)),
        secrets_(std::move(secrets)),
        history_(store::sqlite::open_history(files_.database())),
        blobs_(store::file_blobs(files_.directory)),
        owner_(std::move(store),
               {.committed = std::bind_front(&Server::act, this),
                .reloaded = [this] { loop_.post([this] { gateway_.close_all(); }); },
                .deposed = [this](Error error) { loop_.post([this, error] { stop(Failure(error)); }); }}),
        gateway_(loop_, secrets_.sealer, *blobs_,
                 {.check_proof = std::bind_front(&Server::check_proof, this),
                  .observe = [this](Observation observation) { owner_.observe(std::move(observation)); },
                  .log_grew = [this](JobId job) { polls_.notify(job); }}),
        endpoints_(loop_, gateway_,
                   {.observe = [this](Observation answer) { owner_.observe(std::move(answer)); },
                    .through_engine =
                        [this](const control::Backend& backend, const net::ClientRequest& request,
                               std::function<void()> wake) {
                          return engines_->forward(backend.pool, backend.attempt, request, std::move(wake));
                        }}),
        services_{.owner = owner_,
                  .history = *history_,
                  .blobs = *blobs_,
                  .workers = query_workers_,
                  .polls = polls_,
                  .gateway = gateway_,
                  .endpoints = endpoints_,
                  .sealer = secrets_.sealer,
                  .ca_pin = secrets_.pin} {}

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// The owner feeds the workers, so it must stop before they do.
  ~Server() { owner_.stop(); }

  Result<> serve(const Options& options) {
    const net::ServerOptions listening{.listen = options.listen,
                                       .certificate_chain = secrets_.tls.chain,
                                       .private_key = secrets_.tls.private_key};
    const auto http = WEIR_TRY(
        net::HttpServer::listen(loop_, listening, std::bind_front(api::dispatch, std::cref(services_))));
    const std::string own_url = local_url(http->address()).print();
    services_.advertised_url = advertised_url(options, http->address());
    services_.pcs = options.pcs;
    entrance_.emplace(secrets_, Entrance::Options{.local_url = own_url,
                                                  .advertised_url = services_.advertised_url,
                                                  .agent_program = options.agent_program});

    TokenFiles tokens;
    WEIR_TRY(owner_.start([&](control::Controller& controller) -> Result<> {
      sites_.emplace(*entrance_, Sites::Options{.installation = controller.state().installation,
                                                .state_dir = files_.directory});
      engines_.emplace(
          controller.state().installation, secrets_.sealer, *blobs_,
          EngineLines::Links{
              .observe = [this](Observation reply) { owner_.observe(std::move(reply)); },
              .log_grew = [this](JobId job) { loop_.post([this, job] { polls_.notify(job); }); }});
      tokens = WEIR_TRY(bootstrap(controller, files_, secrets_.pin));
      return {};
    }));
    services_.providers = &*sites_;
    for (const auto& [path, token] : tokens) WEIR_TRY(os::replace_file(path, token));
    WEIR_TRY(os::replace_file(files_.url(), own_url + '\n'));

    const net::Subscription on_term = loop_.on_signal(SIGTERM, [this] { stop({}); });
    const net::Subscription on_interrupt = loop_.on_signal(SIGINT, [this] { stop({}); });
    os::log_info("weir {} serves at {}, with its state in {}", version(), services_.advertised_url,
                 files_.directory);
    loop_.run();
    return verdict_;
  }

 private:
  void stop(Result<> verdict) {
    verdict_ = std::move(verdict);
    loop_.stop();
  }

  /// This counts as a write, so that agents are kept away while the store takes none.
  void check_proof(AgentProof proof, gateway::Gateway::Verdict verdict) {
    owner_.write([](control::Controller&, store::Store&) {},
                 [proof = std::move(proof), verdict = std::move(verdict)](
                     const Result<const control::State*>& state, store::Store&) mutable {
                   verdict(state ? control::check_proof(**state, proof) : Failure(state.error()));
                 });
  }

  void act(const Changes& changes, Effects effects) {
    std::vector<JobId> changed;
    for (const Job& job : changes.jobs) changed.push_back(job.id);
    for (const SubmissionId id : changes.finished_submissions) changed.push_back({.submission = id});
    loop_.post([this, changed = std::move(changed), messages = std::move(effects.agents),
                probes = std::move(effects.probes)]() mutable {
      gateway_.perform(std::move(messages));
      for (effect::Probe& probe : probes) endpoints_.probe(std::move(probe));
      for (const JobId& job : changed) polls_.notify(job);
    });
    for (effect::ToProvider& effect : effects.providers)
      sites_->perform(std::move(effect), [this](Observation answer) { owner_.observe(std::move(answer)); });
    for (effect::ToEngine& effect : effects.engines) engines_->perform(std::move(effect));
    for (const Event& event : changes.events) {
      if (event.kind != JobSpec::kKind)
        os::log_info("{} {} {} {}", event.kind, event.name, event.action, event.message);
    }
  }

  const ServerFiles files_;
  const Secrets secrets_;
  Result<> verdict_;

  net::EventLoop loop_;
  std::unique_ptr<store::History> history_;
  std::unique_ptr<store::Blobs> blobs_;
  api::Polls polls_{loop_};
  api::Owner owner_;
  gateway::Gateway gateway_;
  api::Endpoints endpoints_;
  api::Services services_;
  // These are set before the first request or effect.
  std::optional<Entrance> entrance_;
  std::optional<Sites> sites_;
  std::optional<EngineLines> engines_;
  os::Workers query_workers_{kQueryThreads};
};

}  // namespace

Result<> run(const Options& options) {
  os::raise_open_files_limit();
  os::survive_failed_writes();
  const ServerFiles files{WEIR_TRY(os::absolute_path(options.state_dir))};
  WEIR_TRY(os::make_private_directories(files.directory));
  const os::DirectoryLock lock = WEIR_TRY(os::DirectoryLock::acquire(files.directory));
  WEIR_TRY(os::remove_file(files.url()));

  Secrets secrets = WEIR_TRY(load_secrets(files, options));
  auto store = WEIR_TRY(store::sqlite::open_store(
      {.path = files.database(), .installation = auth::random_hex(kInstallationIdBytes)}));
  return Server(files, std::move(secrets), std::move(store)).serve(options);
}

}  // namespace weir::server
