#pragma once

// What a request says of its AWS Signature Version 4. No key is needed to read it.

#include "model/time.hpp"
#include "net/http.hpp"

namespace weir::api::pcs {

/// The parts of an Authorization header, which must outlive this.
struct SignatureClaim {
  std::string_view key_id;
  std::string_view day;
  std::string_view region;
  std::string_view service;
  std::string_view header_names;
  std::string_view signature;
};

Result<SignatureClaim> read_claim(std::string_view header);

/// Its X-Amz-Date, which must be near `now`.
Result<Time> signing_time(const net::Request& request, Time now);

/// The SHA-256 of its canonical form, in hex.
Result<std::string> digest_of(const net::Request& request, std::string_view header_names);

}  // namespace weir::api::pcs
