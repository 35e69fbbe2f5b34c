#pragma once

// What `weir get` does only for events.

#include "cli/client.hpp"
#include "cli/kinds.hpp"

namespace weir::cli {

std::vector<Parameter> event_flags();

/// Refuses those flags for any other kind.
Checked<> add_event_filters(const Arguments& arguments, const Kind& kind, net::Query& query);

/// Prints what the request finds, and then each new event, until it is interrupted.
Exit watch_events(Client& client, ApiRequest request, const Kind& kind, Format format);

}  // namespace weir::cli
