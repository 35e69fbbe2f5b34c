#include "protocol/wire.hpp"

#include "manifest/codec.hpp"
#include "protocol/numbers.hpp"

namespace weir::protocol {
namespace {

Frame to_frame(const message::LogChunk& chunk) {
  return {.payload = bytes_of(chunk.attempt.value) + bytes_of(chunk.offset) + chunk.data, .binary = true};
}

template <class Message>
Frame to_frame(const Message& message) {
  manifest::JsonWriter out;
  out.begin_map();
  out.key(Message::kType);
  manifest::write(out, message);
  out.end_map();
  return {.payload = out.take()};
}

Result<message::LogChunk> to_log_chunk(std::string_view bytes) {
  if (bytes.size() < 2 * kNumberSize) return fail(ErrorCode::Invalid, "a log frame is too short");
  message::LogChunk chunk{.attempt = {leading_number(bytes)},
                          .offset = leading_number(bytes.substr(kNumberSize)),
                          .data = std::string(bytes.substr(2 * kNumberSize))};
  if (chunk.attempt.value < 0 || chunk.offset < 0 || chunk.data.size() > kLargestLogChunk) {
    return fail(ErrorCode::Invalid, "a log frame is out of range");
  }
  return chunk;
}

/// Decodes `body` as the alternative of `Variant`, from `Index` on, whose type is its key.
template <class Variant, std::size_t Index = 0>
Result<std::optional<Variant>> to_message(const manifest::Value& body) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    return std::nullopt;
  } else {
    using Message = std::variant_alternative_t<Index, Variant>;
    if constexpr (requires { Message::kType; }) {
      if (body.key == Message::kType) {
        return WEIR_TRY(manifest::decode<Message>(Message::kType, body, manifest::Reading::Lenient));
      }
    }
    return to_message<Variant, Index + 1>(body);
  }
}

template <class Variant>
Result<std::optional<Variant>> decode_text(std::string_view text) {
  const manifest::Value envelope = WEIR_TRY(manifest::read_json("message", text, manifest::kMostValues));
  if (envelope.kind != manifest::Value::Kind::Map || envelope.children.size() != 1) {
    return fail(ErrorCode::Invalid, "a message must be an object with one key");
  }
  return to_message<Variant>(envelope.children.front());
}

}  // namespace

Frame encode(const message::FromAgent& message) {
  return std::visit([](const auto& each) { return to_frame(each); }, message);
}

Frame encode(const message::FromServer& message) {
  return std::visit([](const auto& each) { return to_frame(each); }, message);
}

Result<std::optional<message::FromAgent>> decode_from_agent(const Frame& frame) {
  if (frame.binary) return WEIR_TRY(to_log_chunk(frame.payload));
  return decode_text<message::FromAgent>(frame.payload);
}

Result<std::optional<message::FromServer>> decode_from_server(const Frame& frame) {
  if (frame.binary) return std::nullopt;
  return decode_text<message::FromServer>(frame.payload);
}

}  // namespace weir::protocol
