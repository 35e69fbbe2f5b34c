#pragma once

// The ways in which one job could rent, and what each would cost.

#include "control/state.hpp"

namespace weir::control {

/// The job's grace, within its pool's.
Duration grace_of(const State& state, const JobSpec& spec);

/// For how long a job that starts now reserves its nodes.
Duration horizon_of(const State& state, const JobSpec& spec);

/// The markets of the job's pool that have a price and could run it, by what the workspace reserves for each.
/// `spent` is what earlier attempts have used of its maxCost.
std::vector<Rentable> rentables_for(const State& state, const JobSpec& spec, Money spent);

/// Whether the job would find its files on the group's nodes.
bool can_files_follow(const JobSpec& spec, const NodeGroupSpec& group);

/// Whether its group could launch for it now.
bool is_open(const State& state, const Rentable& rentable);

/// Whether the job may use it, and its group sells it or has such nodes. A job that holds money for any other
/// would only keep that from the jobs behind it.
bool is_worth_reserving(const State& state, const Rentable& rentable);

std::string why_nothing_to_rent(const State& state, const JobSpec& spec, std::span<const Rentable> rentables);

/// Why the job may use none of these, if that is so for any cause but its workspace's money.
std::optional<Wait> why_none_allowed(const State& state, const JobSpec& spec,
                                     std::span<const Rentable> rentables);

}  // namespace weir::control
