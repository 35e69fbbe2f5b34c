#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "model/error.hpp"
#include "net/http.hpp"

namespace weir::net {

/// A request or a response, as far as it has been read.
struct HttpMessage {
  enum class Progress : std::uint8_t { Head, Body, Done };

  Progress progress = Progress::Head;
  std::string method;
  std::string target;
  int status = 0;
  bool keep_alive = false;
  Headers headers;
  std::string body;
};

/// Reads one HTTP/1 message from bytes that come in pieces.
class HttpParser {
 public:
  struct Limits {
    std::size_t head;
    std::size_t body;
  };

  static std::unique_ptr<HttpParser> for_request(Limits limits);
  /// `method` is the request's, which decides whether there is a body.
  static std::unique_ptr<HttpParser> for_response(Limits limits, std::string_view method);
  virtual ~HttpParser() = default;

  /// Returns how much of `input` it used. Offer the rest again, with whatever follows it.
  virtual Result<std::size_t> feed(std::string_view input) = 0;
  /// Says that the stream has ended, which completes a response of no stated length.
  virtual void feed_end() = 0;

  virtual HttpMessage& message() = 0;
};

}  // namespace weir::net
