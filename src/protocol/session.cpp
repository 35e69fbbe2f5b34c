#include "protocol/session.hpp"

#include "protocol/numbers.hpp"

namespace weir::protocol {
namespace {

constexpr std::size_t kHeaderSize = 1 + kNumberSize;

}  // namespace

std::string Packet::encode() const {
  ensure(payload.size() <= kLargestPayload, "a packet is small");
  return (std::to_underlying(kind) + bytes_of(std::ssize(payload))).append(payload);
}

std::size_t Packet::size() const {
  return kHeaderSize + payload.size();
}

Result<std::optional<Packet>> leading_packet(std::string_view bytes) {
  if (bytes.size() < kHeaderSize) return std::nullopt;
  const auto size = static_cast<std::size_t>(leading_number(bytes.substr(1)));
  if (size > kLargestPayload) return fail(ErrorCode::Invalid, "a session's packet is too large");
  if (bytes.size() < kHeaderSize + size) return std::nullopt;
  return Packet{.kind = Packet::Kind{bytes.front()}, .payload = bytes.substr(kHeaderSize, size)};
}

}  // namespace weir::protocol
