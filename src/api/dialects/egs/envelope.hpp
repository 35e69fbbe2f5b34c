#pragma once

// What EGS's routes share. A cluster is a pool, a slice a workspace, and a GPU request a lease.

#include "api/dialects/translation.hpp"
#include "api/route.hpp"

namespace weir::api::egs {

/// Every success is a 200, with `data` in EGS's envelope. The SDK fails on any key more.
Result<> reply(Call& call, const Json& data = Json::map());

/// For a writer that has nothing to tell.
Call::Reader then_reply(Json data = Json::map());

template <class T>
Result<T> body_of(const Call& call) {
  return read_as<T>(WEIR_TRY(call.document()));
}

/// "2026-11-05T09:30:00Z", or empty.
std::string timestamp(std::optional<Time> time);
/// As Go prints it: "1h30m0s".
std::string go_duration(Duration length);

/// `path` lies under /api/v1.
Route route(std::string_view method, std::string_view path, Gate gate, Result<> (*handle)(Call&),
            std::vector<QueryParameter> parameters = {});

void add_template_routes(Routes& routes);
void add_binding_routes(Routes& routes);
void add_request_routes(Routes& routes);
void add_inventory_routes(Routes& routes);
void add_workspace_routes(Routes& routes);
void add_key_routes(Routes& routes);

}  // namespace weir::api::egs
