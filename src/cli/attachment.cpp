#include "cli/attachment.hpp"

#include <thread>

#include "cli/follow.hpp"
#include "cli/terminal.hpp"

namespace weir::cli {
namespace {

/// A job that starts at once is not worth a word.
constexpr int kQuietTries = 4;

}  // namespace

Checked<std::unique_ptr<Attachment>> Attachment::await(Client& client, net::EventLoop& loop,
                                                       const Place& place) {
  const std::string path = path_of("jobs", place.job);
  ApiRequest request{.path = path + "/streams"};
  request.query.add("rank", std::to_string(place.rank));
  client.outlast_restarts();

  std::string said;
  int failed_dials = 0;
  for (int tries = 1;; ++tries) {
    JobResource job = WEIR_TRY(client.fetch_as<JobResource>({.path = path}));
    if (is_finished(job.status.state)) return fail(ErrorCode::Conflict, "{}", describe_state(job));
    auto socket = client.dial(loop, request);
    if (socket) {
      // It may have started between the two requests, and only then is its end known.
      if (job.status.state != JobState::Running) job = WEIR_TRY(client.fetch_as<JobResource>({.path = path}));
      return std::unique_ptr<Attachment>(new Attachment(std::move(job), *std::move(socket)));
    }

    const Problem& problem = socket.error();
    // The server may have stopped between the two requests, but not time after time.
    failed_dials = problem.exit_code == kServerNotReached ? failed_dials + 1 : 0;
    const bool is_passing = problem.error.code == ErrorCode::Unavailable || failed_dials == 1;
    // The job may have finished just now, and then the next look says how.
    if (!is_passing && !is_finished(WEIR_TRY(client.fetch_as<JobResource>({.path = path})).status.state))
      return std::unexpected(problem);
    const std::string why =
        job.status.state == JobState::Queued ? describe_state(job) : problem.error.message;
    if (is_passing && tries > kQuietTries && std::exchange(said, why) != why) notify(why);
    std::this_thread::sleep_for(backoff(tries, 20ms, 1s));
  }
}

Attachment::Attachment(JobResource job, std::unique_ptr<net::WebSocket> socket)
    : job_(std::move(job)),
      socket_(std::move(socket)),
      streams_([this](std::string_view frame) { socket_->send(frame, /*binary=*/true); }) {
  socket_->start({.on_message =
                      [this](const std::string& frame, bool /*binary*/) {
                        if (const Result<> taken = streams_.receive(frame); !taken)
                          lose(taken.error().message);
                      },
                  .on_close = [this](const std::string& reason) { lose(reason); }});
}

Result<std::unique_ptr<protocol::Stream>> Attachment::open(const protocol::Target& target) {
  if (loss_) return Failure(*loss_);
  return streams_.open(target);
}

Problem Attachment::problem_of(Error failure) const {
  const bool is_loss = failure == loss_;
  Problem problem(std::move(failure));
  if (is_loss) problem.exit_code = kServerNotReached;
  return problem;
}

void Attachment::lose(const std::string& reason) {
  if (loss_) return;
  loss_ = fail(ErrorCode::Unavailable, "lost the connection to the server: {}", reason).error();
  socket_->close();
  streams_.lose(*loss_);
}

}  // namespace weir::cli
