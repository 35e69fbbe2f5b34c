#pragma once

// Runs lifecycle scripts. All that is known of one is on disk, and a script outlives the agent that started
// it, so a new agent just carries on. One that a reboot cut short runs again. Unlike a job, a script may
// leave processes behind, such as a FUSE mount's.
//
//   lifecycle/NAME.script   the script, which is also the cache
//   lifecycle/NAME.run      the boot and the process of its latest run
//   lifecycle/NAME.status   that run's exit code, or else why it has none
//   lifecycle/NAME.log      its output

#include <functional>

#include "agent/state_directory.hpp"
#include "model/messages.hpp"

namespace weir::agent {

class Scripts {
 public:
  /// Gives the content of a script that has a location.
  using Download = std::function<Result<std::string>(const LifecycleScript&)>;

  /// `state` must outlive it.
  Scripts(const StateDirectory& state, Environment environment, Download download);

  /// Starts the stage's next script if none runs, and gives the report once none is left. Repeat it until
  /// then. It blocks while it downloads.
  std::optional<message::Prepared> advance(const message::Prepare& order) const;

 private:
  /// Whether the script has succeeded. A script that has failed is an error.
  Result<bool> advance(const LifecycleScript& script, const message::Prepare& order) const;
  Result<> start(const LifecycleScript& script, Caching caching) const;
  Result<int> spawn(const LifecycleScript& script, Caching caching) const;
  Result<std::vector<std::string>> install(const LifecycleScript& script, Caching caching) const;
  Result<> conclude(const LifecycleScript& script, std::string_view why) const;
  Failure failure_of(const LifecycleScript& script, std::string_view status) const;
  std::string path_of(const LifecycleScript& script, std::string_view extension) const;

  const StateDirectory& state_;
  Environment environment_;
  Download download_;
};

}  // namespace weir::agent
