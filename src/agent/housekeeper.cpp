#include "agent/housekeeper.hpp"

#include "agent/download.hpp"
#include "os/environment.hpp"
#include "os/log.hpp"

namespace weir::agent {
namespace {

constexpr Duration kScriptInterval = 50ms;

Environment environment_of_scripts(const Options& options) {
  Environment environment = os::environment();
  environment["WEIR_NODE_NAME"] = options.name;
  environment["WEIR_NODE_GROUP"] = options.group;
  return environment;
}

}  // namespace

Housekeeper::Housekeeper(net::EventLoop& loop, const Options& options, const StateDirectory& state,
                         Handlers handlers)
    : loop_(loop),
      options_(options),
      handlers_(std::move(handlers)),
      scripts_(state, environment_of_scripts(options),
               [&options](const LifecycleScript& script) { return download(script, options.metadata); }) {}

void Housekeeper::start() {
  // An earlier agent may have stopped attempts for a notice, and the server must hear of that first.
  check_for_notice();
  if (options_.metadata) notice_watch_.emplace(kNoticeInterval, [this] { return watch_for_notice(); });
}

void Housekeeper::prepare(message::Prepare order) {
  if (std::exchange(is_preparing_, true)) return;
  stage_.emplace(kScriptInterval, [this, order = std::move(order)] { return advance(order); });
}

void Housekeeper::check_for_notice() {
  if (const std::optional<Duration> left = time_left()) handlers_.on_notice(*left);
}

std::optional<Duration> Housekeeper::time_left() {
  if (!options_.metadata) return std::nullopt;
  const Result<std::optional<Duration>> left = options_.metadata->time_left();
  if (!has_complained_.exchange(!left) && !left)
    os::log_warning("cannot tell whether this node is being taken back: {}", left.error().message);
  return left.value_or(std::nullopt);
}

os::Repeat Housekeeper::watch_for_notice() {
  const std::optional<Duration> left = time_left();
  if (!left) return os::Repeat::Again;
  loop_.post([this, left = *left] { handlers_.on_notice(left); });
  return os::Repeat::Done;
}

os::Repeat Housekeeper::advance(const message::Prepare& order) {
  std::optional<message::Prepared> report = scripts_.advance(order);
  if (!report) return os::Repeat::Again;
  for (const message::ScriptFailure& failure : report->failures)
    os::log_warning("the script \"{}\" failed: {}", failure.script, failure.reason);
  loop_.post([this, report = *std::move(report)] {
    is_preparing_ = false;
    handlers_.on_prepared(report);
  });
  return os::Repeat::Done;
}

}  // namespace weir::agent
