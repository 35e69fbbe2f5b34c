// OpenSSL 3 deprecates SHA256_Init, but what replaces it takes milliseconds to start, and a lock on every
// call.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "auth/crypto.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <initializer_list>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "model/error.hpp"

namespace weir::auth {
namespace {

std::string sha256(std::initializer_list<std::string_view> parts) {
  SHA256_CTX hash;
  SHA256_Init(&hash);
  for (const std::string_view part : parts) SHA256_Update(&hash, part.data(), part.size());
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &hash);
  return digest;
}

/// The key as one block of RFC 2104, with `pad` mixed into every byte.
std::string padded(std::string_view key, char pad) {
  std::string block = key.size() > SHA256_CBLOCK ? sha256({key}) : std::string(key);
  block.resize(SHA256_CBLOCK);
  for (char& byte : block) byte = static_cast<char>(byte ^ pad);
  return block;
}

}  // namespace

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t filled = 0; filled < count;) {
    const ssize_t got = getrandom(&bytes[filled], count - filled, 0);
    ensure(got > 0 || errno == EINTR, "the kernel gives random bytes");
    if (got > 0) filled += got;
  }
  return bytes;
}

std::string random_hex(std::size_t bytes) {
  return to_hex(random_bytes(bytes));
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    hex += kDigits[static_cast<unsigned char>(byte) >> 4];
    hex += kDigits[byte & 0xF];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    unsigned char byte = 0;
    if (std::from_chars(hex.begin(), hex.begin() + 2, byte, 16).ptr != hex.begin() + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::string to_base64_url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string sha256_hex(std::string_view text) {
  return to_hex(sha256({text}));
}

std::string sha512_hex(std::string_view text) {
  SHA512_CTX hash;
  SHA512_Init(&hash);
  SHA512_Update(&hash, text.data(), text.size());
  std::string digest(SHA512_DIGEST_LENGTH, '\0');
  SHA512_Final(reinterpret_cast<unsigned char*>(digest.data()), &hash);
  return to_hex(digest);
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  return sha256({padded(key, 0x5C), sha256({padded(key, 0x36), text})});
}

std::string hmac_sha256_hex(std::string_view key, std::string_view text) {
  return to_hex(hmac_sha256(key, text));
}

bool constant_time_equal(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace weir::auth
