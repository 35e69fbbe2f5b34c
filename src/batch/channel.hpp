#pragma once

#include <vector>

#include "auth/sealer.hpp"
#include "os/fd.hpp"

namespace weir::batch {

/// Where a node listens.
struct Peer {
  std::string name;
  /// An IP address.
  std::string host;
  int port = 0;
};

Result<os::Fd> listen_as(const Peer& peer);

/// Messages between two processes that hold their job's key. Each is encrypted, and bound to its connection
/// and its place in it, so none can be read, forged or replayed. All calls block. One thread may send while
/// another receives.
class Channel {
 public:
  enum class Kind : char {
    /// From the first node, which keeps the connection until its script has ended.
    Lead = 'l',
    /// From `srun`: a Task, and then any number of signals for it. Closing the connection kills it.
    Task = 't',
    Signal = 's',
    /// To `srun`: what the task prints, and last its exit code.
    Output = 'o',
    Errors = 'e',
    Exit = 'x',
  };
  struct Message {
    Kind kind;
    std::string body;
  };

  static Result<Channel> connect(const Peer& peer, const auth::Sealer& key);
  /// For a connection that was just accepted. It fails soon if the other end lacks the key.
  static Result<Channel> accept(os::Fd socket, const auth::Sealer& key);

  Result<> send(Kind kind, std::string_view body = {});
  /// Fails at the end of the connection.
  Result<Message> receive();

  int descriptor() const { return socket_.get(); }

 private:
  Channel(os::Fd socket, const auth::Sealer& key) : socket_(std::move(socket)), key_(&key) {}

  Result<> shake_hands(bool is_caller);
  Result<> write(std::string_view bytes) const;
  Result<std::string> read(std::size_t size) const;
  Result<Message> receive(std::size_t largest);

  os::Fd socket_;
  const auth::Sealer* key_;
  /// What each end starts its messages with, before their number.
  std::string own_mark_;
  std::string peers_mark_;
  std::int64_t sent_ = 0;
  std::int64_t received_ = 0;
};

}  // namespace weir::batch
