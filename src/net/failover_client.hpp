#pragma once

#include <vector>

#include "net/http_client.hpp"

namespace weir::net {

/// Reads one URL, or several that are joined by commas.
Result<std::vector<Url>> parse_urls(std::string_view text);

/// A blocking client of whichever of an installation's servers leads. With several, it asks each for /healthz
/// before it sends anything, since one that is paused would take a request and leave its fate unknown.
class FailoverClient {
 public:
  FailoverClient(const std::vector<Url>& urls, const Trust& trust);

  ClientResult<Response> send(const ClientRequest& request);
  /// As `HttpClient::download`.
  ClientResult<Response> download(const ClientRequest& request, const HttpClient::Sink& sink);

  /// While only standbys answer, it waits as long as a takeover may take.
  ClientResult<Url> find_leader();

 private:
  struct Server {
    Url url;
    HttpClient client;
  };

  std::vector<Server> servers_;
  std::size_t current_ = 0;
  bool is_current_leading_ = false;
};

}  // namespace weir::net
