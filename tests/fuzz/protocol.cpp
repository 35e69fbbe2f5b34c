// What agents, supervisors and the server say to each other.

#include <algorithm>

#include "protocol/session.hpp"
#include "protocol/stream.hpp"
#include "protocol/wire.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

template <auto Decode>
bool message(std::string_view input) {
  const auto first = Decode({.payload = std::string(input), .binary = input.starts_with('\0')});
  if (!first || !*first) return false;
  const protocol::Frame frame = protocol::encode(**first);
  const auto second = Decode(frame);
  ensure(second && *second && protocol::encode(**second).payload == frame.payload,
         "a message reads as it is written");
  return true;
}

/// Each part is a frame, for both ends. The one that opens streams has the first open.
bool streams(std::string_view input) {
  std::vector<std::unique_ptr<protocol::Stream>> open;
  const auto echo = [&](std::unique_ptr<protocol::Stream> opened) {
    protocol::Stream& stream = *open.emplace_back(std::move(opened));
    stream.watch([&stream] {
      ensure(stream.input().size() <= protocol::kStreamWindow && stream.room() <= protocol::kStreamWindow,
             "a stream keeps to its window");
      stream.write(stream.input());
      stream.consume(stream.input().size());
      if (stream.is_at_end()) stream.end();
    });
  };
  const auto discard = [](std::string_view /*frame*/) {};
  protocol::Multiplexer near(discard);
  protocol::Multiplexer far(discard, [&](const protocol::Target& /*target*/, auto stream) {
    stream->accept();
    echo(std::move(stream));
  });
  echo(near.open({.attempt = {1}}).value());
  const auto takes_all = [&](protocol::Multiplexer& end) {
    return std::ranges::all_of(parts_of(input), [&](auto frame) { return end.receive(frame).has_value(); });
  };
  const bool suits_near = takes_all(near);
  return takes_all(far) || suits_near;
}

bool session_packet(std::string_view input) {
  const auto packet = protocol::leading_packet(input).value_or(std::nullopt);
  if (packet)
    ensure(packet->encode() == input.substr(0, packet->size()), "a packet is written as it was read");
  return packet.has_value();
}

}  // namespace

Targets protocol_targets() {
  return {{"from_agent", message<protocol::decode_from_agent>},
          {"from_server", message<protocol::decode_from_server>},
          {"streams", streams},
          {"session_packet", session_packet}};
}

}  // namespace weir::fuzz
