#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "agent/process_tree.hpp"
#include "protocol/session.hpp"
#include "protocol/stream.hpp"

namespace weir::agent {

/// One client that is attached to an attempt, and the command that it runs there, if any. It speaks
/// `protocol/session.hpp` on a socket, never blocks, and holds a bounded amount for a client that is slow.
class Session {
 public:
  /// One that only gets announcements.
  explicit Session(os::Fd socket) : socket_(std::move(socket)) {}

  /// `options` are those of the job's own command.
  Result<> run(const protocol::Command& command, os::SpawnOptions options, ProcessTree& tree);

  void watch(os::Watchlist& list) const;
  /// Returns what the command's descendants have written since it ended, which no client is left to read.
  std::string step(const os::Watchlist& list);
  /// `statuses` may hold that of its command.
  void note_exits(const std::map<int, int>& statuses, bool attempt_is_ending);

  void announce(std::string_view text);
  /// As when a line drops: the command gets SIGHUP, and loses its input and its terminal.
  void hang_up_command();

  /// The process id of an interactive shell, while it runs.
  std::optional<int> shell() const { return is_shell_ ? pid_ : std::nullopt; }
  bool has_exited() const { return has_exited_; }
  bool has_unsent() const { return !unsent_.empty(); }
  bool is_over() const { return !socket_ && !outputs_[0] && !outputs_[1]; }

 private:
  using Kind = protocol::Packet::Kind;

  void settle_start();
  void receive();
  void obey(const protocol::Packet& packet);
  void feed_command();
  /// Empty if there is nothing now.
  static std::string read_output(os::Fd& output);
  bool forward_output(std::size_t which);
  void signal(int number) const;
  void queue(Kind kind, std::string_view payload);
  void send();
  void lose_client();

  /// Empty once the client has gone.
  os::Fd socket_;
  std::string received_;
  std::string unsent_;

  /// Until it is reaped.
  std::optional<int> pid_;
  std::optional<os::Child> starting_;
  std::optional<int> start_failure_code_;
  bool has_terminal_ = false;
  bool is_shell_ = false;
  bool has_exited_ = false;

  /// With a terminal, the input and the first output are both its master.
  os::Fd input_;
  std::array<os::Fd, 2> outputs_;
  std::string unfed_;
  bool input_has_ended_ = false;
};

}  // namespace weir::agent
