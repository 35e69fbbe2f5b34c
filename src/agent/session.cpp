#include "agent/session.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "manifest/codec.hpp"
#include "os/pty.hpp"
#include "os/signals.hpp"
#include "protocol/numbers.hpp"

namespace weir::agent {
namespace {

using Buffer = std::array<char, protocol::kLargestPayload>;

/// Output is read only while less than this waits for the client.
constexpr std::size_t kPauseAt = protocol::kLargestPayload;
/// More than a pipe can hold, so that only a process that goes on writing reaches it.
constexpr std::size_t kMostUnsent = 2 << 20;
constexpr std::string_view kEndOfFileKey = "\x04";

/// The submitter's shell may not be on this node, and a service's account may have none.
std::string choose_shell(const Environment& environment) {
  const auto named = environment.find("SHELL");
  for (const std::string& shell :
       {named == environment.end() ? "" : named->second, std::string("/bin/bash")}) {
    const bool refuses = shell.ends_with("/nologin") || shell.ends_with("/false");
    if (!refuses && shell.starts_with('/') && ::access(shell.c_str(), X_OK) == 0) return shell;
  }
  return "/bin/sh";
}

}  // namespace

Result<> Session::run(const protocol::Command& command, os::SpawnOptions options, ProcessTree& tree) {
  has_terminal_ = options.has_terminal = command.terminal.has_value();
  is_shell_ = has_terminal_ && command.words.empty();
  options.command = command.words.empty() ? std::vector{choose_shell(options.environment)} : command.words;

  std::vector<os::Fd> far_ends;
  if (const auto& terminal = command.terminal) {
    os::Pty pty = WEIR_TRY(os::make_pty());
    os::resize_terminal(pty.master, terminal->rows, terminal->columns);
    options.environment["TERM"] = terminal->type;
    options.descriptors.assign(3, pty.slave.get());
    input_ = os::Fd(::fcntl(pty.master.get(), F_DUPFD_CLOEXEC, 0));
    if (!input_) return os::fail_errno("create", "a terminal");
    outputs_[0] = std::move(pty.master);
    far_ends.push_back(std::move(pty.slave));
  } else {
    os::Pipe input = WEIR_TRY(os::make_pipe());
    input_ = std::move(input.writer);
    far_ends.push_back(std::move(input.reader));
    for (os::Fd& output : outputs_) {
      os::Pipe pipe = WEIR_TRY(os::make_pipe());
      output = std::move(pipe.reader);
      far_ends.push_back(std::move(pipe.writer));
    }
    options.descriptors = {far_ends[0].get(), far_ends[1].get(), far_ends[2].get()};
  }
  for (const os::Fd* near : {&input_, &outputs_.front(), &outputs_.back()})
    ::fcntl(near->get(), F_SETFL, O_NONBLOCK);
  if (options.account) {
    // Opening /dev/stdout, or the terminal by its name, takes the right to the thing itself.
    for (const os::Fd& end : far_ends)
      std::ignore = ::fchown(end.get(), static_cast<uid_t>(options.account->uid), -1);
  }
  starting_ = WEIR_TRY(tree.spawn(std::move(options)));
  pid_ = starting_->pid();
  return {};
}

void Session::watch(os::Watchlist& list) const {
  list.add_reader(socket_.get());
  if (has_unsent()) list.add_writer(socket_.get());
  if (starting_) list.add_reader(starting_->descriptor());
  if (!unfed_.empty()) list.add_writer(input_.get());
  if (!has_exited_ && unsent_.size() >= kPauseAt) return;
  for (const os::Fd& output : outputs_) list.add_reader(output.get());
}

std::string Session::step(const os::Watchlist& list) {
  if (starting_ && list.is_ready(starting_->descriptor())) settle_start();
  if (socket_ && list.is_ready(socket_.get())) receive();
  feed_command();
  std::string unread;
  for (std::size_t which = 0; which < outputs_.size(); ++which) {
    if (!outputs_[which] || !list.is_ready(outputs_[which].get())) continue;
    if (has_exited_) {
      unread += read_output(outputs_[which]);
    } else {
      forward_output(which);
    }
  }
  send();
  return unread;
}

void Session::note_exits(const std::map<int, int>& statuses, bool attempt_is_ending) {
  if (!pid_ || !statuses.contains(*pid_)) return;
  const int code = os::exit_code_of(statuses.at(*std::exchange(pid_, std::nullopt)));
  if (starting_) settle_start();
  for (std::size_t which = 0; which < outputs_.size(); ++which) {
    while (socket_ && unsent_.size() < (which + 1) * kMostUnsent && forward_output(which)) {
    }
  }
  queue(Kind::Exit, manifest::to_json(protocol::Exit{.code = start_failure_code_.value_or(code),
                                                     .with_attempt = attempt_is_ending}));
  has_exited_ = true;
  input_ = os::Fd();
  if (has_terminal_) outputs_ = {};
}

void Session::announce(std::string_view text) {
  if (unsent_.size() < kMostUnsent) queue(Kind::Notice, text.substr(0, protocol::kLargestPayload));
}

void Session::hang_up_command() {
  signal(SIGHUP);
  signal(SIGCONT);
  input_ = os::Fd();
  outputs_ = {};
}

void Session::settle_start() {
  const auto executed = std::exchange(starting_, std::nullopt)->await_exec();
  if (executed) return;
  announce(executed.error().error.message);
  start_failure_code_ = executed.error().exit_code;
}

void Session::receive() {
  Buffer buffer;  // NOLINT(*-member-init): only what was read is used.
  const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return lose_client();
  received_.append(buffer.data(), count);
  while (true) {
    const auto packet = protocol::leading_packet(received_);
    if (!packet || unfed_.size() > protocol::kInputWindow + kEndOfFileKey.size()) return lose_client();
    if (!*packet) return;
    obey(**packet);
    received_.erase(0, (*packet)->size());
  }
}

void Session::obey(const protocol::Packet& packet) {
  switch (packet.kind) {
    case Kind::Input: unfed_ += packet.payload; break;
    case Kind::InputEnd:
      if (has_terminal_) unfed_ += kEndOfFileKey;
      input_has_ended_ = true;
      break;
    case Kind::Resize:
      if (const auto size = manifest::from_json<protocol::Terminal>(packet.payload); size && has_terminal_)
        os::resize_terminal(input_, size->rows, size->columns);
      break;
    case Kind::Signal:
      if (const auto named = parse<Signal>(packet.payload)) signal(os::number_of(*named));
      break;
    default: break;
  }
}

void Session::feed_command() {
  if (input_ && !unfed_.empty()) {
    const ssize_t count = ::write(input_.get(), unfed_.data(), unfed_.size());
    if (count > 0) {
      unfed_.erase(0, count);
      if (!input_has_ended_) queue(Kind::Taken, protocol::bytes_of(count));
    } else if (errno != EAGAIN || (has_terminal_ && !outputs_[0])) {
      input_ = os::Fd();
    }
  }
  // Input that cannot be fed is never Taken, so the client stops reading its own.
  if (!input_) unfed_.clear();
  if (input_has_ended_ && unfed_.empty() && !has_terminal_) input_ = os::Fd();
}

std::string Session::read_output(os::Fd& output) {
  if (!output) return {};
  Buffer buffer;  // NOLINT(*-member-init): only what was read is used.
  const ssize_t count = ::read(output.get(), buffer.data(), buffer.size());
  if (count > 0) return {buffer.data(), buffer.data() + count};
  if (count == 0 || errno != EAGAIN) output = os::Fd();
  return {};
}

/// Returns whether there was any.
bool Session::forward_output(std::size_t which) {
  const std::string data = read_output(outputs_.at(which));
  if (!data.empty()) queue(which == 0 ? Kind::Output : Kind::Errors, data);
  return !data.empty();
}

void Session::signal(int number) const {
  // It may not have its own process group yet.
  if (pid_ && ::killpg(*pid_, number) < 0) ::kill(*pid_, number);
}

void Session::queue(Kind kind, std::string_view payload) {
  if (socket_ && !has_exited_) unsent_ += protocol::Packet{.kind = kind, .payload = payload}.encode();
}

void Session::send() {
  if (has_unsent()) {
    const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return lose_client();
    unsent_.erase(0, std::max<ssize_t>(count, 0));
  }
  // Closing with input unread would break the connection, and with it what is on its way.
  if (has_exited_ && socket_ && !has_unsent()) ::shutdown(socket_.get(), SHUT_WR);
}

void Session::lose_client() {
  socket_ = os::Fd();
  unsent_.clear();
  if (!has_exited_) hang_up_command();
}

}  // namespace weir::agent
