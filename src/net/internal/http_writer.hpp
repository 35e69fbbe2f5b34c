#pragma once

#include <string>

#include "net/http.hpp"
#include "net/http_client.hpp"
#include "net/url.hpp"

namespace weir::net {

/// Everything before the body.
std::string request_head(const Url& url, const ClientRequest& request);
std::string response_head(const Response& response);
/// The same, with no word of its own on the length of the body.
std::string open_response_head(const Response& response);

bool status_allows_body(int status);

}  // namespace weir::net
