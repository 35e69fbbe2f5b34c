#pragma once

#include "control/controller.hpp"
#include "model/server_files.hpp"

namespace weir::server {

/// The content for each path.
using TokenFiles = std::map<std::string, std::string>;

/// Gives a new installation its admin and its defaults, and makes a token for each token file that is missing
/// or revoked. So whoever owns the state directory can always get back in, by restarting the server.
///
/// The caller writes the files once this is committed. If it dies before that, the next start makes new
/// tokens.
Result<TokenFiles> bootstrap(control::Controller& controller, const ServerFiles& files,
                             const std::string& ca_pin);

}  // namespace weir::server
