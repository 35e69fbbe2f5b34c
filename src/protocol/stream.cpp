#include "protocol/stream.hpp"

#include <algorithm>

#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "protocol/numbers.hpp"

namespace weir::protocol {
namespace {

constexpr std::size_t kHeaderSize = 1 + kNumberSize;
constexpr std::size_t kLargestData = 64 << 10;
constexpr std::size_t kSmallestGrant = kStreamWindow / 4;
constexpr std::size_t kLongestReason = 4096;

/// Its code in one byte, then its message. Empty for none.
std::string encode(const std::optional<Error>& failure) {
  return failure ? static_cast<char>(failure->code) + failure->message : "";
}

std::optional<Error> decode_failure(std::string_view payload) {
  if (payload.empty()) return std::nullopt;
  return Error{.code = std::min(static_cast<ErrorCode>(payload.front()), ErrorCode::Internal),
               .message = printable(payload.substr(1, kLongestReason))};
}

}  // namespace

Stream::Stream(Multiplexer& owner, std::int64_t number, AttemptId attempt)
    : owner_(&owner), number_(number), attempt_(attempt) {
  owner.streams_.emplace(number, this);
}

void Stream::watch(std::move_only_function<void()> on_change) {
  on_change_ = std::make_shared<std::move_only_function<void()>>(std::move(on_change));
}

void Stream::accept() {
  if (!is_closed() && !std::exchange(has_opened_, true)) owner_->send(Multiplexer::Kind::Accept, number_);
}

void Stream::consume(std::size_t count) {
  ensure(count <= input_.size(), "only input that has arrived is consumed");
  input_.erase(0, count);
  consumed_ += count;
  if (is_closed() || consumed_ < kSmallestGrant) return;
  owner_->send(Multiplexer::Kind::Credit, number_, bytes_of(std::exchange(consumed_, 0)));
}

void Stream::write(std::string_view data) {
  if (is_closed() || is_ending_) return;
  queued_ += data;
  flush();
}

void Stream::end() {
  is_ending_ = true;
  if (!is_closed()) flush();
}

void Stream::close(std::optional<Error> failure) {
  if (is_closed()) return;
  if (!failure && !queued_.empty())
    failure = fail(ErrorCode::Unavailable, "the other end left before it had sent everything").error();
  owner_->send(Multiplexer::Kind::Close, number_, encode(failure));
  detach(std::move(failure));
}

void Stream::flush() {
  const std::size_t total = std::min(queued_.size(), credit_);
  for (std::size_t sent = 0; sent < total; sent += kLargestData) {
    owner_->send(Multiplexer::Kind::Data, number_,
                 std::string_view(queued_).substr(sent, std::min(total - sent, kLargestData)));
  }
  queued_.erase(0, total);
  credit_ -= total;
  if (is_ending_ && queued_.empty() && !std::exchange(has_ended_, true))
    owner_->send(Multiplexer::Kind::End, number_);
}

void Stream::detach(std::optional<Error> failure) {
  std::exchange(owner_, nullptr)->streams_.erase(number_);
  failure_ = std::move(failure);
  queued_.clear();
}

void Stream::tell_watcher() const {
  if (const auto on_change = on_change_) (*on_change)();
}

Multiplexer::Multiplexer(Send send, OnOpen on_open) : send_(std::move(send)), on_open_(std::move(on_open)) {}

Multiplexer::~Multiplexer() {
  while (!streams_.empty())
    streams_.begin()->second->detach(fail(ErrorCode::Unavailable, "the connection has ended").error());
}

Result<std::unique_ptr<Stream>> Multiplexer::open(const Target& target) {
  WEIR_TRY(check_room_for(target.attempt));
  const std::string json = manifest::to_json(target);
  if (json.size() > kLargestTarget) {
    return fail(ErrorCode::TooLarge, "the command is longer than {} bytes; put it in a script",
                kLargestTarget);
  }
  send(Kind::Open, ++last_number_, json);
  return std::unique_ptr<Stream>(new Stream(*this, last_number_, target.attempt));
}

Result<> Multiplexer::receive(std::string_view frame) {
  if (frame.size() < kHeaderSize) return fail(ErrorCode::Invalid, "a stream's frame is too short");
  const auto kind = static_cast<Kind>(frame.front());
  const std::int64_t number = leading_number(frame.substr(1));
  const std::string_view payload = frame.substr(kHeaderSize);
  if (kind == Kind::Open) return receive_open(number, payload);

  // It may have crossed this end's Close.
  const auto found = streams_.find(number);
  if (found == streams_.end()) return {};
  Stream& stream = *found->second;
  switch (kind) {
    case Kind::Accept: stream.has_opened_ |= !on_open_; break;
    case Kind::Data:
      if (stream.peer_has_ended_ || stream.input_.size() + stream.consumed_ + payload.size() > kStreamWindow)
        return fail(ErrorCode::Invalid, "a stream has overrun its window");
      stream.input_ += payload;
      break;
    case Kind::Credit: {
      const auto grant = static_cast<std::size_t>(leading_number(payload));
      if (grant > kStreamWindow - stream.credit_)
        return fail(ErrorCode::Invalid, "a stream was granted more than it has sent");
      stream.credit_ += grant;
      stream.flush();
      break;
    }
    case Kind::End: stream.peer_has_ended_ = true; break;
    case Kind::Close: {
      std::optional<Error> failure = decode_failure(payload);
      if (!failure && !stream.has_opened_) failure = fail(ErrorCode::Unavailable, "it was given up").error();
      stream.detach(std::move(failure));
      break;
    }
    default: return {};
  }
  stream.tell_watcher();
  return {};
}

void Multiplexer::lose(const Error& why) {
  while (!streams_.empty()) {
    Stream& stream = *streams_.begin()->second;
    stream.detach(why);
    stream.tell_watcher();
  }
}

void Multiplexer::send(Kind kind, std::int64_t number, std::string_view payload) const {
  send_((static_cast<char>(kind) + bytes_of(number)).append(payload));
}

Result<> Multiplexer::check_room_for(AttemptId attempt) const {
  if (streams_.size() < kMostStreamsPerAttempt) return {};
  const std::size_t own =
      std::ranges::count(streams_, attempt, [](const auto& each) { return each.second->attempt_; });
  if (own < kMostStreamsPerAttempt && streams_.size() < kMostStreams) return {};
  return fail(ErrorCode::Unavailable,
              "too many connections are open: a job may have {} on a node, and a node {}; close some",
              kMostStreamsPerAttempt, kMostStreams);
}

Result<> Multiplexer::receive_open(std::int64_t number, std::string_view payload) {
  if (!on_open_ || number <= last_number_ || payload.size() > kLargestTarget)
    return fail(ErrorCode::Invalid, "a stream was opened out of turn");
  last_number_ = number;
  Target target = WEIR_TRY(manifest::from_json<Target>(payload, "a stream's target"));
  if (const Result<> room = check_room_for(target.attempt); !room) {
    send(Kind::Close, number, encode(room.error()));
    return {};
  }
  std::unique_ptr<Stream> stream(new Stream(*this, number, target.attempt));
  on_open_(std::move(target), std::move(stream));
  return {};
}

bool is_stream_frame(std::string_view frame) {
  return !frame.empty() && (frame.front() & 0x80) != 0;
}

}  // namespace weir::protocol
