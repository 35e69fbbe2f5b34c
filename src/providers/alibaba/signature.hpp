#pragma once

#include "providers/cloud/signing.hpp"

namespace weir::providers::alibaba {

/// The request with the headers of signature V3, ACS3-HMAC-SHA256. The service accepts each nonce once.
Post signed_with(Post post, const AccessKey& key, Time now, std::string nonce);

}  // namespace weir::providers::alibaba
