#include "net/internal/http_writer.hpp"

#include <array>
#include <ctime>

#include <boost/beast/http/status.hpp>

namespace weir::net {
namespace {

void append_on_one_line(std::string& head, std::string_view text) {
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    head += is_control ? ' ' : letter;
  }
}

void append_headers(std::string& head, const Headers& headers) {
  for (const auto& [name, value] : headers.fields) {
    append_on_one_line(head, name);
    head += ": ";
    append_on_one_line(head, value);
    head += "\r\n";
  }
  head += "\r\n";
}

std::string http_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts))};
}

std::string status_and_date(int status) {
  namespace http = boost::beast::http;
  const std::string_view reason = http::obsolete_reason(http::int_to_status(status));
  return fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\n", status, reason, http_date());
}

}  // namespace

std::string request_head(const Url& url, const ClientRequest& request) {
  std::string head;
  append_on_one_line(head, fmt::format("{} {}{} HTTP/1.1", request.method, url.prefix, request.target));
  head += fmt::format("\r\nHost: {}\r\n", url.authority());
  if (request.method != "GET" || !request.body.empty()) {
    head += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  append_headers(head, request.headers);
  return head;
}

std::string response_head(const Response& response) {
  std::string head = status_and_date(response.status);
  if (status_allows_body(response.status))
    head += fmt::format("Content-Length: {}\r\n", response.body.size());
  append_headers(head, response.headers);
  return head;
}

std::string open_response_head(const Response& response) {
  std::string head = status_and_date(response.status);
  append_headers(head, response.headers);
  return head;
}

bool status_allows_body(int status) {
  return status >= 200 && status != 204 && status != 304;
}

}  // namespace weir::net
