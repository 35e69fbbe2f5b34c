#pragma once

// Numbers in binary frames: 64 bits, big-endian.

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::protocol {

inline constexpr std::size_t kNumberSize = 8;

inline std::string bytes_of(std::int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

inline std::int64_t leading_number(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, kNumberSize))
    number = number << 8 | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(number);
}

}  // namespace weir::protocol
