#pragma once

#include "model/job_status.hpp"

namespace weir {

/// What one line of a table says of a job. It is a fraction of the whole, so a long queue is listed quickly.
struct JobBrief {
  std::string id;
  std::string title;
  std::string user;
  std::string pool;
  std::optional<int> priority;
  std::string gpus;
  JobState state = JobState::Queued;
  std::optional<Duration> run_time;
  std::vector<std::string> nodes;
  std::optional<int> position;
  std::optional<Time> estimated_start;
  std::optional<std::string> reason;
  std::string message;

  static void describe(auto& field) {
    field("id", &JobBrief::id, "The job's name.", Use::Required);
    field("title", &JobBrief::title, "Its displayName, or else the start of its command.");
    field("user", &JobBrief::user, "Who submitted it.");
    field("pool", &JobBrief::pool, "Where it runs or waits.");
    field("priority", &JobBrief::priority, "Larger goes first.");
    field("gpus", &JobBrief::gpus, "What it asks for, as text: h100:8, 0.25, 4 x 8 for a gang, or 20 total.");
    field("state", &JobBrief::state, "As in the job's status.");
    field("runTime", &JobBrief::run_time, "Over all attempts. Absent if none has started.");
    field("nodes", &JobBrief::nodes, "Those of its last attempt, unless it waits.");
    field("position", &JobBrief::position, "Its place among its pool's waiting jobs, from 1.");
    field("estimatedStart", &JobBrief::estimated_start, "For a waiting job, if there is an estimate.");
    field("reason", &JobBrief::reason, "Why it waits, in one word.");
    field("message", &JobBrief::message, "The same in a sentence, or a warning.");
  }
};

/// The command as one line, cut to at most `longest` bytes between characters. Its length costs nothing.
std::string command_start(const JobSpec& spec, std::size_t longest);

JobBrief brief_of(std::string id, const JobSpec& spec, const JobStatus& status, Time now);

}  // namespace weir
