#pragma once

#include "model/effects.hpp"
#include "sim/records.hpp"
#include "sim/stage.hpp"

namespace weir::sim {

/// Every secret and captured environment of the simulation begins with this, so that a leak can be seen.
inline constexpr std::string_view kSealed = "sealed:";

/// Checks what travels with a job: each start has the job's files, and its secrets as they are stored; no
/// secret shows anywhere else, or goes while a job needs it; and no job succeeds without its outputs.
class LuggageAuditor {
 public:
  LuggageAuditor(Stage& stage, const Records& records) : stage_(stage), records_(records) {}

  /// Once the records have the changes.
  void stored(const Changes& changes) const;
  void loaded(const Snapshot& snapshot);
  void acts(const Effects& effects);

 private:
  void check_job(const Job& job) const;
  void check_start(const effect::Start& start) const;
  void check_orders(const effect::ToEngine& effect) const;
  void check_secrets(const Job& job, const std::map<std::string, std::string>& given,
                     const Environment& in_the_open) const;

  Stage& stage_;
  const Records& records_;
  /// As they were before this round, in which a start may have come before a change.
  ByName<std::string> earlier_secrets_;
};

}  // namespace weir::sim
