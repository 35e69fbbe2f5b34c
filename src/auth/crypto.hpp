#pragma once

// All of these are thread-safe, and none pays for OpenSSL's start-up. Hex is lower case.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weir::auth {

/// From the kernel's generator.
std::string random_bytes(std::size_t count);
/// `bytes` random bytes, as twice as many digits.
std::string random_hex(std::size_t bytes);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

/// With padding, and without line breaks.
std::string to_base64(std::string_view bytes);
/// With "-" and "_" for "+" and "/", and without padding.
std::string to_base64_url(std::string_view bytes);

std::string sha256_hex(std::string_view text);
std::string sha512_hex(std::string_view text);

/// The raw 32 bytes, for use as another key.
std::string hmac_sha256(std::string_view key, std::string_view text);
std::string hmac_sha256_hex(std::string_view key, std::string_view text);

/// Takes a time that depends only on the lengths.
bool constant_time_equal(std::string_view left, std::string_view right);

}  // namespace weir::auth
