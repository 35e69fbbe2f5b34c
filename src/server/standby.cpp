#include "server/standby.hpp"

#include <csignal>

#include "auth/crypto.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/repeater.hpp"
#include "server/listener.hpp"

namespace weir::server {
namespace {

constexpr std::size_t kInstallationIdBytes = 8;
constexpr Duration kPollInterval = 250ms;

using Lead = Result<std::unique_ptr<store::Store>>;

/// A server with the wrong master key is refused before it can take the lead from anyone.
Lead try_to_lead(store::Database& database, Certifier& certifier, const ServerFiles& files) {
  const bool is_new = WEIR_TRY(database.is_new());
  if (is_new && os::exists(files.ca_certificate())) {
    return fail(ErrorCode::Conflict,
                "the database is empty, but {} has served an installation; check --database, restore a "
                "backup, or give "
                "a new --state-dir",
                files.directory);
  }
  Result<> certified = is_new ? fail(ErrorCode::NotFound, "it is new") : certifier.refresh();
  if (!certified && certified.error().code != ErrorCode::NotFound)
    return Failure(std::move(certified).error());
  std::unique_ptr<store::Store> store = WEIR_TRY(database.take_over(auth::random_hex(kInstallationIdBytes)));
  if (!store) return nullptr;
  // A new CA would lock every node out of an installation that has ever served.
  if (!certified && WEIR_TRY(store->load()).counters.revision == 0) WEIR_TRY(certifier.create_ca());
  WEIR_TRY(certifier.refresh());
  return store;
}

void turn_away(const net::Request& /*request*/, net::Responder responder) {
  responder.respond(net::error_response(fail(ErrorCode::Unavailable,
                                             "this server stands by, or cannot write to its database; give "
                                             "the URLs of all servers, joined by commas, or see its log")
                                            .error()));
}

class Standby {
 public:
  Standby(store::Database& database, Certifier& certifier, const ServerFiles& files, net::Address& listen)
      : database_(database), certifier_(certifier), files_(files), listen_(listen) {}

  Lead run() {
    const net::Subscription on_term = loop_.on_signal(SIGTERM, [this] { loop_.stop(); });
    const net::Subscription on_interrupt = loop_.on_signal(SIGINT, [this] { loop_.stop(); });
    const os::Repeater polling(kPollInterval, std::bind_front(&Standby::poll, this));
    loop_.run();
    return std::move(lead_);
  }

 private:
  os::Repeat poll() {
    Lead lead = try_to_lead(database_, certifier_, files_);
    if (lead ? *lead != nullptr : lead.error().code != ErrorCode::Unavailable) {
      loop_.post([this, lead = std::move(lead)]() mutable { end(std::move(lead)); });
      return os::Repeat::Done;
    }
    const std::string complaint = lead ? "" : lead.error().message;
    if (std::exchange(last_complaint_, complaint) != complaint && !lead)
      os::log_warning("{}; trying again", complaint);
    loop_.post([this] {
      if (Result<> listening = listen(); !listening) end(Failure(std::move(listening).error()));
    });
    return os::Repeat::Again;
  }

  Result<> listen() {
    if (listener_ || certifier_.pin().empty()) return {};
    listener_ = WEIR_TRY(Listener::open(loop_, certifier_, listen_, turn_away));
    listen_ = listener_->address();
    const std::string url = local_url(listen_).print();
    WEIR_TRY(os::replace_file(files_.url(), url + '\n'));
    os::log_info("standing by at {}, while another server leads", url);
    return {};
  }

  void end(Lead lead) {
    lead_ = std::move(lead);
    loop_.stop();
  }

  store::Database& database_;
  Certifier& certifier_;
  const ServerFiles& files_;
  net::Address& listen_;
  net::EventLoop loop_;
  std::unique_ptr<Listener> listener_;
  Lead lead_;
  /// For the polling thread.
  std::string last_complaint_;
};

}  // namespace

Lead await_lead(store::Database& database, Certifier& certifier, const ServerFiles& files,
                net::Address& listen) {
  if (!database.term()) return try_to_lead(database, certifier, files);
  return Standby(database, certifier, files, listen).run();
}

}  // namespace weir::server
