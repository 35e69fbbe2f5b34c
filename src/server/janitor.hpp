#pragma once

#include "api/owner.hpp"
#include "os/repeater.hpp"
#include "server/options.hpp"
#include "store/database.hpp"

namespace weir::server {

/// Removes what has been kept for long enough, a little at a time. Destroy it before the owner stops.
class Janitor {
 public:
  Janitor(api::Owner& owner, store::Database& database, Retention retention);

 private:
  /// Says whether more is left.
  Result<bool> sweep();
  Result<> remove_files(SubmissionId id);

  api::Owner& owner_;
  store::Database& database_;
  const Retention retention_;
  Duration next_sweep_at_{};
  os::Repeater sweeps_;
};

}  // namespace weir::server
