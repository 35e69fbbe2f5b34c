#include "store/sql/records.hpp"

namespace weir::store::sql {

Result<std::vector<std::int64_t>> read_integers(Connection& connection, std::string_view sql,
                                                const Values& parameters) {
  std::vector<std::int64_t> integers;
  WEIR_TRY(connection.query(sql, parameters, [&](const Row& row) -> Result<> {
    integers.push_back(row.integer(0));
    return {};
  }));
  return integers;
}

Result<std::shared_ptr<const Submission>> read_submission(Connection& connection, SubmissionId id) {
  std::shared_ptr<Submission> submission;
  WEIR_TRY(connection.query(
      "SELECT body, sealed FROM submissions LEFT JOIN environments ON submission = id WHERE id = ?",
      {id.value}, [&](const Row& row) -> Result<> {
        submission = std::make_shared<Submission>(
            WEIR_TRY(manifest::from_json<Submission>(row.text(0), "a stored submission")));
        submission->sealed_environment = row.text(1);
        return {};
      }));
  return submission;
}

Result<std::vector<Job>> read_jobs(Connection& connection, std::string_view sql, const Values& parameters) {
  std::vector<Job> jobs = WEIR_TRY(read_bodies<Job>(connection, sql, parameters));
  std::shared_ptr<const Submission> submission;
  for (Job& job : jobs) {
    if (!submission || submission->id != job.id.submission)
      submission = WEIR_TRY(read_submission(connection, job.id.submission));
    if (!submission) return fail(ErrorCode::Internal, "the store has job {} but not its submission", job.id);
    job.submission = submission;
  }
  return jobs;
}

}  // namespace weir::store::sql
