#pragma once

// What a client and a supervisor say on the stream of a command. Agent and server pass it on unread.
//
// A packet is its kind, the size of its payload in 64 bits, and the payload. Supervisors outlive upgrades, so
// kinds are only ever added, and unknown ones are skipped. Closing the stream hangs the command up.

#include <optional>
#include <string>
#include <string_view>

#include "model/describe.hpp"

namespace weir::protocol {

inline constexpr std::size_t kLargestPayload = 64 << 10;
/// The most input that may be sent and not yet Taken. The supervisor has room for that much, so a signal is
/// never stuck behind input that the command does not read.
inline constexpr std::size_t kInputWindow = 256 << 10;

struct Packet {
  enum class Kind : char {
    // From the client.
    Input = 'i',
    InputEnd = 'z',
    Resize = 'r',  ///< A Terminal.
    Signal = 's',  ///< The name of a `weir::Signal`.
    // From the supervisor.
    Output = 'o',
    Errors = 'e',
    Taken = 't',  ///< A number of bytes.
    Notice = 'n',
    Exit = 'x',  ///< An Exit. Nothing follows.
  };

  Kind kind;
  std::string_view payload;

  std::string encode() const;
  /// As encoded.
  std::size_t size() const;
};

/// The packet that `bytes` starts with, once all of it is there.
Result<std::optional<Packet>> leading_packet(std::string_view bytes);

struct Exit {
  /// As a shell reports it.
  int code = 0;
  /// The whole attempt had begun to end.
  bool with_attempt = false;

  static void describe(auto& field) {
    field("code", &Exit::code);
    field("withAttempt", &Exit::with_attempt);
  }
};

}  // namespace weir::protocol
