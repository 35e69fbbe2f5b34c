#pragma once

#include "server/certifier.hpp"
#include "server/state_directory.hpp"

namespace weir::server {

/// Returns once this server leads, with the certifier ready, or with null at SIGTERM or SIGINT. Meanwhile it
/// waits out another leader and a database that is away, and answers every request with 503. `listen` gets
/// the port that it has had.
Result<std::unique_ptr<store::Store>> await_lead(store::Database& database, Certifier& certifier,
                                                 const ServerFiles& files, net::Address& listen);

}  // namespace weir::server
