#pragma once

// What a GPU request and a template both say.

#include "api/dialects/egs/envelope.hpp"

namespace weir::api::egs {

/// How the client wrote the durations.
struct Spelling {
  static constexpr std::string_view kAnnotation = "weir/egs-durations";

  std::string exit;
  std::string idle;

  static void describe(auto& field) {
    field("exitDuration", &Spelling::exit);
    field("idleTimeOutDuration", &Spelling::idle);
  }
};

struct Terms : Spelling {
  std::string cluster;
  /// Per node.
  int gpus = 0;
  int nodes = 1;
  /// In GB. EGS has it under two names.
  int memory = 0;
  std::string shape;
  std::string instance_type;
  std::optional<int> priority;
  bool enforces_idle = false;
  std::optional<bool> evicts;
  std::optional<bool> requeues;

  static void describe(auto& field) {
    field("clusterName", &Terms::cluster);
    field("numberOfGPUs", &Terms::gpus, "", Use::Required);
    field("numberOfGPUNodes", &Terms::nodes);
    field("memoryPerGpu", &Terms::memory);
    field("memoryPerGPU", &Terms::memory);
    field("gpuShape", &Terms::shape);
    field("instanceType", &Terms::instance_type);
    field("priority", &Terms::priority);
    Spelling::describe(field);
    field("enforceIdleTimeOut", &Terms::enforces_idle);
    field("enableEviction", &Terms::evicts);
    field("requeueOnFailure", &Terms::requeues);
  }
};

/// Sets what the terms say, and leaves the rest of `spec`.
Result<> put_into(TemplateSpec& spec, const Terms& terms);

/// The settings of a job that a template could have given.
TemplateSpec settings_of(const JobSpec& job);

/// With the durations as the client wrote them, while they still mean the same. No string is left out.
Json terms_of(const TemplateSpec& spec, const Labels& annotations);

}  // namespace weir::api::egs
