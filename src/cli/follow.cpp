#include "cli/follow.hpp"

#include <list>

#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

constexpr Duration kLongPoll = 30s;

bool may_be_gang(const JobSpec& spec) {
  return spec.nodes > 1 || spec.total_gpus > 1;
}

/// Cuts one rank's output into whole lines, and puts its number before each.
class Labeller {
 public:
  explicit Labeller(int rank) : label_(fmt::format("[{}] ", rank)) {}

  /// The lines that `output` completes.
  std::string feed(std::string_view output) {
    // A progress bar may never end its line.
    constexpr std::size_t kLongestLine = 64 << 10;
    std::string lines;
    for (std::size_t end = output.find('\n'); end != std::string_view::npos; end = output.find('\n')) {
      lines.append(label_).append(std::exchange(partial_, {})).append(output.substr(0, end + 1));
      output.remove_prefix(end + 1);
    }
    partial_ += output;
    return partial_.size() > kLongestLine ? lines + flush() : lines;
  }

  std::string flush() { return partial_.empty() ? "" : label_ + std::exchange(partial_, {}) + '\n'; }

 private:
  std::string label_;
  std::string partial_;
};

/// Prints the logs of one attempt, which need not have begun.
class AttemptPrinter {
 public:
  AttemptPrinter(Client& client, const JobResource& job, int attempt, const LogOptions& options)
      : client_(client),
        job_(job.metadata.name),
        attempt_(attempt),
        options_(options),
        knows_ranks_(options.rank || !may_be_gang(job.spec)),
        streams_{{.rank = options.rank.value_or(0)}} {
    learn_from(job.status);
  }

  /// Says whether a later attempt follows.
  Checked<bool> run() {
    for (bool is_quiet = true; !streams_.empty();) {
      // One request of each sweep waits for output, and only if the last sweep brought none.
      Duration wait = is_quiet ? patience() : 0ms;
      is_quiet = true;
      for (auto stream = streams_.begin(); stream != streams_.end();) {
        if (WEIR_TRY(print_part(*stream, std::exchange(wait, 0ms)))) is_quiet = false;
        stream = stream->is_over ? streams_.erase(stream) : std::next(stream);
      }
      if (is_quiet && !has_begun_ && !streams_.empty()) WEIR_TRY(look_at_job());
    }
    return is_superseded_;
  }

 private:
  struct Stream {
    int rank = 0;
    std::size_t offset = 0;
    std::optional<Labeller> labeller;
    bool is_over = false;
  };

  /// How long the next request for a log may be held.
  Duration patience() const {
    if (!options_.follow) return 0ms;
    if (streams_.size() > 1) return 200ms + 10ms * std::ssize(streams_);
    if (has_begun_) return kLongPoll;
    return said_.empty() ? 500ms : 2000ms;
  }

  void learn_from(const JobStatus& status) {
    has_begun_ = attempt_ >= 1 && attempt_ <= std::ssize(status.attempts);
    if (!has_begun_ || std::exchange(knows_ranks_, true)) return;
    const auto ranks = std::ssize(status.attempts[attempt_ - 1].ranks);
    if (ranks > 1) streams_.front().labeller.emplace(0);
    for (int rank = 1; rank < ranks; ++rank) streams_.push_back({.rank = rank, .labeller = Labeller(rank)});
  }

  /// Tells the user why the job waits, each time that changes.
  Checked<> look_at_job() {
    const auto job = WEIR_TRY(client_.fetch_as<JobResource>({.path = path_of("jobs", job_)}));
    learn_from(job.status);
    if (!options_.follow || has_begun_ || job.status.state != JobState::Queued ||
        said_ == describe_state(job))
      return {};
    said_ = describe_state(job);
    notify(said_);
    return {};
  }

  /// Says whether there was any output.
  Checked<bool> print_part(Stream& stream, Duration wait) {
    ApiRequest request{.path = path_of("jobs", job_) + "/logs"};
    request.query.add("attempt", std::to_string(attempt_));
    request.query.add("rank", std::to_string(stream.rank));
    request.query.add("offset", std::to_string(stream.offset));
    if (wait > 0ms) request.query.add("wait", to_text(wait));
    Checked<net::Response> part = client_.send(request);
    // The job was cancelled while it waited for this attempt.
    stream.is_over =
        !part && part.error().error.code == ErrorCode::NotFound && attempt_ > 1 && !options_.attempt;
    if (stream.is_over) return false;
    if (!part) return std::unexpected(std::move(part).error());

    const std::string& output = part->body;
    const LogState state = WEIR_TRY(parse<LogState>(part->headers.find(kLogStateHeader).value_or("")));
    stream.offset += output.size();
    stream.is_over = state != LogState::More && (state != LogState::Open || !options_.follow);
    is_superseded_ |= state == LogState::Superseded;
    has_begun_ |= !output.empty();
    if (!knows_ranks_ && (has_begun_ || stream.is_over)) WEIR_TRY(look_at_job());

    WEIR_TRY(print(stream.labeller ? stream.labeller->feed(output) : output));
    if (stream.labeller && stream.is_over) WEIR_TRY(print(stream.labeller->flush()));
    return !output.empty();
  }

  Client& client_;
  std::string job_;
  int attempt_;
  const LogOptions& options_;
  bool knows_ranks_;
  /// Those that may have more. The first stands for all until their number is known.
  std::list<Stream> streams_;
  bool has_begun_ = false;
  bool is_superseded_ = false;
  std::string said_;
};

/// A rank that the job does not have must not pass for one that printed nothing.
Result<> check_rank(const JobResource& job, int rank) {
  std::int64_t most = job.spec.nodes.value_or(1);
  if (job.spec.total_gpus && job.status.attempts.empty()) most = *job.spec.total_gpus;
  for (const AttemptStatus& attempt : job.status.attempts) most = std::max(most, std::ssize(attempt.ranks));
  if (rank < most) return {};
  return fail(ErrorCode::NotFound, "job {} has no rank {}; its last is {}", job.metadata.name, rank,
              most - 1);
}

std::string describe_end(const JobResource& job, int number) {
  std::string end = fmt::format("end of attempt {} of job {}", number, job.metadata.name);
  if (number > std::ssize(job.status.attempts)) return end;
  const AttemptStatus& attempt = job.status.attempts[number - 1];
  if (attempt.cause == Cause::Preempted && attempt.preemption)
    return fmt::format("{}: it was {}, and went back to the queue", end, summary(*attempt.preemption));
  return attempt.message.empty() ? end : fmt::format("{}: {}", end, attempt.message);
}

}  // namespace

Checked<> print_log(Client& client, const JobResource& job, const LogOptions& options) {
  WEIR_TRY(check_rank(job, options.rank.value_or(0)));
  JobResource latest = job;
  for (int attempt = options.attempt.value_or(1);; ++attempt) {
    const bool is_superseded = WEIR_TRY(AttemptPrinter(client, latest, attempt, options).run());
    if (!is_superseded || options.attempt) return {};
    latest = WEIR_TRY(client.fetch_as<JobResource>({.path = path_of("jobs", job.metadata.name)}));
    notify(describe_end(latest, attempt));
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
