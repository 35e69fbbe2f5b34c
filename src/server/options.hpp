#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/dialects/pcs/settings.hpp"
#include "net/url.hpp"

namespace weir::server {

struct Options {
  std::string state_dir;
  net::Address listen;
  /// How other machines reach the server, if not by the address that it listens on.
  std::optional<net::Url> advertise_url;
  /// More names and addresses for the certificate.
  std::vector<std::string> tls_names;
  /// The path of `weir`, which rented nodes run as their agent.
  std::string agent_program;
  api::PcsSettings pcs;
};

}  // namespace weir::server
