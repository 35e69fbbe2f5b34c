#include "store/sql/records.hpp"

#include "model/interner.hpp"

namespace weir::store::sql {
namespace {

Result<std::shared_ptr<const Submission>> read_sharing(Connection& connection, SubmissionId id,
                                                       Interner<std::string>& environments) {
  std::shared_ptr<Submission> submission;
  WEIR_TRY(connection.query(
      "SELECT body, sealed FROM submissions LEFT JOIN environments ON submission = id WHERE id = ?",
      {id.value}, [&](const Row& row) -> Result<> {
        submission = std::make_shared<Submission>(
            WEIR_TRY(manifest::from_json<Submission>(row.text(0), "a stored submission")));
        if (const std::string_view sealed = row.text(1); !sealed.empty())
          submission->sealed_environment = environments.share(std::string(sealed));
        return {};
      }));
  return submission;
}

}  // namespace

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
  Interner<std::string> environments;
  return read_sharing(connection, id, environments);
}

Result<std::vector<Job>> read_jobs(Connection& connection, std::string_view sql, const Values& parameters) {
  std::vector<Job> jobs = WEIR_TRY(read_bodies<Job>(connection, sql, parameters));
  Interner<std::string> environments;
  std::shared_ptr<const Submission> submission;
  for (Job& job : jobs) {
    if (!submission || submission->id != job.id.submission)
      submission = WEIR_TRY(read_sharing(connection, job.id.submission, environments));
    if (!submission) return fail(ErrorCode::Internal, "the store has job {} but not its submission", job.id);
    job.submission = submission;
  }
  return jobs;
}

}  // namespace weir::store::sql
