#include "store/sql/records.hpp"

#include <bit>

#include "model/interner.hpp"

namespace weir::store::sql {
namespace {

using Submissions = std::map<SubmissionId, std::shared_ptr<const Submission>>;

/// Those that exist of `ids`, which are not none. A connection keeps every statement that it has run, so the
/// ids are padded to one of a few counts.
Result<Submissions> read_submissions(Connection& connection, Values ids,
                                     Interner<std::string>& environments) {
  ids.resize(std::bit_ceil(ids.size()), Value(ids.back()));
  const std::string sql = fmt::format(
      "SELECT body, sealed FROM submissions LEFT JOIN environments ON submission = id WHERE id IN ({})",
      placeholders(ids.size()));
  Submissions found;
  WEIR_TRY(connection.query(sql, ids, [&](const Row& row) -> Result<> {
    auto submission = std::make_shared<Submission>(
        WEIR_TRY(manifest::from_json<Submission>(row.text(0), "a stored submission")));
    if (const std::string_view sealed = row.text(1); !sealed.empty())
      submission->sealed_environment = environments.share(std::string(sealed));
    found.emplace(submission->id, submission);
    return {};
  }));
  return found;
}

/// The ids of as many of the first submissions of `jobs` as one query should ask for.
Values first_submissions(std::span<const Job> jobs) {
  constexpr std::size_t kMost = 256;
  Values ids;
  for (const Job& job : jobs) {
    if (ids.size() == kMost) break;
    const std::int64_t id = job.id.submission.value;
    if (ids.empty() || std::get<std::int64_t>(ids.back()) != id) ids.emplace_back(id);
  }
  return ids;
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
  return WEIR_TRY(read_submissions(connection, {id.value}, environments))[id];
}

Result<std::vector<Job>> read_jobs(Connection& connection, std::string_view sql, const Values& parameters) {
  std::vector<Job> jobs = WEIR_TRY(read_bodies<Job>(connection, sql, parameters));
  Interner<std::string> environments;
  Submissions batch;
  for (auto job = jobs.begin(); job != jobs.end(); ++job) {
    if (!batch.contains(job->id.submission))
      batch = WEIR_TRY(read_submissions(connection, first_submissions({job, jobs.end()}), environments));
    job->submission = batch[job->id.submission];
    if (!job->submission)
      return fail(ErrorCode::Internal, "the store has job {} but not its submission", job->id);
  }
  return jobs;
}

}  // namespace weir::store::sql
