#pragma once

#include "api/call.hpp"

namespace weir::api {

/// Finds the request's route, checks its credential and its parameters, and starts its handler. For the
/// loop's thread.
void dispatch(const Services& services, net::Request request, net::Responder responder);

}  // namespace weir::api
