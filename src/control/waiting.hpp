#pragma once

// Whether a waiting job is the scheduler's to start. It is not while it is held, while a job that it is to
// run after has not finished, or for a moment after a start that failed.

#include "control/state.hpp"

namespace weir::control {

/// What the scheduler needs to know of the submission's jobs.
schedule::Terms terms_of(const Submission& submission);
schedule::Ticket ticket_of(const State& state, const Job& job);

/// Hands a waiting job that the scheduler does not have to it, unless something keeps the job back.
void offer(State& state, const Job& job);

/// What keeps a waiting job from the scheduler, if anything does.
std::optional<Wait> why_kept_back(const State& state, const Job& job);

/// Puts a job back in the queue, in its old place, if its user still has an account. After a few failed
/// starts in a row it is held. `job` may dangle afterwards.
void requeue(State& state, Job& job);

/// Holds a job, or an array, whose running elements are held if they return to the queue. One that is held
/// already stays as it is.
Result<> hold(State& state, std::string_view actor, JobId id, std::string_view reason);
Result<> unhold(State& state, std::string_view actor, JobId id);

/// Lets the jobs that were to run after this one know that it has finished and left the state.
void tell_dependents(State& state, JobId id, bool has_succeeded);

/// Cancels the jobs whose dependency has failed, and offers those that have backed off for long enough.
void tend_waiting(State& state);

}  // namespace weir::control
