#include "net/url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "model/text.hpp"

namespace weir::net {
namespace {

constexpr std::uint16_t default_port(bool tls) {
  return tls ? 443 : 80;
}

std::optional<in_addr> as_ipv4(const std::string& host) {
  in_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ? std::optional(address) : std::nullopt;
}

std::optional<in6_addr> as_ipv6(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET6, host.c_str(), &address) == 1 ? std::optional(address) : std::nullopt;
}

bool is_unreserved(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || std::string_view("-._~").contains(letter);
}

std::string bracketed(const std::string& host) {
  return host.contains(':') ? fmt::format("[{}]", host) : host;
}

Result<std::string> parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']') && !text.contains('\0')) {
    std::string host = lower(text.substr(1, text.size() - 2));
    if (as_ipv6(host)) return host;
  }
  if (!text.empty() && std::ranges::all_of(text, is_unreserved)) return lower(text);
  return fail(ErrorCode::Invalid, "the host must be a name, an IPv4 address, or an IPv6 address in brackets");
}

Result<std::uint16_t> parse_port(std::string_view text) {
  const auto port = parse_integer(text);
  if (!port || *port < 0 || *port > UINT16_MAX) {
    return fail(ErrorCode::Invalid, "the port must be a number up to 65535");
  }
  return static_cast<std::uint16_t>(*port);
}

Result<Address> parse_authority(std::string_view text, std::optional<std::uint16_t> implied_port) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) {
    if (!implied_port) return fail(ErrorCode::Invalid, "it needs a port, as in 127.0.0.1:7420");
    std::string host = WEIR_TRY(parse_host(text));
    return Address{.host = std::move(host), .port = *implied_port};
  }
  std::string host = WEIR_TRY(parse_host(text.substr(0, colon)));
  const std::uint16_t port = WEIR_TRY(parse_port(text.substr(colon + 1)));
  return Address{.host = std::move(host), .port = port};
}

Result<Url> parse_url(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  const std::string scheme = lower(text.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https")) {
    return fail(ErrorCode::Invalid, "it must start with https:// or http://");
  }
  text.remove_prefix(scheme_end + 3);
  while (text.ends_with('/')) text.remove_suffix(1);

  const std::size_t slash = std::min(text.find('/'), text.size());
  Url url{.tls = scheme == "https", .prefix = std::string(text.substr(slash))};
  const auto fits_path = [](char letter) { return is_unreserved(letter) || letter == '/' || letter == '%'; };
  if (!std::ranges::all_of(url.prefix, fits_path)) {
    return fail(ErrorCode::Invalid, "only a plain path may follow the host");
  }
  url.address = WEIR_TRY(parse_authority(text.substr(0, slash), default_port(url.tls)));
  if (url.address.port == 0) return fail(ErrorCode::Invalid, "the port cannot be 0");
  return url;
}

Result<std::string> decode_query_part(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

}  // namespace

Result<Address> Address::parse(std::string_view text) {
  const bool only_port = text.starts_with(':') && text.rfind(':') == 0;
  auto address = parse_authority(fmt::format("{}{}", only_port ? "0.0.0.0" : "", text), std::nullopt);
  if (!address) return within(fmt::format("{} is not an address", in_quotes(text)), address.error());
  return address;
}

std::string Address::print() const {
  return fmt::format("{}:{}", bracketed(host), port);
}

bool Address::is_ip() const {
  return as_ipv4(host) || as_ipv6(host);
}

bool Address::is_loopback() const {
  if (const auto ipv4 = as_ipv4(host)) return ntohl(ipv4->s_addr) >> 24 == IN_LOOPBACKNET;
  if (const auto ipv6 = as_ipv6(host)) return std::ranges::equal(ipv6->s6_addr, in6addr_loopback.s6_addr);
  return host == "localhost";
}

bool Address::is_wildcard() const {
  if (const auto ipv6 = as_ipv6(host)) return std::ranges::equal(ipv6->s6_addr, in6addr_any.s6_addr);
  return host == "0.0.0.0";
}

Result<Url> Url::parse(std::string_view text) {
  if (text.contains('@'))
    return fail(ErrorCode::Invalid, "a server's URL cannot hold a user name or password");
  auto url = parse_url(trim(text));
  if (!url) return within(fmt::format("{} is not a server's URL", in_quotes(text)), url.error());
  return url;
}

std::string Url::print() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", authority(), prefix);
}

std::string Url::authority() const {
  return address.port == default_port(tls) ? bracketed(address.host) : address.print();
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    if (is_unreserved(letter)) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

Result<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] != '%') {
      decoded += text[index];
      continue;
    }
    const std::string_view digits = text.substr(index + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
      return fail(ErrorCode::Invalid, "{} has a % without two hex digits; write % itself as %25",
                  in_quotes(text));
    }
    decoded += static_cast<char>(byte);
    index += 2;
  }
  return decoded;
}

Result<std::vector<std::string>> parse_path(std::string_view path) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) {
    if (!segment.empty()) segments.push_back(WEIR_TRY(percent_decode(segment)));
  }
  return segments;
}

Result<Query> Query::parse(std::string_view text) {
  Query query;
  for (const std::string_view parameter : split(text, '&')) {
    if (parameter.empty()) continue;
    const std::size_t equals = parameter.find('=');
    std::string name = WEIR_TRY(decode_query_part(parameter.substr(0, equals)));
    std::string value;
    if (equals != std::string_view::npos) value = WEIR_TRY(decode_query_part(parameter.substr(equals + 1)));
    query.add(std::move(name), std::move(value));
  }
  return query;
}

std::string Query::print() const {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? '?' : '&', percent_encode(name), percent_encode(value));
  }
  return text;
}

void Query::add(std::string name, std::string value) {
  parameters.emplace_back(std::move(name), std::move(value));
}

std::optional<std::string_view> Query::find(std::string_view name) const {
  for (const auto& [known, value] : parameters) {
    if (known == name) return value;
  }
  return std::nullopt;
}

}  // namespace weir::net
