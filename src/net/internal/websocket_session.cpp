#include "net/internal/websocket_session.hpp"

#include <chrono>

#include "model/text.hpp"
#include "model/time.hpp"

namespace weir::net {
namespace {

using Clock = std::chrono::steady_clock;

/// Silence is counted in ticks and not by the clock, so that an end that was itself paused blames nobody.
constexpr int kSilentTicksUntilDead = 4;

/// A peer that has this much yet to read needs no pong to hear from us. Nor may it pile pongs up.
constexpr std::size_t kLargestBacklogForPongs = 64 << 10;

/// The payloads of close frames start with these.
constexpr std::string_view kNormalClosure = "\x03\xe8";
constexpr std::string_view kProtocolError = "\x03\xea";
constexpr std::string_view kMessageTooBig = "\x03\xf1";

class WebSocketSession final : public WebSocket, private Connection::Listener {
 public:
  WebSocketSession(EventLoop& loop, std::unique_ptr<Connection> connection, Role role,
                   WebSocketOptions options)
      : loop_(loop), connection_(std::move(connection)), role_(role), options_(options) {
    connection_->set_listener(this);
  }

  void start(Handlers handlers) override {
    ensure(!handlers_, "a WebSocket is started once");
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    if (!connection_) return;
    connection_->resume_reading();
    schedule_tick();
    // Frames may have come right behind the handshake.
    loop_.post([this, self = lifetime_.observe()] {
      if (!self.expired()) deliver_input();
    });
  }

  void send(std::string_view payload, bool binary) override {
    send_frame(binary ? Opcode::Binary : Opcode::Text, payload);
  }

  void close() override { start_closing(kNormalClosure, "this end closed the connection"); }

  Duration silence() const override { return std::chrono::floor<Duration>(Clock::now() - last_heard_); }

  std::size_t backlog() const override { return connection_ ? connection_->backlog() : 0; }

 private:
  bool is_open() const { return !close_reason_; }

  void on_input() override {
    last_heard_ = Clock::now();
    heard_this_tick_ = true;
    deliver_input();
  }

  void on_sent() override {
    // Input is discarded while closing, so a peer shows that it is alive by reading.
    if (!is_open()) heard_this_tick_ = true;
  }

  void on_end(Ending ending) override {
    const auto self = lifetime_.observe();
    deliver_input();
    if (!self.expired()) drop(std::move(ending.reason));
  }

  void deliver_input() {
    ensure(handlers_ || !is_open(), "a WebSocket is started before the loop runs again");
    const auto self = lifetime_.observe();
    const auto handlers = handlers_;
    std::size_t used = 0;
    while (is_open()) {
      const std::string_view input = connection_->input().substr(used);
      const auto frame = next_frame(input);
      if (!frame) return refuse(frame.error());
      if (!*frame) return connection_->consume(used);
      const FrameHeader& header = **frame;
      used += header.size + header.payload_size;

      if (header.is_control()) {
        on_control(header, input);
        continue;
      }
      if (header.opcode != Opcode::Continuation) message_kind_ = header.opcode;
      append_payload(message_, header, input);
      if (!header.is_last) continue;
      const bool binary = std::exchange(message_kind_, std::nullopt) == Opcode::Binary;
      handlers->on_message(std::exchange(message_, {}), binary);
      if (self.expired()) return;
    }
  }

  /// The header of the frame that starts `input`, once all of that frame is there.
  Result<std::optional<FrameHeader>> next_frame(std::string_view input) const {
    auto header = WEIR_TRY(decode_frame_header(role_, input));
    if (!header) return std::nullopt;
    if (!header->is_control()) {
      if ((header->opcode == Opcode::Continuation) != message_kind_.has_value()) {
        return fail(ErrorCode::Invalid, "the fragments of a message are out of order");
      }
      if (header->payload_size > options_.largest_frame - message_.size()) {
        return fail(ErrorCode::TooLarge, "a message is larger than the limit of {} bytes",
                    options_.largest_frame);
      }
    }
    if (input.size() - header->size < header->payload_size) return std::nullopt;
    return header;
  }

  void on_control(const FrameHeader& header, std::string_view input) {
    std::string payload;
    append_payload(payload, header, input);
    if (header.opcode == Opcode::Ping && backlog() <= kLargestBacklogForPongs)
      send_frame(Opcode::Pong, payload);
    if (header.opcode != Opcode::Close) return;
    std::string reason = Ending{}.reason;
    if (payload.size() > kNormalClosure.size())
      reason += ": " + printable(payload.substr(kNormalClosure.size()));
    start_closing(kNormalClosure, std::move(reason));
  }

  void send_frame(Opcode opcode, std::string_view payload) {
    if (!is_open()) return;
    if (backlog() > options_.largest_backlog) return drop("the other end is too far behind in reading");
    connection_->send(encode_frame(role_, opcode, payload));
    sent_this_tick_ = true;
  }

  void schedule_tick() {
    timer_ = loop_.after(options_.dead_after / (kSilentTicksUntilDead + 1), [this] { tick(); });
  }

  void tick() {
    const bool heard = std::exchange(heard_this_tick_, false);
    const bool sent = std::exchange(sent_this_tick_, false);
    silent_ticks_ = heard ? 0 : silent_ticks_ + 1;
    if (silent_ticks_ == kSilentTicksUntilDead) {
      return drop(fmt::format("the other end was silent for {}", TextForm<Duration>::print(silence())));
    }
    schedule_tick();
    // An end that only listens pings too: its peer's own pings may be stuck behind a long backlog.
    if (!heard || !sent) send_frame(Opcode::Ping, {});
  }

  void refuse(const Error& error) {
    const std::string_view code = error.code == ErrorCode::TooLarge ? kMessageTooBig : kProtocolError;
    start_closing(std::string(code) + error.message, error.message);
  }

  void start_closing(std::string_view close_payload, std::string reason) {
    if (!is_open()) return;
    close_reason_ = std::move(reason);
    silent_ticks_ = 0;
    connection_->send(encode_frame(role_, Opcode::Close, close_payload));
    connection_->finish();
  }

  /// An earlier reason to close takes precedence.
  void drop(std::string reason) {
    if (is_open()) close_reason_ = std::move(reason);
    connection_.reset();
    timer_ =
        loop_.after(0s, [this] { std::exchange(handlers_, nullptr)->on_close(close_reason_.value_or("")); });
  }

  EventLoop& loop_;
  /// Null once dropped.
  std::unique_ptr<Connection> connection_;
  Role role_;
  WebSocketOptions options_;
  /// Shared with the running call, since a handler may destroy the session.
  std::shared_ptr<Handlers> handlers_;
  /// The fragments so far.
  std::string message_;
  std::optional<Opcode> message_kind_;
  std::optional<std::string> close_reason_;
  Clock::time_point last_heard_ = Clock::now();
  bool heard_this_tick_ = true;
  bool sent_this_tick_ = false;
  int silent_ticks_ = 0;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<WebSocket> make_websocket(EventLoop& loop, std::unique_ptr<Connection> connection, Role role,
                                          WebSocketOptions options) {
  return std::make_unique<WebSocketSession>(loop, std::move(connection), role, options);
}

}  // namespace weir::net
