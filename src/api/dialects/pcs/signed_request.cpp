#include "api/dialects/pcs/signed_request.hpp"

#include <algorithm>
#include <map>

#include "auth/crypto.hpp"
#include "auth/sigv4.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256 ";
constexpr Duration kClockWindow = 5min;
/// Without the last, a request could be replayed as another operation.
constexpr auto kMustBeSigned = words("host", "x-amz-date", "x-amz-target");

/// All values of that name, with runs of spaces made one.
std::string canonical_header(const net::Headers& headers, std::string_view name) {
  std::vector<std::string> values;
  for (const auto& [given, value] : headers.fields) {
    if (lower(given) != name) continue;
    std::vector<std::string_view> pieces = split(value, ' ');
    std::erase(pieces, "");
    values.push_back(join(pieces, " "));
  }
  return fmt::format("{}:{}\n", name, join(values, ","));
}

}  // namespace

Result<SignatureClaim> read_claim(std::string_view header) {
  std::map<std::string_view, std::string_view> parts;
  for (const std::string_view part :
       split(header.starts_with(kAlgorithm) ? header.substr(kAlgorithm.size()) : "", ',')) {
    if (const auto sides = split(trim(part), '='); sides.size() == 2) parts.emplace(sides[0], sides[1]);
  }
  const std::vector<std::string_view> scope = split(parts["Credential"], '/');
  if (scope.size() != 5 || scope[4] != "aws4_request") {
    return fail(ErrorCode::Unauthenticated,
                "this needs an AWS Signature Version 4, with a key pair from `weir key create --aws`");
  }
  return SignatureClaim{.key_id = scope[0],
                        .day = scope[1],
                        .region = scope[2],
                        .service = scope[3],
                        .header_names = parts["SignedHeaders"],
                        .signature = parts["Signature"]};
}

Result<Time> signing_time(const net::Request& request, Time now) {
  constexpr std::size_t kLength = 16;
  const std::string stamp(request.headers.find("X-Amz-Date").value_or(""));
  const Result<Time> time = parse<Time>(
      stamp.size() != kLength ? ""
                              : fmt::format("{}-{}-{}:{}:{}.000Z", stamp.substr(0, 4), stamp.substr(4, 2),
                                            stamp.substr(6, 5), stamp.substr(11, 2), stamp.substr(13, 2)));
  if (!time || auth::sigv4::timestamp(*time) != stamp)
    return fail(ErrorCode::Unauthenticated, "the header X-Amz-Date must read like 20261105T093000Z");
  if (std::chrono::abs(*time - now) <= kClockWindow) return time;
  return fail(ErrorCode::Unauthenticated,
              "Signature expired: {} is more than {} from the server's {}; check both clocks", stamp,
              kClockWindow, auth::sigv4::timestamp(now));
}

Result<std::string> digest_of(const net::Request& request, std::string_view header_names) {
  const std::vector<std::string_view> names = split(header_names, ';');
  for (const std::string_view name : kMustBeSigned) {
    if (std::ranges::count(names, name) == 0)
      return fail(ErrorCode::Unauthenticated, "the signature must cover the header {}", name);
  }
  std::string lines;
  for (const std::string_view name : names) lines += canonical_header(request.headers, name);
  return auth::sha256_hex(fmt::format("{}\n/\n\n{}\n{}\n{}", request.method, lines, header_names,
                                      auth::sha256_hex(request.body)));
}

}  // namespace weir::api::pcs
