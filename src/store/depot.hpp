#pragma once

// The archives of jobs' files, among the blobs. Each arrives as a draft, and gets its key only once it is
// whole and on disk. Any thread may use this.

#include <set>

#include "model/cargo.hpp"
#include "store/blobs.hpp"

namespace weir::store {

struct UploadName {
  std::string workspace;
  std::string sha256;
};

struct Part {
  std::int64_t offset = 0;
  std::string_view data;
};

/// One try at sending an attempt's outputs or checkpoint.
struct Transfer {
  AttemptId attempt;
  Cargo cargo = Cargo::Outputs;
  std::string id;
};

struct Checkpoint {
  std::string key;
  /// Of its newest file.
  Time written_at;
};

/// What jobs that have not finished may yet need.
struct Needed {
  std::set<std::string> upload_keys;
  std::set<JobId> jobs;
};

std::string upload_key(const UploadName& name);
std::string outputs_key(AttemptId attempt);

class Depot {
 public:
  explicit Depot(Blobs& blobs) : blobs_(blobs) {}

  /// Conflict if the part would leave a gap, or if the whole is not what its name says.
  Result<UploadProgress> add_to_upload(const UploadName& name, std::int64_t size, Part part);

  /// A first part drops what earlier transfers of the same cargo left. Conflict if it would leave a gap.
  Result<> add(const Transfer& transfer, Part part);
  Result<> keep_as_outputs(const Transfer& transfer);
  /// It replaces the rank's checkpoint, unless that is from a later attempt.
  Result<> keep_as_checkpoint(const Transfer& transfer, JobId job, int rank, Time written_at);

  Result<std::optional<Checkpoint>> find_checkpoint(JobId job, int rank);

  /// Removes drafts after a day, and uploads and checkpoints that nothing has needed for a week.
  Result<> sweep(const Needed& needed, Time now);

 private:
  Blobs& blobs_;
};

}  // namespace weir::store
