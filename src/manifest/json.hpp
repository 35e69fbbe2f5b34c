#pragma once

#include <string>
#include <string_view>

#include "manifest/value.hpp"

namespace weir::manifest {

/// Reads one JSON text. Errors name `source` and the line. A repeated key is an error.
Result<Value> read_json(std::string_view source, std::string_view text, std::size_t most_values = SIZE_MAX);

/// Builds compact JSON text. The caller nests the calls properly; commas take care of themselves.
class JsonWriter {
 public:
  void begin_map() { open('{'); }
  void end_map() { close('}'); }
  void begin_list() { open('['); }
  void end_list() { close(']'); }
  void key(std::string_view name);
  /// Bytes that are not UTF-8 become U+FFFD.
  void text(std::string_view value);
  /// A number, `true`, `false`, `null`, or anything else that is JSON already.
  void raw(std::string_view json);

  std::string take() { return std::move(json_); }

 private:
  void open(char bracket);
  void close(char bracket);
  void separate();

  std::string json_;
  bool needs_comma_ = false;
};

void write(JsonWriter& out, const Value& value);

/// Indented for people to read, with a final newline.
std::string pretty_json(const Value& value);

}  // namespace weir::manifest
