#include "api/dialects/pcs/signature.hpp"

#include "api/credentials.hpp"
#include "auth/crypto.hpp"
#include "auth/sigv4.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api::pcs {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256 ";
constexpr Duration kClockWindow = 5min;
/// Without the last, a request could be replayed as another operation.
constexpr auto kMustBeSigned = words("host", "x-amz-date", "x-amz-target");

/// The parts of an Authorization header.
struct Claim {
  std::string_view key_id;
  std::string_view day;
  std::string_view region;
  std::string_view service;
  std::string_view header_names;
  std::string_view signature;
};

Result<Claim> read_claim(std::string_view header) {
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
  return Claim{.key_id = scope[0],
               .day = scope[1],
               .region = scope[2],
               .service = scope[3],
               .header_names = parts["SignedHeaders"],
               .signature = parts["Signature"]};
}

Result<Time> time_of(const net::Request& request, Time now) {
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

}  // namespace

Result<Caller> authenticate_signature(const Call& call) {
  const Time now = os::now();
  const Claim claim = WEIR_TRY(read_claim(call.request.headers.find("Authorization").value_or("")));
  const auth::sigv4::Scope scope{
      .time = WEIR_TRY(time_of(call.request, now)), .region = std::string(claim.region), .service = "pcs"};
  if (claim.service != scope.service || claim.day != auth::sigv4::timestamp(scope.time).substr(0, 8))
    return fail(ErrorCode::Unauthenticated,
                "the signature must be for the service pcs, and the day of its X-Amz-Date");

  const auto directory = call.services.owner.directory();
  const auto found = std::ranges::find_if(directory->credentials, [&](const auto& each) {
    return !each.second.sealed_secret.empty() && access_key_id(each.second) == claim.key_id;
  });
  if (found == directory->credentials.end())
    return fail(ErrorCode::Unauthenticated,
                "this access key is unknown or revoked; `weir key create --aws` makes one");

  const auth::sigv4::Key key{.secret = WEIR_TRY(call.services.sealer.open(found->second.sealed_secret))};
  const std::string right = auth::sigv4::authorization(key, scope, claim.header_names,
                                                       WEIR_TRY(digest_of(call.request, claim.header_names)));
  if (!auth::constant_time_equal(claim.signature, std::string_view(right).substr(right.rfind('=') + 1)))
    return fail(ErrorCode::Unauthenticated, "the signature does not match; check the secret access key");
  return caller_with(directory->users, found->second, now);
}

}  // namespace weir::api::pcs
