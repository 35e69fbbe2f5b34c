#pragma once

// A part of the queue, with little enough of each job to be asked for again and again.

#include "model/job.hpp"
#include "model/quote.hpp"

namespace weir {

struct QueueEntry {
  static constexpr bool kPrintsEmptyFields = true;

  JobId job;
  std::string title;
  JobType type = JobType::Command;
  JobState state = JobState::Queued;
  std::string user;
  std::string workspace;
  std::string pool;
  int priority = 0;
  std::string request;
  GpuAmount gpus;
  std::optional<Duration> time_limit;
  Time submitted_at;
  std::optional<int> position;
  std::optional<std::string> reason;
  std::string message;
  std::optional<Time> estimated_start;
  std::string estimate_note;
  std::optional<RentChoice> rent;
  std::optional<Time> rents_at;
  std::string rent_note;
  std::vector<std::string> nodes;
  bool unreachable = false;
  std::optional<Time> assigned_at;
  std::optional<Time> expected_end;

  static void describe(auto& field) {
    field("job", &QueueEntry::job, "Its id.");
    field("title", &QueueEntry::title, "Its displayName, or else the start of its command.");
    field("type", &QueueEntry::type, "Whether it is a lease.");
    field("state", &QueueEntry::state, "As in the job's status.");
    field("user", &QueueEntry::user, "Who submitted it.");
    field("workspace", &QueueEntry::workspace, "Its workspace.");
    field("pool", &QueueEntry::pool, "Its pool.");
    field("priority", &QueueEntry::priority, "Larger goes first.");
    field("request", &QueueEntry::request, "What it asks for, in words.");
    field("gpus", &QueueEntry::gpus, "What it holds on all its nodes, or else the most that it asks for.");
    field("timeLimit", &QueueEntry::time_limit, "Null if it has none.");
    field("submittedAt", &QueueEntry::submitted_at, "When it was accepted.");
    field("position", &QueueEntry::position,
          "In the list of waiting jobs: its place in its pool, from 1. Null if it is not in line to start.");
    field("reason", &QueueEntry::reason, "One word for why it waits.");
    field("message", &QueueEntry::message, "The reason in a sentence, or a warning to a job that runs.");
    field("estimatedStart", &QueueEntry::estimated_start, "As in the job's status.");
    field("estimateNote", &QueueEntry::estimate_note, "What that rests on, or why there is none.");
    field("rent", &QueueEntry::rent, "The cheapest way to rent for it now, if there is one.");
    field("rentsAt", &QueueEntry::rents_at, "When its burstAfter lets it rent, if that is yet to come.");
    field("rentNote", &QueueEntry::rent_note, "Why then, or why not.");
    field("nodes", &QueueEntry::nodes, "Where it runs, or those that are reserved for it.");
    field("unreachable", &QueueEntry::unreachable, "While it runs: whether one of its nodes is silent.");
    field("assignedAt", &QueueEntry::assigned_at, "While it runs: when it was given its GPUs.");
    field("expectedEnd", &QueueEntry::expected_end,
          "While it runs: from its time limit, or else its user's past jobs.");
  }
};

struct QueueWindow {
  std::vector<QueueEntry> items;
  std::int64_t total = 0;

  static void describe(auto& field) {
    field("items", &QueueWindow::items, "Those from the offset on.", Use::Required);
    field("total", &QueueWindow::total, "How many match, in all.");
  }
};

}  // namespace weir
