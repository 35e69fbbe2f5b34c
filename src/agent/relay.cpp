#include "agent/relay.hpp"

#include "agent/record.hpp"
#include "os/local_socket.hpp"

namespace weir::agent {

void Relay::pass_on(const message::Extend& order) {
  extend(order, 1);
}

void Relay::pass_on(const message::Announce& order) {
  std::ignore = send(order.attempt, {.announcement = order.text});
}

void Relay::open(const protocol::Target& target, std::unique_ptr<protocol::Stream> stream) {
  // Lines outlive their streams for as long as a job does not read what is left.
  if (lines_.size() >= 2 * protocol::kMostStreams)
    return stream->close(fail(ErrorCode::Unavailable, "the node has too many connections open").error());
  Result<os::Fd> answer = send(target.attempt, {.target = target});
  if (!answer) return stream->close(std::move(answer).error());

  const auto line = lines_.emplace(lines_.end());
  line->attempt = target.attempt;
  line->stream = std::move(stream);
  line->answer = *std::move(answer);
  line->waiting = loop_.on_readable(line->answer.get(), [this, line] { on_answer(line); });
  line->stream->watch([this, line] {
    if (line->stream->failure()) lines_.erase(line);
  });
}

Result<os::Fd> Relay::send(AttemptId id, const Errand& errand) const {
  return send_errand(WEIR_TRY(connect(id)), errand);
}

Result<os::Fd> Relay::connect(AttemptId id) const {
  auto socket = WEIR_TRY(os::connect_at(state_.attempts_directory(), file_name(id, AttemptFile::Socket)));
  if (!socket) return fail(ErrorCode::Unavailable, "the job is not running on its node");
  return *std::move(socket);
}

void Relay::extend(message::Extend order, int tries) {
  undelivered_.erase(order.attempt);
  if (send(order.attempt, {.warn_after = order.warn_after})) return;
  const auto record = read_record(state_.path_of(order.attempt, AttemptFile::Record));
  if (record && *record && (*record)->conclusion) return;
  undelivered_[order.attempt] =
      loop_.after(backoff(tries, 10ms, 500ms), [this, order, tries] { extend(order, tries + 1); });
}

void Relay::on_answer(Lines::iterator line) {
  std::optional<Result<os::Fd>> answer = read_answer(line->answer);
  if (!answer) return;
  line->waiting.cancel();
  line->answer = os::Fd();

  if (*answer) {
    line->stream->accept();
    line->conduit.emplace(loop_, std::move(line->stream), **std::move(answer),
                          [this, line](const protocol::Stream& /*stream*/) { lines_.erase(line); });
    return;
  }
  Error error = answer->error();
  if (error.code == ErrorCode::NotFound) {
    error = connect(line->attempt) ? fail(ErrorCode::Conflict,
                                          "the job is ending, or was started by an older Weir, which "
                                          "cannot let anyone in")
                                         .error()
                                   : fail(ErrorCode::Unavailable, "the job has ended").error();
  }
  line->stream->close(std::move(error));
  lines_.erase(line);
}

}  // namespace weir::agent
