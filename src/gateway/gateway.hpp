#pragma once

#include "auth/sealer.hpp"
#include "gateway/log_writer.hpp"
#include "gateway/tunnel.hpp"
#include "model/effects.hpp"
#include "net/http_server.hpp"

namespace weir::gateway {

/// The server's end of agents' connections. It turns messages into observations and effects into messages,
/// and stores logs, which never pass through `control`. For the loop's thread only.
class Gateway {
 public:
  /// Gives the `lostAfter` of the agent's group if the proof will do. It may be called on any thread.
  using Verdict = std::move_only_function<void(Result<Timeout>)>;

  struct Links {
    std::function<void(AgentProof, Verdict)> check_proof;
    std::function<void(Observation)> observe;
    std::function<void(JobId)> log_grew;
  };

  Gateway(net::EventLoop& loop, const auth::Sealer& sealer, store::Blobs& blobs, Links links);

  /// Answers a request to `protocol::kPath`.
  void accept(const net::Request& request, net::Responder responder);

  /// An effect for a connection that has ended is dropped: the next one starts by catching up.
  void perform(std::vector<effect::ToAgent> effects);

  /// Unavailable if the connection has ended, or has too many tunnels. The caller has decided who may enter.
  Result<Tunnel> open_tunnel(ConnectionId id, const protocol::Target& target);

  /// For when `control` starts again from the store, and so knows of no connection.
  void close_all();

 private:
  struct Log {
    effect::LogGrant grant;
    bool is_empty = true;
  };

  struct Connection {
    ConnectionId id;
    std::unique_ptr<net::WebSocket> socket;
    AgentProof proof;
    std::string address;
    Duration dead_after;
    net::Subscription hello_deadline;
    bool greeted = false;
    bool closing = false;
    /// How much is stored of the logs that its Hello named.
    LogWriter::Sizes sizes_at_hello;
    /// The only logs that it may write to.
    std::map<AttemptId, Log> logs;
    std::size_t unwritten_bytes = 0;
    /// Null for an agent that knows of none.
    std::unique_ptr<protocol::Multiplexer> streams;
  };

  void open(Connection connection, bool has_streams);
  void closed(ConnectionId id);
  /// Null if it has ended, or is about to.
  Connection* find(ConnectionId id);
  static void send(Connection& connection, const message::FromServer& message);
  static void refuse(Connection& connection, message::Refused why);

  /// Makes a LogWriter's answer go to `then` if the connection is still there, and end it if the disk failed.
  template <class T, class Then>
  LogWriter::Done<T> after_disk(ConnectionId id, Then then);

  void receive(ConnectionId id, std::string payload, bool binary);
  void handle(Connection& connection, message::Hello hello);
  void handle(Connection& connection, message::Started started) const;
  void handle(Connection& connection, message::LogChunk chunk);
  void handle(Connection& connection, message::Ended ended);
  void handle(Connection& connection, message::Notice notice) const;
  void handle(Connection& connection, message::Prepared prepared) const;
  void handle(Connection& connection, message::Samples samples) const;

  static void carry_out(Connection& connection, const effect::Welcome& welcome);
  static void carry_out(Connection& connection, effect::Refuse refusal);
  void carry_out(Connection& connection, effect::Start start) const;
  static void carry_out(Connection& connection, const effect::Forget& forget);
  /// For an effect that is only its message.
  template <class Effect>
  static void carry_out(Connection& connection, Effect effect) {
    send(connection, std::move(effect.message));
  }

  net::EventLoop& loop_;
  const auth::Sealer& sealer_;
  Links links_;
  ConnectionId last_id_;
  std::map<ConnectionId, Connection> connections_;
  LogWriter log_writer_;
};

}  // namespace weir::gateway
