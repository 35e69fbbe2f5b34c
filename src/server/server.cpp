#include "server/server.hpp"

#include <csignal>

#include "api/endpoints.hpp"
#include "api/gpu_curves.hpp"
#include "api/router.hpp"
#include "control/agents.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"
#include "server/bootstrap.hpp"
#include "server/disk_watch.hpp"
#include "server/engine_lines.hpp"
#include "server/janitor.hpp"
#include "server/listener.hpp"
#include "server/sites.hpp"
#include "server/standby.hpp"
#include "server/tenure.hpp"
#include "server/webhooks.hpp"

namespace weir::server {
namespace {

constexpr int kQueryThreads = 4;
constexpr Duration kCertificateCheckInterval = 24h;

std::string advertised_url(const Options& options, const net::Address& address) {
  net::Url url = local_url(address);
  if (address.is_wildcard())
    url.address.host = options.tls_names.empty() ? lower(os::hostname()) : options.tls_names.front();
  return options.advertise_url.value_or(url).print();
}

void log_event(const Event& event) {
  os::log_line("info", fmt::format("{} {} {} {}", event.kind, event.name, event.action, event.message),
               {{"kind", event.kind},
                {"name", event.name},
                {"action", event.action},
                {"actor", event.actor},
                {"workspace", event.workspace}});
}

/// What is there before a server leads.
struct Premises {
  const Options& options;
  const ServerFiles& files;
  store::Database& database;
  const auth::Sealer& sealer;
  Certifier& certifier;
};

/// Wires the parts of a leader together. There are four kinds of thread: the loop has every socket, the owner
/// has the state, workers answer slow queries, and others wait for providers and engines, or do chores.
class Server {
 public:
  Server(const Premises& premises, std::unique_ptr<store::Store> store)
      : at_(premises),
        tenure_(at_.database, std::bind_front(&Server::step_down, this)),
        owner_(std::move(store), {.committed = std::bind_front(&Server::act, this),
                                  .reloaded = [this] { loop_.post([this] { gateway_.close_all(); }); },
                                  .deposed = std::bind_front(&Server::step_down, this)}),
        gateway_(loop_, at_.sealer, at_.database.blobs(),
                 {.check_proof = std::bind_front(&Server::check_proof, this),
                  .observe = [this](Observation seen) { gpu_curves_.pass_on(owner_, std::move(seen)); },
                  .log_grew = [this](JobId job) { polls_.notify(job); }}),
        endpoints_(loop_, gateway_,
                   {.observe = [this](Observation answer) { owner_.observe(std::move(answer)); },
                    .through_engine =
                        [this](const control::Backend& backend, const net::ClientRequest& request,
                               std::function<void()> wake) {
                          return engines_->forward(backend.pool, backend.attempt, request, std::move(wake));
                        }}),
        services_{.loop = loop_,
                  .owner = owner_,
                  .database = at_.database,
                  .history = at_.database.history(),
                  .blobs = at_.database.blobs(),
                  .workers = query_workers_,
                  .polls = polls_,
                  .gateway = gateway_,
                  .endpoints = endpoints_,
                  .sealer = at_.sealer,
                  .certificates = at_.certifier,
                  .logins = logins_,
                  .meters = meters_,
                  .state_dir = at_.files.directory,
                  .keep_logs = at_.options.retention.logs,
                  .pcs = at_.options.pcs,
                  .gpu_curves = gpu_curves_} {}

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// The owner feeds the workers, so it must stop before they do.
  ~Server() { owner_.stop(); }

  Result<> serve(const net::Address& listen) {
    const auto listener =
        WEIR_TRY(Listener::open(loop_, at_.certifier, listen, std::bind_front(&Server::answer, this)));
    const std::string own_url = local_url(listener->address()).print();
    std::string peer_urls;
    for (const net::Url& url : at_.options.peer_urls) peer_urls += ',' + url.print();
    services_.advertised_url = advertised_url(at_.options, listener->address());
    services_.all_urls = services_.advertised_url + peer_urls;
    entrance_.emplace(at_.sealer, at_.certifier,
                      Entrance::Options{.local_url = own_url,
                                        .advertised_url = services_.advertised_url,
                                        .peer_urls = peer_urls,
                                        .agent_program = at_.options.agent_program});

    std::string installation;
    TokenFiles tokens;
    WEIR_TRY(owner_.start([&](control::Controller& controller) -> Result<> {
      installation = controller.state().installation;
      reach_out(installation);
      if (const auto& pause = controller.state().pause) os::log_warning("{}", pause->reason);
      tokens = WEIR_TRY(bootstrap(controller, at_.files, at_.certifier.pin()));
      return {};
    }));
    for (const auto& [path, token] : tokens) WEIR_TRY(os::replace_file(path, token));
    WEIR_TRY(os::replace_file(at_.files.url(), own_url + '\n'));

    std::optional<DiskWatch> disk_watch;
    if (at_.options.database.empty()) disk_watch.emplace(owner_, at_.files.directory);
    const Janitor janitor(owner_, at_.database, at_.options.retention);
    const Webhooks webhooks({.owner = owner_,
                             .history = at_.database.history(),
                             .sealer = at_.sealer,
                             .installation = installation});
    const os::Repeater renewals(kCertificateCheckInterval, [this] {
      if (const Result<> renewed = at_.certifier.refresh(); !renewed)
        os::log_warning("cannot renew the certificate: {}", renewed.error().message);
      return os::Repeat::Again;
    });

    const net::Subscription on_term = loop_.on_signal(SIGTERM, [this] { stop({}); });
    const net::Subscription on_interrupt = loop_.on_signal(SIGINT, [this] { stop({}); });
    os::log_info("weir {} serves at {}, with its state in {}", version(), services_.advertised_url,
                 at_.files.directory);
    loop_.run();
    return verdict_;
  }

