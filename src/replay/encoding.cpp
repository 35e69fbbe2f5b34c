#include "replay/encoding.hpp"

#include <bit>
#include <optional>

namespace weir::replay {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Without a mark, UTF-16 shows in the zero half of a first letter.
std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return std::endian::big;
  return std::nullopt;
}

void append_utf8(std::string& text, std::uint32_t point) {
  if (point < 0x80) return text.push_back(static_cast<char>(point));
  const int followers = 1 + static_cast<int>(point >= 0x800) + static_cast<int>(point >= 0x10000);
  text += static_cast<char>((0xFF80U >> followers) | (point >> (6 * followers)));
  for (int left = followers - 1; left >= 0; --left) {
    text += static_cast<char>(0x80 | ((point >> (6 * left)) & 0x3F));
  }
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  const std::size_t units = bytes.size() / 2;
  const std::size_t high_byte = order == std::endian::little ? 1 : 0;
  const auto unit = [&](std::size_t index) -> std::uint32_t {
    return static_cast<unsigned char>(bytes[2 * index + high_byte]) << 8 |
           static_cast<unsigned char>(bytes[2 * index + 1 - high_byte]);
  };
  std::string text;
  for (std::size_t index = 0; index < units; ++index) {
    std::uint32_t point = unit(index);
    if ((point & 0xFC00) == 0xD800 && index + 1 < units && (unit(index + 1) & 0xFC00) == 0xDC00) {
      point = 0x10000 + ((point & 0x3FF) << 10) + (unit(++index) & 0x3FF);
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

Result<std::string> decode_text(std::string bytes) {
  if (bytes.starts_with("\x1F\x8B")) {
    return fail(ErrorCode::Invalid, "the file is compressed; unpack it first with gunzip");
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return fail(ErrorCode::Invalid, "the file is a workbook or an archive; save the sheet as CSV");
  }
  if (const auto order = utf16_order(bytes)) bytes = from_utf16(bytes, *order);
  while (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  // DOS ends a file with a control-Z.
  if (bytes.ends_with('\x1A')) bytes.pop_back();
  if (bytes.contains('\0')) return fail(ErrorCode::Invalid, "the file is not text; save it as CSV in UTF-8");
  return bytes;
}

}  // namespace weir::replay
