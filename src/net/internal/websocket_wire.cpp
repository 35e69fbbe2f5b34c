// OpenSSL 3 deprecates SHA1_Init, but what replaces it takes milliseconds to start.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "net/internal/websocket_wire.hpp"

#include <sys/random.h>

#include <array>
#include <span>

#include <openssl/evp.h>
#include <openssl/sha.h>

namespace weir::net {
namespace {

constexpr std::string_view kVersion = "13";
constexpr std::string_view kAcceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
constexpr std::size_t kKeyBytes = 16;

constexpr unsigned kLastBit = 0x80;
constexpr unsigned kMaskedBit = 0x80;
constexpr unsigned kLongestShortLength = 125;
constexpr unsigned kTwoByteLength = 126;
constexpr unsigned kEightByteLength = 127;
constexpr std::size_t kMaskSize = 4;

void fill_randomly(void* buffer, std::size_t size) {
  ensure(getrandom(buffer, size, 0) == static_cast<ssize_t>(size), "the kernel gives random bytes");
}

std::string base64(std::span<const unsigned char> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string proof_for(std::string_view key) {
  SHA_CTX hash;
  SHA1_Init(&hash);
  SHA1_Update(&hash, key.data(), key.size());
  SHA1_Update(&hash, kAcceptSuffix.data(), kAcceptSuffix.size());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1_Final(digest.data(), &hash);
  return base64(digest);
}

void add_upgrade(Headers& headers) {
  headers.add("Connection", "Upgrade");
  headers.add("Upgrade", "websocket");
}

bool has_upgrade(const Headers& headers) {
  return headers.lists("Upgrade", "websocket") && headers.lists("Connection", "upgrade");
}

void append_big_endian(std::string& bytes, std::uint64_t number, int size) {
  for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
}

std::uint64_t read_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

/// Masking and unmasking are the same thing.
void append_masked(std::string& bytes, std::string_view payload, std::string_view mask) {
  bytes += payload;
  if (mask.empty()) return;
  const std::span appended = std::span(bytes).last(payload.size());
  for (std::size_t index = 0; index < appended.size(); ++index) {
    appended[index] = static_cast<char>(appended[index] ^ mask[index % kMaskSize]);
  }
}

/// Reserved bits make an opcode unknown.
bool is_known(Opcode opcode) {
  return opcode <= Opcode::Binary || (opcode >= Opcode::Close && opcode <= Opcode::Pong);
}

}  // namespace

std::string offer_websocket(Headers& headers) {
  std::array<unsigned char, kKeyBytes> nonce{};
  fill_randomly(nonce.data(), nonce.size());
  std::string key = base64(nonce);
  add_upgrade(headers);
  headers.add("Sec-WebSocket-Version", std::string(kVersion));
  headers.add("Sec-WebSocket-Key", key);
  return key;
}

std::optional<std::string_view> offered_websocket_key(const Request& request) {
  const bool offered = request.method == "GET" && has_upgrade(request.headers) &&
                       request.headers.find("Sec-WebSocket-Version") == kVersion;
  return offered ? request.headers.find("Sec-WebSocket-Key") : std::nullopt;
}

Response websocket_acceptance(std::string_view key) {
  Response response{.status = 101};
  add_upgrade(response.headers);
  response.headers.add("Sec-WebSocket-Accept", proof_for(key));
  return response;
}

bool accepts_websocket(const Response& response, std::string_view key) {
  return response.status == 101 && has_upgrade(response.headers) &&
         response.headers.find("Sec-WebSocket-Accept") == proof_for(key);
}

std::string encode_frame(Role sender, Opcode opcode, std::string_view payload) {
  std::string mask;
  if (sender == Role::Client) {
    mask.resize(kMaskSize);
    fill_randomly(mask.data(), mask.size());
  }
  const unsigned masked = mask.empty() ? 0 : kMaskedBit;

  std::string frame(1, static_cast<char>(kLastBit | std::to_underlying(opcode)));
  if (payload.size() <= kLongestShortLength) {
    frame += static_cast<char>(masked | payload.size());
  } else if (payload.size() <= UINT16_MAX) {
    frame += static_cast<char>(masked | kTwoByteLength);
    append_big_endian(frame, payload.size(), 2);
  } else {
    frame += static_cast<char>(masked | kEightByteLength);
    append_big_endian(frame, payload.size(), 8);
  }
  frame += mask;
  append_masked(frame, payload, mask);
  return frame;
}

Result<std::optional<FrameHeader>> decode_frame_header(Role receiver, std::string_view input) {
  if (input.size() < 2) return std::nullopt;
  const unsigned first = static_cast<unsigned char>(input[0]);
  const unsigned second = static_cast<unsigned char>(input[1]);
  const unsigned length = second & ~kMaskedBit;
  const bool masked = (second & kMaskedBit) != 0;

  FrameHeader header{.opcode = static_cast<Opcode>(first & ~kLastBit), .is_last = (first & kLastBit) != 0};
  if (!is_known(header.opcode)) return fail(ErrorCode::Invalid, "a frame is of an unknown kind");
  if (masked != (receiver == Role::Server)) return fail(ErrorCode::Invalid, "a frame is wrongly masked");
  if (header.is_control() && (!header.is_last || length > kLongestShortLength)) {
    return fail(ErrorCode::Invalid, "a control frame is long or in fragments");
  }

  std::size_t length_size = 0;
  if (length == kTwoByteLength) length_size = 2;
  if (length == kEightByteLength) length_size = 8;
  const std::size_t mask_size = masked ? kMaskSize : 0;
  header.size = 2 + length_size + mask_size;
  if (input.size() < header.size) return std::nullopt;
  header.payload_size = length_size == 0 ? length : read_big_endian(input.substr(2, length_size));
  header.mask = input.substr(2 + length_size, mask_size);
  return header;
}

void append_payload(std::string& message, const FrameHeader& header, std::string_view input) {
  append_masked(message, input.substr(header.size, header.payload_size), header.mask);
}

}  // namespace weir::net
