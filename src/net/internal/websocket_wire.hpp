#pragma once

// RFC 6455 on the wire, with no extensions: the opening handshake and frames.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/error.hpp"
#include "net/http.hpp"

namespace weir::net {

/// Adds the headers that ask for a WebSocket, and returns the key among them.
std::string offer_websocket(Headers& headers);
/// The key of a well-formed request for a WebSocket.
std::optional<std::string_view> offered_websocket_key(const Request& request);
Response websocket_acceptance(std::string_view key);
bool accepts_websocket(const Response& response, std::string_view key);

/// Clients mask their frames, and servers do not.
enum class Role : std::uint8_t { Client, Server };

enum class Opcode : std::uint8_t { Continuation = 0, Text = 1, Binary = 2, Close = 8, Ping = 9, Pong = 10 };

struct FrameHeader {
  Opcode opcode;
  /// Whether the frame ends its message.
  bool is_last;
  /// Of the header itself.
  std::size_t size;
  std::uint64_t payload_size;
  /// Four bytes, or none.
  std::string mask;

  bool is_control() const { return opcode >= Opcode::Close; }
};

/// A whole message in one frame.
std::string encode_frame(Role sender, Opcode opcode, std::string_view payload);

/// Nothing while `input` is too short to tell.
Result<std::optional<FrameHeader>> decode_frame_header(Role receiver, std::string_view input);

/// Appends the unmasked payload of the frame that starts `input`, all of which must be there.
void append_payload(std::string& message, const FrameHeader& header, std::string_view input);

}  // namespace weir::net
