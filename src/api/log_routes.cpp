#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

constexpr std::size_t kLargestPart = 1 << 20;

struct Cursor {
  JobId job;
  std::optional<int> attempt;
  int rank;
  std::int64_t offset;
};

/// What follows the end of an attempt's log. The job was looked at before the log is read, so the log of an
/// attempt that had ended by then is whole.
LogState state_at_end(const Job& job, int attempt) {
  const auto attempts = std::ssize(job.attempts);
  if (is_finished(job.state) && attempt >= attempts) return LogState::Complete;
  return attempt <= attempts && job.attempts[attempt - 1].ended_at ? LogState::Superseded : LogState::Open;
}

Result<> reply_with_part(Call& call, const Cursor& cursor, const Job& job, Polls::Ticket& ticket) {
  const int attempts = static_cast<int>(job.attempts.size());
  const int attempt = cursor.attempt.value_or(std::max(attempts, 1));
  if (attempt > attempts + (is_finished(job.state) && attempt > 1 ? 0 : 1)) {
    return fail(ErrorCode::NotFound, "job {} has had {}", job.id, counted(attempts, "attempt"));
  }
  net::Response response;
  if (attempt <= attempts && cursor.rank < std::ssize(job.attempts[attempt - 1].ranks)) {
    const std::string key = store::log_key(job.attempts[attempt - 1].ranks[cursor.rank].id);
    response.body = WEIR_TRY(call.services.blobs.read(key, cursor.offset, kLargestPart));
    if (response.body.size() == kLargestPart)
      response.headers.add("Weir-Log-Size", std::to_string(WEIR_TRY(call.services.blobs.size(key))));
  }
  const Timeout kept = call.services.keep_logs;
  if (response.body.empty() && cursor.offset == 0 && attempts > 0 && job.conclusion &&
      kept.from(job.conclusion->at).value_or(Time::max()) < os::now())
    return fail(ErrorCode::NotFound, "job {} ended at {}, and the server keeps logs for {}", job.id,
                job.conclusion->at, kept);
  const LogState state = response.body.size() == kLargestPart ? LogState::More : state_at_end(job, attempt);
  if (state == LogState::Open && response.body.empty() && ticket.may_wait()) {
    ticket.wait();
    return {};
  }
  // A browser must never take a job's output for a page.
  response.headers.add("Content-Type", "text/plain; charset=utf-8");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.headers.add(std::string(kAttemptHeader), std::to_string(attempt));
  response.headers.add(std::string(kLogStateHeader), to_text(state));
  return call.respond(std::move(response));
}

Result<> check(Call& call, const Cursor& cursor, Polls::Ticket ticket) {
  JobsFound read_log = [cursor, ticket = std::move(ticket)](
                           Call& call, std::vector<JobSnapshot> jobs) mutable -> Result<> {
    Job& job = jobs.front().job;
    if (job.id != cursor.job)
      return fail(ErrorCode::Invalid, "job {} is an array; name one element, such as {}", cursor.job, job.id);
    return call.offload([cursor, job = std::move(job), ticket = std::move(ticket)](Call& call) mutable {
      return reply_with_part(call, cursor, job, ticket);
    });
  };
  return call.read(
      [id = cursor.job, read_log = std::move(read_log)](Call& call, const control::State& state) mutable {
        return find_jobs(call, state, id, std::move(read_log));
      });
}

Result<> get_log(Call& call) {
  const JobId job = WEIR_TRY(parse<JobId>(call.name));
  const Cursor cursor{.job = job,
                      .attempt = WEIR_TRY(call.parameter<int>("attempt")),
                      .rank = WEIR_TRY(call.parameter<int>("rank")).value_or(0),
                      .offset = WEIR_TRY(call.parameter<std::int64_t>("offset")).value_or(0)};
  if (cursor.attempt.value_or(1) < 1 || cursor.rank < 0 || cursor.offset < 0)
    return fail(ErrorCode::Invalid, "attempts count from 1, and ranks and offsets from 0");
  call.services.polls.start(job, WEIR_TRY(patience_of(call)),
                            [cursor, waiting = call.shared_from_this()](Polls::Ticket ticket) {
                              waiting->conclude(check(*waiting, cursor, std::move(ticket)));
                            });
  return {};
}

}  // namespace

void add_log_routes(Routes& routes) {
  routes.push_back(
      {.method = "GET",
       .path = native("/jobs/{name}/logs"),
       .gate = Gate::User,
       .summary = "Gives up to 1 MiB of an attempt's output. The header Weir-Attempt names the attempt, and "
                  "Weir-Log-State says "
                  "what follows: more (ask again), open (nothing yet), superseded (go on with the next "
                  "attempt) or complete. With more, Weir-Log-Size says how much is stored.",
       .parameters =
           {{"attempt", "From 1. Default: the latest."},
            {"rank", "Which node of a gang, from 0. Default 0. One that the attempt lacks has an empty log."},
            {"offset", "In bytes. Default 0."},
            {"wait", "If there is nothing yet, hold the reply for at most this long, up to 1m."}},
       .handle = get_log});
}

}  // namespace weir::api
