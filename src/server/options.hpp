#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/dialects/pcs/settings.hpp"
#include "model/time.hpp"
#include "net/url.hpp"

namespace weir::server {

/// For how long after a job has finished.
struct Retention {
  /// Its logs and outputs.
  Timeout logs;
  /// Its record, and also events and nodes that are gone.
  Timeout history;
};

struct Options {
  std::string state_dir;
  /// PostgreSQL's URL. Empty for SQLite.
  std::string database;
  net::Address listen;
  /// How other machines reach the server, if not by the address that it listens on.
  std::optional<net::Url> advertise_url;
  /// How they reach the installation's other servers.
  std::vector<net::Url> peer_urls;
  /// More names and addresses for the certificate.
  std::vector<std::string> tls_names;
  /// The path of `weir`, which rented nodes run as their agent.
  std::string agent_program;
  api::PcsSettings pcs;
  Retention retention;
  /// Replaces the process with a new run of the server. It returns only if it cannot.
  std::function<Error()> start_afresh;
};

}  // namespace weir::server
