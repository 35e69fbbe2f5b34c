#include "cli/follow.hpp"

#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

constexpr Duration kLongPoll = 30s;

/// Tells the user why a job waits, each time that changes.
class WaitReporter {
 public:
  /// How long the next request for the log may be held.
  Duration patience() const {
    if (is_running_) return kLongPoll;
    return said_.empty() ? 500ms : 2000ms;
  }

  void heard_output() { is_running_ = true; }

  Checked<> heard_nothing(Client& client, const std::string& job) {
    if (is_running_) return {};
    const auto found = WEIR_TRY(client.fetch_as<JobResource>({.path = path_of("jobs", job)}));
    is_running_ = found.status.state != JobState::Queued;
    if (is_running_ || said_ == describe_state(found)) return {};
    said_ = describe_state(found);
    notify(said_);
    return {};
  }

 private:
  bool is_running_ = false;
  std::string said_;
};

/// Prints one attempt's log, and says what follows it.
Checked<LogState> print_attempt(Client& client, const std::string& job, int attempt,
                                const LogOptions& options) {
  const bool follow = options.follow;
  WaitReporter reporter;
  for (std::size_t offset = 0;;) {
    ApiRequest request{.path = path_of("jobs", job) + "/logs"};
    request.query.add("attempt", std::to_string(attempt));
    request.query.add("offset", std::to_string(offset));
    if (follow) request.query.add("wait", to_text(reporter.patience()));
    Checked<net::Response> part = client.send(request);
    // The job was cancelled while it waited for this attempt.
    if (!part && part.error().error.code == ErrorCode::NotFound && attempt > 1 && !options.attempt)
      return LogState::Complete;
    if (!part) return std::unexpected(std::move(part).error());

    WEIR_TRY(print(part->body));
    offset += part->body.size();
    const LogState state = WEIR_TRY(parse<LogState>(part->headers.find(kLogStateHeader).value_or("")));
    if (state != LogState::More && (state != LogState::Open || !follow)) return state;
    if (part->body.empty()) {
      WEIR_TRY(reporter.heard_nothing(client, job));
    } else {
      reporter.heard_output();
    }
  }
}

}  // namespace

Checked<> print_log(Client& client, const std::string& job, LogOptions options) {
  for (int attempt = options.attempt.value_or(1);; ++attempt) {
    const LogState after = WEIR_TRY(print_attempt(client, job, attempt, options));
    if (after != LogState::Superseded || options.attempt) return {};
    notify(fmt::format("end of attempt {} of job {}", attempt, job));
  }
}

Checked<JobResource> await_job(Client& client, const std::string& job, Duration deadline) {
  while (true) {
    ApiRequest request{.path = path_of("jobs", job)};
    request.query.add("wait", to_text(std::clamp(deadline - os::uptime(), 0ms, kLongPoll)));
    JobResource found = WEIR_TRY(client.fetch_as<JobResource>(request));
    if (is_finished(found.status.state) || os::uptime() >= deadline) return found;
  }
}

std::string describe_state(const JobResource& job) {
  const JobStatus& status = job.status;
  if (status.state == JobState::Cancelled)
    return fmt::format("job {} was {}", job.metadata.name, status.message);
  return fmt::format("job {} {}{}{}{}", job.metadata.name, is_finished(status.state) ? "" : "is ",
                     status.state, status.message.empty() ? "" : ": ", status.message);
}

}  // namespace weir::cli
