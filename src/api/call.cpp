#include "api/call.hpp"

#include "api/browser_session.hpp"
#include "control/restoration.hpp"
#include "manifest/file.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api {

namespace {

/// Rights are checked as a request arrives. Without this second look, two admins could demote each other at
/// once.
bool is_current(const Caller& caller, const control::State& state) {
  if (!state.credentials.contains(caller.key.secret_hash)) return false;
  const Result<Caller> now = caller_with(state.configuration.users, caller.key, state.now);
  return now && now->rights == caller.rights && now->is_limited == caller.is_limited;
}

Result<Caller> authenticate_key_or_session(const Call& call) {
  const auto directory = call.services.owner.directory();
  return claims_session(call.request) ? authenticate_session(*directory, call.request, os::now())
                                      : authenticate(*directory, call.request, os::now());
}

net::Response refuse(const Call& /*call*/, const Error& error) {
  net::Response response = net::error_response(error);
  response.body =
      manifest::to_json(ErrorBody{{.code = error.code, .message = error.message, .field = error.field}});
  if (error.code == ErrorCode::Unauthenticated) response.headers.add("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace

const Dialect kNative{.authenticate = authenticate_key_or_session, .refuse = refuse};

Result<> Call::log_in(std::string_view credential, Result<Caller> proved) {
  if (credential.empty() && !proved) return Failure(std::move(proved).error());
  const std::string& address = request.peer.host;
  const Logins::Verdict verdict = proved ? services.logins.succeeded(address, proved->key.id, os::uptime())
                                         : services.logins.failed(address, credential, os::uptime());
  if (!proved) ++services.meters.failed_logins;
  if (verdict.is_news) {
    services.owner.record({.action = "limited",
                           .kind = "Login",
                           .name = address,
                           .message = fmt::format("{} logins from there have failed within {}",
                                                  Logins::kMostFailures, Logins::kWindow)});
  }
  if (verdict.retry_after) {
    retry_after_ = std::chrono::ceil<std::chrono::seconds>(*verdict.retry_after);
    return fail(ErrorCode::Unavailable,
                "too many logins from {} have failed; check the key, and try again in {}", address,
                *retry_after_);
  }
  caller = WEIR_TRY(std::move(proved));
  // Its key may have been revoked since the backup.
  if (!caller.rights.admin && !passes_hold && services.owner.directory()->is_held)
    return fail(ErrorCode::Unavailable, "{}", control::kWhyHeld);
  return {};
}

Result<std::string> Call::required_parameter(std::string_view key) const {
  const std::string_view value = request.query.find(key).value_or("");
  if (value.empty()) return fail(ErrorCode::Invalid, "the parameter {} is required", key);
  return std::string(value);
}

Result<manifest::Value> Call::document() const {
  const std::string text = WEIR_TRY(manifest::to_utf8(kSource, request.body));
  if (trim(text).empty()) return manifest::Value{.kind = manifest::Value::Kind::Map, .position = {.line = 1}};
  if (!lower(request.headers.find("Content-Type").value_or("")).contains("yaml")) {
    return manifest::read_json(kSource, text, manifest::kMostValues);
  }
  std::vector<manifest::Value> documents = WEIR_TRY(manifest::read_resources(kSource, text));
  if (documents.size() != 1)
    return fail(ErrorCode::Invalid, "this route takes one document, and the request has {}",
                documents.size());
  return std::move(documents.front());
}

Result<> Call::offload(Step step) {
  services.workers.post(
      [self = shared_from_this(), step = std::move(step)]() mutable { self->conclude(step(*self)); });
  return {};
}

Result<> Call::read(Reader reader) {
  services.owner.read([self = shared_from_this(), reader = std::move(reader)](
                          Result<const control::State*> state, store::Store&) mutable {
    self->conclude(state ? reader(*self, **state) : Failure(state.error()));
  });
  return {};
}

Result<> Call::write(Writer writer) {
  // Even a refusal waits for the commit, since it may rest on an earlier change of the same round.
  auto written = std::make_shared<Result<Reader>>();
  services.owner.write(
      [this, written, writer = std::move(writer)](control::Controller& controller,
                                                  store::Store& store) mutable {
        if (const auto& shortage = services.owner.shortage(); shortage && !is_relief) {
          *written = fail(ErrorCode::Unavailable, "{}", shortage->reason);
          return;
        }
        *written = is_current(caller, controller.state())
                       ? writer(*this, controller, store)
                       : fail(ErrorCode::Conflict,
                              "your key or your roles changed just as this arrived; send it again");
      },
      [self = shared_from_this(), written](Result<const control::State*> state, store::Store&) {
        self->conclude([&]() -> Result<> {
          if (!state) return Failure(state.error());
          return WEIR_TRY(std::move(*written))(*self, **state);
        }());
      });
  return {};
}

Result<> Call::respond(net::Response response) {
  responder_.respond(std::move(response));
  return {};
}

void Call::conclude(const Result<>& result) {
  if (result) return;
  net::Response response = dialect->refuse(*this, result.error());
  if (retry_after_) {
    response.status = 429;
    response.headers.add("Retry-After", std::to_string(*retry_after_ / 1s));
  }
  if (response.status >= 500) ++services.meters.server_errors;
  responder_.respond(std::move(response));
}

}  // namespace weir::api
