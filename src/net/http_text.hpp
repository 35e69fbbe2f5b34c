#pragma once

// HTTP for a client that has its own way to carry the bytes.

#include "net/http_client.hpp"

namespace weir::net {

class HttpParser;

/// All that goes on the wire for it.
std::string request_text(const Url& url, const ClientRequest& request);

/// Reads one response as it comes.
class ResponseReader {
 public:
  /// `method` is the request's.
  explicit ResponseReader(std::string method);
  ResponseReader(const ResponseReader&) = delete;
  ResponseReader& operator=(const ResponseReader&) = delete;
  ~ResponseReader();

  Result<> feed(std::string_view bytes);
  /// Says that the stream has ended, which completes a response of no stated length.
  void feed_end();

  /// Without its body. Nothing until it has been read.
  std::optional<Response> head() const;
  /// What has come of the body since the last call.
  std::string take_body();
  bool is_done() const;

 private:
  std::string method_;
  std::unique_ptr<HttpParser> parser_;
  std::string unused_;
};

}  // namespace weir::net
