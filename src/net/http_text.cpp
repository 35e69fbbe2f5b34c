#include "net/http_text.hpp"

#include "net/internal/http_parser.hpp"
#include "net/internal/http_writer.hpp"

namespace weir::net {
namespace {

constexpr HttpParser::Limits kLimits{.head = 64 << 10, .body = SIZE_MAX};

}  // namespace

std::string request_text(const Url& url, const ClientRequest& request) {
  return request_head(url, request) + request.body;
}

ResponseReader::ResponseReader(std::string method)
    : method_(std::move(method)), parser_(HttpParser::for_response(kLimits, method_)) {}

ResponseReader::~ResponseReader() = default;

Result<> ResponseReader::feed(std::string_view bytes) {
  unused_ += bytes;
  while (true) {
    unused_.erase(0, WEIR_TRY(parser_->feed(unused_)));
    const bool is_interim = is_done() && parser_->message().status < 200;
    if (!is_interim) return {};
    parser_ = HttpParser::for_response(kLimits, method_);
  }
}

void ResponseReader::feed_end() {
  parser_->feed_end();
}

std::optional<Response> ResponseReader::head() const {
  const HttpMessage& message = parser_->message();
  if (message.progress == HttpMessage::Progress::Head) return std::nullopt;
  return Response{.status = message.status, .headers = message.headers};
}

std::string ResponseReader::take_body() {
  return std::exchange(parser_->message().body, {});
}

bool ResponseReader::is_done() const {
  return parser_->message().progress == HttpMessage::Progress::Done;
}

}  // namespace weir::net
