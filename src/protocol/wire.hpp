#pragma once

// The agent protocol on the wire: one message in each WebSocket frame.
//
// A text frame is a JSON object with one key, the message's type. A binary frame belongs to a stream (see
// `stream.hpp`), or is a LogChunk: its attempt and offset as big-endian 64-bit numbers, then the data.
// Unknown fields and unknown types are skipped, so adding either needs no new version.

#include <optional>
#include <string>
#include <string_view>

#include "model/messages.hpp"

namespace weir::protocol {

/// Raised only for a change that an older peer would misread.
inline constexpr int kVersion = 1;
/// The oldest agents that the server accepts.
inline constexpr int kOldestVersion = 1;

/// The agent opens this path with its own credential as `Authorization: Bearer`. It makes that credential up
/// and stores it before it first dials, so a lost reply cannot leave it with a spent join token and nothing
/// else.
inline constexpr std::string_view kPath = "/weir/v1/agent";
/// Sent beside the credential, and used only if the server does not know the credential.
inline constexpr std::string_view kJoinTokenHeader = "Weir-Join-Token";

/// Before it has an agent, a cloud's node calls these with its launch's join token as the bearer token: one
/// for the program, whose SHA-256 comes in the header, and one to say why it gives up.
inline constexpr std::string_view kProgramPath = "/weir/v1/bootstrap/agent";
inline constexpr std::string_view kChecksumHeader = "Weir-Sha256";
inline constexpr std::string_view kFailurePath = "/weir/v1/bootstrap/failure";

inline constexpr std::size_t kLargestFrame = 8 << 20;
inline constexpr std::size_t kLargestLogChunk = 128 << 10;
/// The most log data that an agent may have sent on a connection and not yet seen in a LogStored.
inline constexpr std::size_t kLogWindow = 1 << 20;

struct Frame {
  std::string payload;
  bool binary = false;
};

Frame encode(const message::FromAgent& message);
Frame encode(const message::FromServer& message);

/// Nothing for a message of an unknown type.
Result<std::optional<message::FromAgent>> decode_from_agent(const Frame& frame);
Result<std::optional<message::FromServer>> decode_from_server(const Frame& frame);

}  // namespace weir::protocol