 private:
  /// One that may have been replaced answers nothing, not even a read or a health check.
  void answer(net::Request request, net::Responder responder) const {
    if (const Result<> leads = tenure_.check(); !leads)
      return responder.respond(net::error_response(leads.error()));
    api::dispatch(services_, std::move(request), std::move(responder));
  }

  void reach_out(const std::string& installation) {
    const auto check_lead = [this] { return tenure_.check(); };
    services_.providers = &sites_.emplace(*entrance_, Sites::Options{.installation = installation,
                                                                     .state_dir = at_.files.directory,
                                                                     .check_lead = check_lead});
    engines_.emplace(
        installation, at_.sealer, at_.database.blobs(),
        EngineLines::Links{.observe = [this](Observation reply) { owner_.observe(std::move(reply)); },
                           .log_grew = [this](JobId job) { loop_.post([this, job] { polls_.notify(job); }); },
                           .check_lead = check_lead});
  }

  /// A new process has none of this one's connections, and finishes none of its calls. For any thread.
  void step_down(Error cause) {
    loop_.post([this, cause = std::move(cause)] {
      if (!at_.database.term()) return stop(Failure(cause));
      os::log_warning("stepping down: {}", cause.message);
      stop(Failure(at_.options.start_afresh()));
    });
  }

  void stop(Result<> verdict) {
    verdict_ = std::move(verdict);
    loop_.stop();
  }

  /// This counts as a write, so that agents are kept away while the store takes none.
  void check_proof(AgentProof proof, gateway::Gateway::Verdict verdict) {
    const auto note = [proof](control::Controller& controller, store::Store&) {
      controller.note_proof(proof);
    };
    owner_.write(note, [proof = std::move(proof), verdict = std::move(verdict)](
                           const Result<const control::State*>& state, store::Store&) mutable {
      verdict(state ? control::check_proof(**state, proof) : Failure(state.error()));
    });
  }

  void act(const Changes& changes, Effects effects) {
    std::vector<api::Polls::Subject> changed;
    if (!changes.events.empty()) changed.emplace_back();
    for (const Job& job : changes.jobs) changed.emplace_back(job.id);
    for (const SubmissionId id : changes.finished_submissions) changed.emplace_back(JobId{.submission = id});
    loop_.post([this, changed = std::move(changed), messages = std::move(effects.agents),
                probes = std::move(effects.probes)]() mutable {
      gateway_.perform(std::move(messages));
      for (effect::Probe& probe : probes) endpoints_.probe(std::move(probe));
      for (const api::Polls::Subject& subject : changed) polls_.notify(subject);
    });
    for (effect::ToProvider& effect : effects.providers)
      sites_->perform(std::move(effect), [this](Observation answer) { owner_.observe(std::move(answer)); });
    for (effect::ToEngine& effect : effects.engines) engines_->perform(std::move(effect));
    for (const Event& event : changes.events) {
      if (event.kind != JobSpec::kKind) log_event(event);
    }
  }

  const Premises at_;
  Result<> verdict_;

  net::EventLoop loop_;
  Tenure tenure_;
  api::Logins logins_;
  api::RequestMeters meters_;
  api::Polls polls_{loop_};
  api::GpuCurves gpu_curves_;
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
  const StateDirectory directory = WEIR_TRY(StateDirectory::claim(options.state_dir, options.database));
  const ServerFiles& files = directory.files;
  WEIR_TRY(os::remove_file(files.url()));
  const auto database = WEIR_TRY(directory.open_database(options.database));
  // A database that has answered before is waited for. Any other may well be mistyped.
  const bool is_new = !os::exists(files.postgres_mark()) && WEIR_TRY(database->is_new());
  const auth::Sealer sealer = WEIR_TRY(directory.load_master_key(is_new));
  if (!options.database.empty()) WEIR_TRY(directory.mark_as_in_postgres());

  Certifier certifier(database->blobs(), sealer, files, options);
  net::Address listen = options.listen;
  std::unique_ptr<store::Store> store = WEIR_TRY(await_lead(*database, certifier, files, listen));
  if (!store) return {};
  return Server({.options = options,
                 .files = files,
                 .database = *database,
                 .sealer = sealer,
                 .certifier = certifier},
                std::move(store))
      .serve(listen);
}

}  // namespace weir::server
