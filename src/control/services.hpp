#pragma once

// Keeps each service's replicas running. A replica is a job that runs once: whatever ends it, its service
// makes another, as it is then declared.
//
// A review does all that a service's facts and the time call for:
// 1. Probes the replicas that are due, and stops those that have failed too many probes.
// 2. Retires those that are too many. An outdated one that serves goes only once a new one does in its place
//    or, if the new one cannot start beside it, one at a time. It first finishes its requests.
// 3. Makes those that are missing, after a back-off if the last one failed. While outdated ones serve, it
// makes
//    one at a time, so that a bad update costs at most one replica.

#include "control/state.hpp"

namespace weir::control {

/// For a service that is new or has changed, or comes from the store.
void review_soon(State& state, const std::string& service);
/// Does nothing unless the job is a replica.
void review_service_of(State& state, const Job& job);
/// Reviews those that are due.
void review_services(State& state);

/// For a replica that has just finished.
void note_replica_end(State& state, const Job& job);

/// Cancels the replicas of a service that is deleted.
void cancel_replicas(State& state, std::string_view actor, const std::string& service);

void observe(State& state, const observation::Probed& probed);

/// Whether the replica gets requests.
bool is_ready(const State& state, const Job& job, const LiveReplica& replica);

/// When the service may next make a replica, if it is backing off.
std::optional<Time> backs_off_until(const State& state, const Service& service);

}  // namespace weir::control
