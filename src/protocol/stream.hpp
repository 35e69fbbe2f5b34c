#pragma once

// Many byte streams over one WebSocket: between server and agent, and between client and server.
//
// Each direction of each stream has a window of its own, which its reader opens again as it consumes. So a
// reader that stalls holds up only its own writer, and nobody ever has to stop reading the WebSocket.
//
// A frame is binary: its kind, the stream's number in 64 bits, then a payload. Every kind has its top bit
// set, which tells it from a LogChunk. Only one end opens streams, and it never uses a number twice.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/ids.hpp"

namespace weir::protocol {

/// The most that a stream holds unread at either end.
inline constexpr std::size_t kStreamWindow = 256 << 10;
inline constexpr std::size_t kMostStreams = 1024;
/// So that one job cannot take all of its node's.
inline constexpr std::size_t kMostStreamsPerAttempt = kMostStreams / 2;
/// What a WebSocket must be able to queue: every window, and as much again for all else.
inline constexpr std::size_t kLargestBacklog = 2 * kMostStreams * kStreamWindow;
/// As JSON.
inline constexpr std::size_t kLargestTarget = 128 << 10;
/// An agent that knows of streams sends this header as it dials.
inline constexpr std::string_view kStreamsHeader = "Weir-Streams";

struct Terminal {
  /// The value for TERM.
  std::string type;
  int rows = 0;
  int columns = 0;

  static void describe(auto& field) {
    field("type", &Terminal::type);
    field("rows", &Terminal::rows);
    field("columns", &Terminal::columns);
  }
};

struct Command {
  /// Empty for the account's shell.
  std::vector<std::string> words;
  std::optional<Terminal> terminal;

  static void describe(auto& field) {
    field("words", &Command::words);
    field("terminal", &Command::terminal);
  }
};

/// What a stream leads to. With neither a port nor a command it only watches: it carries the attempt's
/// announcements, and ends with it.
struct Target {
  AttemptId attempt;
  /// One on which the attempt's own processes listen. The stream is the TCP connection.
  std::optional<int> port;
  /// To run inside the attempt. The stream carries the packets of `session.hpp`.
  std::optional<Command> command;

  static void describe(auto& field) {
    field("attempt", &Target::attempt);
    field("port", &Target::port);
    field("command", &Target::command);
  }
};

class Multiplexer;

/// One end of a stream. It may outlive its connection, and is then closed. Destroying it closes it.
class Stream {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { close(); }

  /// `on_change` is called whenever something below may have changed, and never from inside a method. It may
  /// destroy the stream.
  void watch(std::move_only_function<void()> on_change);

  /// For the end that did not open it. To refuse, `close` with the reason.
  void accept();
  /// Whether it has been accepted, even if it has closed since.
  bool has_opened() const { return has_opened_; }

  /// What has arrived. To pause the other end, leave it unconsumed. It outlasts a close.
  std::string_view input() const { return input_; }
  void consume(std::size_t count);
  /// All input is consumed, and no more will come. Only `failure` tells whether it was cut short.
  bool is_at_end() const { return input_.empty() && (peer_has_ended_ || is_closed()); }

  /// Takes any amount, even before the stream has opened, and queues what exceeds `room`.
  void write(std::string_view data);
  /// How much would leave at once. A writer that keeps to it takes no memory.
  std::size_t room() const { return is_closed() ? 0 : credit_; }
  /// Nothing more will be written. Reading goes on.
  void end();

  /// Ends both directions. The other end can still read what has left, and learns of `failure`, or that
  /// something queued is lost.
  void close(std::optional<Error> failure = std::nullopt);
  /// By either end, or with the connection. Writes are dropped from then on.
  bool is_closed() const { return owner_ == nullptr; }
  /// Why it was refused or broke off.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  friend class Multiplexer;
  Stream(Multiplexer& owner, std::int64_t number, AttemptId attempt);

  void flush();
  void detach(std::optional<Error> failure);
  void tell_watcher() const;

  Multiplexer* owner_;
  std::int64_t number_;
  AttemptId attempt_;
  /// Shared with the running call.
  std::shared_ptr<std::move_only_function<void()>> on_change_;
  std::string input_;
  /// Consumed, and not yet granted again.
  std::size_t consumed_ = 0;
  std::string queued_;
  std::size_t credit_ = kStreamWindow;
  bool has_opened_ = false;
  bool is_ending_ = false;
  bool has_ended_ = false;
  bool peer_has_ended_ = false;
  std::optional<Error> failure_;
};

/// The streams of one connection. It does no I/O, and is for one thread.
class Multiplexer {
 public:
  using Send = std::function<void(std::string_view frame)>;
  using OnOpen = std::function<void(Target, std::unique_ptr<Stream>)>;

  /// Without `on_open`, this is the end that opens streams.
  explicit Multiplexer(Send send, OnOpen on_open = nullptr);
  Multiplexer(const Multiplexer&) = delete;
  Multiplexer& operator=(const Multiplexer&) = delete;
  /// Closes its streams, and tells nobody.
  ~Multiplexer();

  /// Unavailable if too many are open.
  Result<std::unique_ptr<Stream>> open(const Target& target);

  /// After an error, drop the connection.
  Result<> receive(std::string_view frame);
  /// For when the connection has ended. The watchers that it calls must not destroy this object.
  void lose(const Error& why);

 private:
  friend class Stream;
  enum class Kind : std::uint8_t { Open = 0x80, Accept, Data, Credit, End, Close };

  void send(Kind kind, std::int64_t number, std::string_view payload = {}) const;
  Result<> check_room_for(AttemptId attempt) const;
  Result<> receive_open(std::int64_t number, std::string_view payload);

  Send send_;
  OnOpen on_open_;
  std::int64_t last_number_ = 0;
  std::map<std::int64_t, Stream*> streams_;
};

/// Whether a binary frame is for a Multiplexer.
bool is_stream_frame(std::string_view frame);

}  // namespace weir::protocol
