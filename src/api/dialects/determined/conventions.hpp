#pragma once

// What Determined's routes share. A resource pool is a pool, an agent a node, and a slot a GPU.

#include "api/dialects/translation.hpp"
#include "api/route.hpp"

namespace weir::api::determined {

Result<> reply(Call& call, const Json& body = Json::map());
Call::Reader then_reply(Json body = Json::map());

/// The part of a list that the parameters `offset` and `limit` ask for.
struct Page {
  std::size_t start = 0;
  std::size_t end = 0;
  Json pagination = Json::map();

  template <class T>
  std::span<const T> of(const std::vector<T>& items) const {
    return std::span(items).subspan(start, end - start);
  }
};

/// Without a limit, a page has `usual` items, or all if that is 0.
Result<Page> page_of(const Call& call, std::size_t total, std::int64_t usual = 0);

/// Whether the parameter `orderBy` asks for the list backwards.
Result<bool> is_descending(const Call& call);

/// Determined numbers its users and workspaces. This is the one in the uid.
std::int64_t number_of(const Metadata& metadata);

/// The pool that gets such jobs when nobody names one. Empty if there is none.
std::string default_pool(const control::State& state, JobClass kind);

/// What agents and tasks both call a job's part on one node.
std::string container_id(JobId job, std::string_view node);

/// `path` lies under /api/v1.
Route route(std::string_view method, std::string_view path, Gate gate, Result<> (*handle)(Call&),
            std::vector<QueryParameter> parameters = {});

void add_login_routes(Routes& routes);
void add_pool_routes(Routes& routes);
void add_agent_routes(Routes& routes);
void add_job_queue_routes(Routes& routes);

}  // namespace weir::api::determined
