#include "cli/remote_command.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/stdio.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/signals.hpp"
#include "protocol/numbers.hpp"

namespace weir::cli {
namespace {

using Kind = protocol::Packet::Kind;

protocol::Terminal own_terminal() {
  winsize size{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0) size = {.ws_row = 24, .ws_col = 80};
  return {
      .type = os::environment_variable("TERM").value_or("dumb"), .rows = size.ws_row, .columns = size.ws_col};
}

class RemoteCommand {
 public:
  RemoteCommand(net::EventLoop& loop, std::unique_ptr<protocol::Stream> stream, os::Pipe pipe,
                bool has_terminal)
      : loop_(loop), stream_(std::move(stream)), has_terminal_(has_terminal), stdio_(loop, std::move(pipe)) {}

  Result<protocol::Exit> run() {
    stream_->watch([this] { pump(); });
    loop_.run();
    raw_mode_.reset();
    return std::move(end_).value();
  }

 private:
  void pump() {
    if (end_) return;
    if (stream_->has_opened() && signals_.empty()) take_over();
    while (!stdio_.is_writing() && !end_) {
      const auto packet = protocol::leading_packet(received_);
      if (!packet) return finish(Failure(packet.error()));
      if (*packet) {
        handle(**packet);
        received_.erase(0, (*packet)->size());
      } else if (stream_->input().empty()) {
        if (stream_->is_at_end()) return finish(Failure(why_cut_off()));
        break;
      } else {
        received_ += stream_->input();
        stream_->consume(stream_->input().size());
      }
    }
    if (stream_->has_opened() && untaken_ + protocol::kLargestPayload <= protocol::kInputWindow)
      stdio_.read([this](const std::string& input) { on_input(input); });
  }

  /// Until the command runs, signals and keys mean what they usually do.
  void take_over() {
    const auto on = [this](int number, net::Task task) {
      signals_.push_back(loop_.on_signal(number, std::move(task)));
    };
    if (!has_terminal_) {
      for (const Signal signal : {Signal::Int, Signal::Term, Signal::Usr1, Signal::Usr2})
        on(os::number_of(signal), [this, signal] { send(Kind::Signal, to_text(signal)); });
      return;
    }
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE})
      on(number, [this, number] { finish(protocol::Exit{.code = 128 + number}); });
    on(SIGWINCH, [this] { send_size(); });
    // It may have changed since the command was asked for.
    send_size();
    if (::isatty(STDIN_FILENO) != 0) raw_mode_.emplace();
  }

  void handle(const protocol::Packet& packet) {
    switch (packet.kind) {
      case Kind::Output: return write(STDOUT_FILENO, std::string(packet.payload));
      case Kind::Errors: return write(STDERR_FILENO, std::string(packet.payload));
      case Kind::Notice:
        return write(STDERR_FILENO, raw_mode_ ? fmt::format("\r\nweir: {}\r\n", printable(packet.payload))
                                              : fmt::format("weir: {}\n", printable(packet.payload)));
      case Kind::Taken:
        untaken_ -= std::min<std::size_t>(protocol::leading_number(packet.payload), untaken_);
        return;
      case Kind::Exit: return finish(manifest::from_json<protocol::Exit>(packet.payload));
      default: return;
    }
  }

  void write(int descriptor, std::string data) {
    stdio_.write(descriptor, std::move(data),
                 [this](const Result<>& written) { written ? pump() : finish(Failure(written.error())); });
  }

  void on_input(const std::string& input) {
    untaken_ += input.size();
    send(input.empty() ? Kind::InputEnd : Kind::Input, input);
    pump();
  }

  void send_size() { send(Kind::Resize, manifest::to_json(own_terminal())); }

  void send(Kind kind, std::string_view payload) {
    stream_->write(protocol::Packet{.kind = kind, .payload = payload}.encode());
  }

  Error why_cut_off() const {
    return stream_->failure().value_or(
        fail(ErrorCode::Unavailable, "the job has ended, and the command with it").error());
  }

  void finish(Result<protocol::Exit> end) {
    if (!end_) end_ = std::move(end);
    loop_.stop();
  }

  net::EventLoop& loop_;
  std::unique_ptr<protocol::Stream> stream_;
  bool has_terminal_;
  std::string received_;
  std::size_t untaken_ = 0;
  std::vector<net::Subscription> signals_;
  std::optional<RawMode> raw_mode_;
  std::optional<Result<protocol::Exit>> end_;
  Stdio stdio_;
};

}  // namespace

Checked<protocol::Exit> run_remotely(Attachment& attachment, net::EventLoop& loop,
                                     std::vector<std::string> words, bool with_terminal) {
  protocol::Command command{.words = std::move(words)};
  if (with_terminal) command.terminal = own_terminal();
  auto stream = WEIR_TRY(attachment.open({.command = std::move(command)}));
  os::Pipe pipe = WEIR_TRY(os::make_pipe());
  Result<protocol::Exit> exit = RemoteCommand(loop, std::move(stream), std::move(pipe), with_terminal).run();
  if (exit) return *exit;
  return std::unexpected(attachment.problem_of(std::move(exit).error()));
}

}  // namespace weir::cli
