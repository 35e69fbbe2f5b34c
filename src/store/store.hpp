#pragma once

#include <memory>

#include "model/rows.hpp"

namespace weir::store {

/// What has been kept for long enough.
struct Expiry {
  /// Their logs and outputs have been removed.
  std::vector<SubmissionId> without_files;
  /// Events, nodes that are gone, and finished submissions without files go if they are older. The ledger
  /// stays.
  std::optional<Time> history_before;
};

/// The writing end of the database, for the one thread that owns the state. Opening it takes the next epoch.
class Store {
 public:
  virtual ~Store() = default;

  virtual Result<Snapshot> load() = 0;

  /// All or nothing, and durable once it returns. After an error nobody knows which, until the next `load`.
  /// Fails with Conflict, for good, if another server has taken a later epoch.
  virtual Result<> commit(const Changes& changes) = 0;

  /// Fails as a commit would if another server has taken a later epoch, and writes nothing.
  virtual Result<> confirm() = 0;

  /// Does a bounded part of it, and says whether more is left.
  virtual Result<bool> forget(const Expiry& expiry) = 0;

  /// Leaves numbers out, before the next epoch and before the newest event. This store then takes no more
  /// commits.
  virtual Result<> skip(Gap gap) = 0;

  /// Null if there is none. These two are single index look-ups, so they may run on the owning thread.
  virtual Result<std::shared_ptr<const Submission>> find_submission(SubmissionId id) = 0;
  virtual Result<std::shared_ptr<const Submission>> find_by_idempotency_key(std::string_view user,
                                                                            std::string_view key) = 0;

  /// What is stored of a job, or of all of an array.
  struct Record {
    bool exists = false;
    /// One that has finished without success.
    std::optional<JobId> unsuccessful;
  };
  virtual Result<Record> find_record(JobId id) = 0;

  /// Marks the ledger as it is now, for a query that runs later.
  virtual Result<std::int64_t> ledger_mark() = 0;
};

}  // namespace weir::store
