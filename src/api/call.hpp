#pragma once

#include "api/certificates.hpp"
#include "api/dialects/pcs/settings.hpp"
#include "api/logins.hpp"
#include "api/owner.hpp"
#include "api/polls.hpp"
#include "api/providers.hpp"
#include "gateway/gateway.hpp"
#include "manifest/codec.hpp"
#include "net/http_server.hpp"
#include "os/workers.hpp"
#include "store/database.hpp"

namespace weir::api {

class Call;
class Endpoints;
class GpuCurves;

/// What routes work with.
struct Services {
  net::EventLoop& loop;
  Owner& owner;
  store::Database& database;
  store::History& history;
  store::Blobs& blobs;
  /// For whatever is slow: history, logs, and parsing or printing something large.
  os::Workers& workers;
  Polls& polls;
  gateway::Gateway& gateway;
  Endpoints& endpoints;
  const auth::Sealer& sealer;
  Certificates& certificates;
  Logins& logins;
  RequestMeters& meters;
  std::string state_dir;
  /// For how long the logs and outputs of finished jobs are kept.
  Timeout keep_logs;
  std::string advertised_url;
  /// That, and those of the installation's other servers, joined by commas.
  std::string all_urls;
  Providers* providers = nullptr;
  PcsSettings pcs;
  const GpuCurves& gpu_curves;
};

/// How the clients of one API say who they are, and are told of an error.
struct Dialect {
  Result<Caller> (*authenticate)(const Call& call);
  net::Response (*refuse)(const Call& call, const Error& error);
};

extern const Dialect kNative;

/// One request on its way to an answer. It starts on the loop's thread and moves on in steps. Each step
/// replies, hands on to a next step, or returns an error, which becomes the reply.
class Call : public std::enable_shared_from_this<Call> {
 public:
  using Step = std::move_only_function<Result<>(Call&)>;
  using Reader = std::move_only_function<Result<>(Call&, const control::State&)>;
  using Writer = std::move_only_function<Result<Reader>(Call&, control::Controller&, store::Store&)>;

  Call(const Services& services, net::Request request, net::Responder responder)
      : services(services), request(std::move(request)), responder_(std::move(responder)) {}

  const Services& services;
  const net::Request request;
  const Dialect* dialect = &kNative;
  /// Empty on a public route.
  Caller caller;
  /// What stood for the route's `{name}`.
  std::string name;
  /// Whether it may write although the disk is nearly full.
  bool is_relief = false;
  /// Whether any user may log in although a restore is held.
  bool passes_hold = false;

  const std::string& actor() const { return caller.name; }

  template <class T>
  Result<std::optional<T>> parameter(std::string_view key) const {
    const auto text = request.query.find(key);
    if (!text) return std::nullopt;
    T value{};
    Result<> read = manifest::read({.kind = manifest::Value::Kind::Text, .text = std::string(*text)}, value,
                                   manifest::Reading::Strict);
    if (!read) return within(fmt::format("the parameter {}", key), std::move(read).error());
    return value;
  }

  /// Sets the caller, if `credential` has proved one whom the server may serve now. Every login goes through
  /// this.
  Result<> log_in(std::string_view credential, Result<Caller> proved);

  /// Refuses if it is missing.
  Result<std::string> required_parameter(std::string_view key) const;

  /// The body: JSON, or YAML if its Content-Type says so. An empty one reads as an empty map.
  Result<manifest::Value> document() const;
  /// What errors call the body.
  static constexpr std::string_view kSource = "request";

  template <class T>
  Result<T> body() const {
    return manifest::decode<T>(kSource, WEIR_TRY(document()), manifest::Reading::Strict);
  }

  /// Goes on on a worker.
  Result<> offload(Step step);
  /// Goes on on the owning thread, with committed state.
  Result<> read(Reader reader);
  /// Runs `writer` on the owning thread and, once that is committed, the reader that it returns.
  Result<> write(Writer writer);

  template <class T>
  Result<> reply(const T& value, int status = 200) {
    return respond(net::json_response(status, manifest::to_json(value)));
  }
  Result<> respond(net::Response response);
  /// Replies if `result` is an error.
  void conclude(const Result<>& result);

  net::Responder take_responder() { return std::move(responder_); }

 private:
  net::Responder responder_;
  /// Set once it has been turned away for failed logins.
  std::optional<Duration> retry_after_;
};

}  // namespace weir::api
