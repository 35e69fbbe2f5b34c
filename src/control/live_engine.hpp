#pragma once

// What the state knows of a pool's engine. None of it is stored.

#include "control/calls.hpp"
#include "model/engine.hpp"

namespace weir::control {

struct LiveHandover {
  JobId job;
  /// The engine's latest word. Its stage is Unsent until there is one.
  engine::Report report;
  Calls submits;
  /// When a round first asked for its warning, and whether the engine has answered such a round.
  std::optional<Time> warned_at;
  bool is_warned = false;
  /// The nodes of its managed group that have room for it, or soon will.
  std::vector<NodeId> awaited;
};

/// The engine's own nodes that differ only in their labels.
struct Hardware {
  /// Without labels, and with the pool's `gpuModel` where the engine tells none.
  Shape shape;
  /// As the engine spells it.
  std::string gpu_model;
  /// Their places in the survey.
  std::vector<std::size_t> nodes;
};

struct LiveEngine {
  EngineSpec settings;
  /// By their first rank, and so in the order of handing over.
  std::map<AttemptId, LiveHandover> handovers;
  /// Those that are not placed, and that Weir has not asked back or stopped.
  std::set<AttemptId> waiting;
  /// When each was placed that was in the last few seconds.
  std::vector<Time> placements;

  std::optional<engine::Survey> survey;
  std::vector<Hardware> kinds;
  /// The GPUs of its own nodes that take jobs.
  GpuAmount capacity;
  /// For the nodes that Weir rents: their instances by the engine's names, and their places in the survey by
  /// those.
  ByName<std::string> instances;
  ByName<std::size_t> members;
  Time next_survey_at;

  Calls calls;
  /// When the round that is under way was asked for.
  std::optional<Time> asked_at;
  /// Weir wants something else of the engine than the last round said.
  bool has_news = true;
  /// When a job last came, started or ended.
  Time stirred_at;
  std::optional<Time> answered_at;
  std::string warning;

  bool is_ready() const { return survey && calls.failures == 0; }
};

}  // namespace weir::control
