#include "store/sqlite/records.hpp"

namespace weir::store::sqlite {

Result<std::shared_ptr<const Submission>> read_submission(Database& database, SubmissionId id) {
  std::shared_ptr<Submission> submission;
  WEIR_TRY(database.run(
      "SELECT body, sealed FROM submissions LEFT JOIN environments ON submission = id WHERE id = ?",
      {id.value}, [&](const Row& row) -> Result<> {
        submission = std::make_shared<Submission>(
            WEIR_TRY(manifest::from_json<Submission>(row.text(0), "a stored submission")));
        submission->sealed_environment = row.text(1);
        return {};
      }));
  return submission;
}

Result<std::vector<Job>> read_jobs(Database& database, std::string_view sql, Parameters parameters) {
  std::vector<Job> jobs = WEIR_TRY(read_bodies<Job>(database, sql, parameters));
  std::shared_ptr<const Submission> submission;
  for (Job& job : jobs) {
    if (!submission || submission->id != job.id.submission)
      submission = WEIR_TRY(read_submission(database, job.id.submission));
    if (!submission) return fail(ErrorCode::Internal, "the store has job {} but not its submission", job.id);
    job.submission = submission;
  }
  return jobs;
}

}  // namespace weir::store::sqlite
