#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/error.hpp"

namespace weir::net {

struct Address {
  /// A lower-case name or an IP address, without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// Reads "host:port" or "[::1]:port". Port 0 is allowed, and ":port" stands for "0.0.0.0:port".
  static Result<Address> parse(std::string_view text);
  std::string print() const;

  bool is_ip() const;
  /// Whether the host is "localhost", in 127.0.0.0/8, or ::1. Other names are not looked up.
  bool is_loopback() const;
  /// Whether the host is 0.0.0.0 or ::.
  bool is_wildcard() const;

  bool operator==(const Address&) const = default;
};

/// Where a server is.
struct Url {
  bool tls = false;
  Address address;
  /// Put before every request's target, for a server behind a proxy. Empty, or like "/weir".
  std::string prefix;

  /// Reads "http[s]://host[:port][/prefix]".
  static Result<Url> parse(std::string_view text);
  /// With no final slash, and no port if it is the scheme's own.
  std::string print() const;
  /// The value of the Host header.
  std::string authority() const;

  bool operator==(const Url&) const = default;
};

/// Escapes all but letters, digits and "-._~", so the result is safe as a path segment or in a query.
std::string percent_encode(std::string_view text);
Result<std::string> percent_decode(std::string_view text);

/// The decoded segments of a path. Empty ones are dropped, so "/" has none.
Result<std::vector<std::string>> parse_path(std::string_view path);

struct Query {
  /// Decoded, in order. A name may repeat.
  std::vector<std::pair<std::string, std::string>> parameters;

  /// Reads what follows the "?".
  static Result<Query> parse(std::string_view text);
  /// "?a=1&b=2", or nothing if there are no parameters.
  std::string print() const;

  void add(std::string name, std::string value);
  /// The first value of that name.
  std::optional<std::string_view> find(std::string_view name) const;

  bool operator==(const Query&) const = default;
};

}  // namespace weir::net
