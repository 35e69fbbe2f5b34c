#pragma once

// The columns that each kind is shown with.

#include "cli/output.hpp"
#include "model/api_types.hpp"
#include "model/credential.hpp"
#include "model/event.hpp"
#include "model/job_brief.hpp"
#include "model/node_status.hpp"
#include "model/offer_status.hpp"
#include "model/people.hpp"
#include "model/pool.hpp"

namespace weir::cli {

Table tabulate(std::span<const JobResource> jobs);
Table tabulate(std::span<const NodeResource> nodes);
Table tabulate(std::span<const NodeGroupResource> groups);
Table tabulate(std::span<const OfferResource> offers);
Table tabulate(std::span<const PoolResource> pools);
Table tabulate(std::span<const WorkspaceResource> workspaces);
Table tabulate(std::span<const UserResource> users);
Table tabulate(std::span<const EventResource> events);
Table tabulate(std::span<const KeyResource> keys);
Table tabulate(std::span<const JoinTokenResource> tokens);
Table tabulate(const CostReport& report);
Table tabulate(const Overview& overview);

/// As `weir queue` shows them: with each waiting job's place and estimated start.
Table tabulate_queue(std::span<const JobBrief> jobs);

/// For programs: every time in seconds, and nothing rounded. It is a trace that `weir sim replay` reads.
Table job_records(std::span<const JobResource> jobs);

/// "in 2h5m", or "now" if it has come.
std::string from_now(Time time, Time now);

/// "3/8", or "3/8 (simulated)".
std::string gpu_usage(GpuAmount in_use, int all, int simulated);

/// "fabric=ib,rack=a3".
std::string print_labels(const Labels& labels);

/// "4.60 USD" or "12.00 USD internal" for each, or "0".
std::string print_totals(std::span<const CostTotal> totals);

}  // namespace weir::cli
