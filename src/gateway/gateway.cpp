#include "gateway/gateway.hpp"

#include "gateway/environment.hpp"
#include "gateway/proof.hpp"
#include "os/log.hpp"
#include "protocol/wire.hpp"

namespace weir::gateway {
namespace {

constexpr Duration kHelloTimeout = 30s;

/// A silent peer must be noticed within `lostAfter`, but a busy one not be taken for dead.
Duration dead_after(Timeout lost_after) {
  return std::clamp<Duration>(lost_after.length.value_or(20s), 2s, 20s);
}

Failure node_is_away() {
  return fail(ErrorCode::Unavailable, "the server has lost its connection to the job's node");
}

}  // namespace

Gateway::Gateway(net::EventLoop& loop, const auth::Sealer& sealer, store::Blobs& blobs, Links links)
    : loop_(loop), sealer_(sealer), links_(std::move(links)), log_writer_(loop, blobs) {}

void Gateway::accept(const net::Request& request, net::Responder responder) {
  const Result<AgentProof> proof = read_proof(sealer_, request);
  if (!proof) {
    responder.respond(net::error_response(proof.error()));
    return;
  }
  links_.check_proof(*proof, [this, proof = *proof, address = request.peer.host,
                              has_streams = request.headers.find(protocol::kStreamsHeader).has_value(),
                              responder = std::move(responder)](Result<Timeout> lost_after) mutable {
    if (!lost_after) {
      responder.respond(net::error_response(lost_after.error()));
      return;
    }
    const Duration patience = dead_after(*lost_after);
    responder.accept_websocket(
        {.largest_frame = protocol::kLargestFrame,
         .largest_backlog = protocol::kLargestBacklog,
         .dead_after = patience},
        [this, proof, address, patience, has_streams](std::unique_ptr<net::WebSocket> socket) {
          open({.socket = std::move(socket), .proof = proof, .address = address, .dead_after = patience},
               has_streams);
        });
  });
}

void Gateway::open(Connection connection, bool has_streams) {
  if (has_streams) {
    connection.streams = std::make_unique<protocol::Multiplexer>(
        [socket = connection.socket.get()](std::string_view frame) { socket->send(frame, /*binary=*/true); });
  }
  const ConnectionId id = connection.id = {++last_id_.value};
  connection.hello_deadline = loop_.after(kHelloTimeout, [this, id] {
    refuse(connections_.at(id), {.reason = "no hello came in time", .retry = true});
  });
  connection.socket->start(
      {.on_message = [this, id](std::string payload,
                                bool binary) { receive(id, std::move(payload), binary); },
       .on_close = [this, id](const std::string& /*reason*/) { closed(id); }});
  connections_.emplace(id, std::move(connection));
}

void Gateway::closed(ConnectionId id) {
  const auto ended = connections_.extract(id);
  const Connection& connection = ended.mapped();
  // Any longer, and it was the server that was not listening.
  const Duration silent_for = std::min(connection.socket->silence(), connection.dead_after);
  links_.observe(observation::AgentDisconnected{.connection = id, .silent_for = silent_for});
  if (connection.streams) connection.streams->lose(node_is_away().error());
}

Result<Tunnel> Gateway::open_tunnel(ConnectionId id, const protocol::Target& target) {
  const Connection* connection = find(id);
  if (connection == nullptr) return node_is_away();
  if (!connection->streams)
    return fail(ErrorCode::Conflict, "the node's agent is too old to let anyone into a job; upgrade it");
  return connection->streams->open(target);
}

Gateway::Connection* Gateway::find(ConnectionId id) {
  const auto found = connections_.find(id);
  return found == connections_.end() || found->second.closing ? nullptr : &found->second;
}

void Gateway::send(Connection& connection, const message::FromServer& message) {
  const protocol::Frame frame = protocol::encode(message);
  connection.socket->send(frame.payload, frame.binary);
}

void Gateway::refuse(Connection& connection, message::Refused why) {
  if (std::exchange(connection.closing, true)) return;
  send(connection, std::move(why));
  connection.socket->close();
}

void Gateway::close_all() {
  for (auto& [id, connection] : connections_)
    refuse(connection, {.reason = "the server is reloading its state", .retry = true});
}

template <class T, class Then>
LogWriter::Done<T> Gateway::after_disk(ConnectionId id, Then then) {
  return [this, id, then = std::move(then)](Result<T> result) mutable {
    Connection* connection = find(id);
    if (connection == nullptr) return;
    if (!result) {
      // The agent keeps the log and the result, and offers them again.
      os::log_warning("cannot store a log: {}", result.error().message);
      refuse(*connection,
             {.reason = "the server cannot store logs: " + result.error().message, .retry = true});
    } else if constexpr (std::is_void_v<T>) {
      then(*connection);
    } else {
      then(*connection, *std::move(result));
    }
  };
}

void Gateway::receive(ConnectionId id, std::string payload, bool binary) {
  Connection* connection = find(id);
  if (connection == nullptr) return;
  if (binary && connection->streams && protocol::is_stream_frame(payload)) {
    if (const Result<> taken = connection->streams->receive(payload); !taken)
      refuse(*connection, {.reason = taken.error().message, .retry = true});
    return;
  }
  auto decoded = protocol::decode_from_agent({.payload = std::move(payload), .binary = binary});
  if (!decoded) {
    refuse(*connection,
           {.reason = "the server cannot read this agent's message: " + decoded.error().message});
  } else if (auto& message = *decoded) {
    std::visit([&](auto& each) { handle(*connection, std::move(each)); }, *message);
  }
}

void Gateway::handle(Connection& connection, message::Hello hello) {
  if (std::exchange(connection.greeted, true)) return;
  connection.hello_deadline.cancel();
  if (hello.protocol < protocol::kOldestVersion || hello.protocol > protocol::kVersion) {
    refuse(connection,
           {.reason = fmt::format("this agent speaks protocol {}, and the server {} to {}; upgrade the {}",
                                  hello.protocol, protocol::kOldestVersion, protocol::kVersion,
                                  hello.protocol > protocol::kVersion ? "server" : "agent")});
    return;
  }
  std::vector<AttemptId> attempts = hello.attempts;
  log_writer_.measure(
      std::move(attempts),
      after_disk<LogWriter::Sizes>(connection.id, [this, hello = std::move(hello)](
                                                      Connection& greeting, LogWriter::Sizes sizes) mutable {
        greeting.sizes_at_hello = std::move(sizes);
        links_.observe(observation::AgentHello{.connection = greeting.id,
                                               .proof = greeting.proof,
                                               .address = greeting.address,
                                               .hello = std::move(hello)});
      }));
}

void Gateway::handle(Connection& connection, message::Started started) const {
  links_.observe(observation::AttemptStarted{.connection = connection.id, .report = started});
}

void Gateway::handle(Connection& connection, message::LogChunk chunk) {
  const auto log = connection.logs.find(chunk.attempt);
  if (log == connection.logs.end() || chunk.data.empty()) return;
  const std::size_t size = chunk.data.size();
  connection.unwritten_bytes += size;
  if (chunk.offset > log->second.grant.limit.units() - std::ssize(chunk.data) ||
      connection.unwritten_bytes > 2 * protocol::kLogWindow) {
    refuse(connection, {.reason = "this agent sends more log than it may", .retry = true});
    return;
  }
  log->second.is_empty = false;
  const message::LogStored stored{.attempt = chunk.attempt, .offset = chunk.offset + std::ssize(chunk.data)};
  log_writer_.append(
      std::move(chunk),
      after_disk<void>(connection.id, [this, stored, size, job = log->second.grant.job](Connection& writer) {
        writer.unwritten_bytes -= size;
        send(writer, stored);
        links_.log_grew(job);
      }));
}

void Gateway::handle(Connection& connection, message::Ended ended) {
  const AttemptId attempt = ended.attempt;
  auto report = [this, ended = std::move(ended)](const Connection& reporter) {
    links_.observe(observation::AttemptEnded{.connection = reporter.id, .report = ended});
  };
  const auto log = connection.logs.find(attempt);
  if (log == connection.logs.end() || log->second.is_empty) {
    report(connection);
  } else {
    log_writer_.sync(attempt, after_disk<void>(connection.id, std::move(report)));
  }
}

void Gateway::handle(Connection& connection, message::Notice notice) const {
  links_.observe(observation::NoticeGiven{.connection = connection.id, .notice = notice});
}

void Gateway::handle(Connection& connection, message::Prepared prepared) const {
  links_.observe(observation::StagePrepared{.connection = connection.id, .report = std::move(prepared)});
}

void Gateway::handle(Connection& connection, message::Samples samples) const {
  links_.observe(observation::GpusSampled{.connection = connection.id, .samples = std::move(samples)});
}

void Gateway::perform(std::vector<effect::ToAgent> effects) {
  for (effect::ToAgent& effect : effects) {
    std::visit(
        [this](auto& each) {
          if (Connection* connection = find(each.connection)) carry_out(*connection, std::move(each));
        },
        effect);
  }
}

void Gateway::carry_out(Connection& connection, const effect::Welcome& welcome) {
  message::Welcome message{.installation = welcome.installation, .epoch = welcome.epoch};
  LogWriter::Sizes sizes = std::exchange(connection.sizes_at_hello, {});
  for (const auto& [attempt, grant] : welcome.attempts) {
    message.attempts.push_back({.attempt = attempt, .log_offset = sizes[attempt]});
    connection.logs[attempt] = {.grant = grant, .is_empty = sizes[attempt] == 0};
  }
  send(connection, message);
}

void Gateway::carry_out(Connection& connection, effect::Refuse refusal) {
  refuse(connection, std::move(refusal.message));
}

void Gateway::carry_out(Connection& connection, effect::Start start) const {
  message::Start& message = start.message;
  if (const Result<> opened = open_secrets(sealer_, start); !opened) {
    const Outcome failure{.ending = Ending::StartFailed,
                          .message = "the server cannot decrypt its environment: " + opened.error().message};
    links_.observe(observation::AttemptEnded{.connection = connection.id,
                                             .report = {.attempt = message.attempt, .outcome = failure}});
    return;
  }
  connection.logs[message.attempt] = {.grant = {.job = start.job, .limit = message.log_limit}};
  send(connection, std::move(message));
}

void Gateway::carry_out(Connection& connection, const effect::Forget& forget) {
  connection.logs.erase(forget.message.attempt);
  send(connection, forget.message);
}

}  // namespace weir::gateway
