#pragma once

#include "control/state.hpp"
#include "sim/records.hpp"
#include "sim/stage.hpp"

namespace weir::sim {

/// Remembers what a restore makes the store forget, and checks what `control/restoration.hpp` promises: no id
/// or epoch comes twice, nothing is started or ended before an admin accepts, and a job that has succeeded
/// since the backup does not run again unasked.
class RestoreAuditor {
 public:
  explicit RestoreAuditor(Stage& stage) : stage_(stage) {}

  void rewind(const Records& present, const Records& backup);
  void stored(const Changes& changes, const Records& before);
  void loaded(const Snapshot& snapshot);
  void acts(const Effects& effects);
  void check(const control::State& state);

  bool is_held() const { return is_held_; }
  bool was_ever_stored(const std::string& launch_token) const {
    return launch_tokens_.contains(launch_token);
  }

 private:
  void check_job(const Job& job, const Records& before);

  Stage& stage_;
  bool is_held_ = false;
  std::int64_t epoch_ = 0;
  /// All that were ever stored.
  std::set<JobId> jobs_;
  std::set<AttemptId> attempts_;
  std::set<NodeId> nodes_;
  std::set<std::string> launch_tokens_;
  /// The jobs that succeeded after the backup, for as long as Weir has no ground to run them again.
  std::set<JobId> succeeded_;
};

}  // namespace weir::sim
