#pragma once

// How the store and the history both read rows.

#include "manifest/codec.hpp"
#include "model/rows.hpp"
#include "store/sql/connection.hpp"

namespace weir::store::sql {

inline std::int64_t element_of(const JobId& id) {
  return id.index.value_or(-1);
}
inline std::int64_t milliseconds_of(Time time) {
  return time.time_since_epoch().count();
}

/// The records in the first column of a query.
template <class T>
Result<std::vector<T>> read_bodies(Connection& connection, std::string_view sql,
                                   const Values& parameters = {}) {
  std::vector<T> records;
  WEIR_TRY(connection.query(sql, parameters, [&](const Row& row) -> Result<> {
    records.push_back(WEIR_TRY(manifest::from_json<T>(row.text(0), "a stored record")));
    return {};
  }));
  return records;
}

/// The first column of a query.
Result<std::vector<std::int64_t>> read_integers(Connection& connection, std::string_view sql,
                                                const Values& parameters);

/// With its sealed environment, if that is still there. Null if there is no such submission.
Result<std::shared_ptr<const Submission>> read_submission(Connection& connection, SubmissionId id);

/// The jobs in the first column of a query, which gives them in order of id, joined to their submissions.
Result<std::vector<Job>> read_jobs(Connection& connection, std::string_view sql,
                                   const Values& parameters = {});

}  // namespace weir::store::sql
