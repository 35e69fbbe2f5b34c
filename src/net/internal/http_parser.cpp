#include "net/internal/http_parser.hpp"

#include <algorithm>
#include <stdexcept>

#include <boost/beast/http/basic_parser.hpp>

#include "model/units.hpp"

namespace weir::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;
using Progress = HttpMessage::Progress;

/// A short header takes many times its size once it is read.
constexpr std::ptrdiff_t kMostHeaders = 256;

Failure too_large(std::string_view part, std::size_t limit) {
  return fail(ErrorCode::TooLarge, "the {} is larger than the limit of {}", part,
              rounded(Bytes(static_cast<std::int64_t>(limit))));
}

template <bool kIsRequest>
class BeastParser final : public HttpParser, public http::basic_parser<kIsRequest> {
 public:
  explicit BeastParser(Limits limits) : limits_(limits) {
    this->header_limit(static_cast<std::uint32_t>(limits.head));
    this->body_limit(limits.body);
  }

  Result<std::size_t> feed(std::string_view input) override {
    std::size_t used = 0;
    if (message_.progress == Progress::Head) {
      // Beast applies its limit to each piece of a head, so it is given the head whole.
      const std::size_t end = input.substr(0, limits_.head).find("\r\n\r\n");
      const bool whole = end != std::string_view::npos;
      if (!whole && input.size() >= limits_.head) return too_large("header", limits_.head);
      if (!whole) return used;
      if (std::ranges::count(input.substr(0, end), '\n') > kMostHeaders)
        return fail(ErrorCode::TooLarge, "there are more headers than the limit of {}", kMostHeaders);
    }
    while (message_.progress != Progress::Done && used < input.size()) {
      const std::size_t count = WEIR_TRY(put_some(input.substr(used)));
      if (count == 0) break;
      used += count;
    }
    // Beast would wait for ever for the end of a chunk's header or of the trailers.
    if (message_.progress != Progress::Done && input.size() - used > limits_.head) {
      return too_large("header of a chunk", limits_.head);
    }
    return used;
  }

  void feed_end() override {
    error_code incomplete;
    if (message_.progress == Progress::Body) this->put_eof(incomplete);
  }

  HttpMessage& message() override { return message_; }

 private:
  Result<std::size_t> put_some(std::string_view input) try {
    error_code error;
    const std::size_t count = this->put(boost::asio::const_buffer(input.data(), input.size()), error);
    if (error == http::error::body_limit) return too_large("body", limits_.body);
    if (error && error != http::error::need_more) {
      return fail(ErrorCode::Invalid, "this is not valid HTTP/1.1 ({})", error.message());
    }
    if (this->is_header_done()) {
      message_.keep_alive = this->keep_alive();
      if (this->is_done()) message_.progress = Progress::Done;
    }
    return count;
  } catch (const std::length_error&) {
    return fail(ErrorCode::Invalid, "a header that is folded over lines is too long; send it on one");
  }

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int /*version*/,
                       error_code& /*error*/) override {
    message_.method = method;
    message_.target = target;
  }
  void on_response_impl(int status, Text /*reason*/, int /*version*/, error_code& /*error*/) override {
    message_.status = status;
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*error*/) override {
    const bool is_trailer = message_.progress != Progress::Head;
    if (!is_trailer) message_.headers.add(name, value);
  }
  void on_header_impl(error_code& error) override {
    // A proxy in front might see the body end elsewhere than we do.
    if (kIsRequest && !this->chunked() && message_.headers.find("Transfer-Encoding")) {
      error = http::error::bad_transfer_encoding;
    }
    message_.progress = Progress::Body;
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  std::size_t on_body_impl(Text piece, error_code& /*error*/) override {
    message_.body.append(piece.data(), piece.size());
    return piece.size();
  }
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, error_code& /*error*/) override {}
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text piece, error_code& error) override {
    return on_body_impl(piece, error);
  }
  void on_finish_impl(error_code& /*error*/) override { message_.progress = Progress::Done; }

  Limits limits_;
  HttpMessage message_;
};

}  // namespace

std::unique_ptr<HttpParser> HttpParser::for_request(Limits limits) {
  return std::make_unique<BeastParser<true>>(limits);
}

std::unique_ptr<HttpParser> HttpParser::for_response(Limits limits, std::string_view method) {
  auto parser = std::make_unique<BeastParser<false>>(limits);
  parser->skip(method == "HEAD");
  return parser;
}

}  // namespace weir::net
