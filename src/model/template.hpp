#pragma once

#include "model/job_spec.hpp"

namespace weir {

enum class Sharing : std::uint8_t { Exclusive, Shared, Mig };
constexpr auto names(Sharing /*tag*/) {
  return words("exclusive", "shared", "mig");
}

/// Named job settings. A job takes from it each one that it does not state itself.
struct TemplateSpec {
  static constexpr std::string_view kKind = "Template";

  std::string pool;
  GpuRequest gpus;
  std::optional<Sharing> sharing;
  std::optional<int> nodes;
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
  std::string instance_type;
  std::string image;
  std::optional<Timeout> time_limit;
  std::optional<int> priority;
  std::optional<Timeout> idle_timeout;
  std::optional<bool> enforce_idle_timeout;
  std::optional<bool> preemptible;
  std::optional<bool> may_preempt;
  std::optional<bool> requeue_on_failure;
  std::optional<int> retries;

  bool operator==(const TemplateSpec&) const = default;
  static void describe(auto& field) {
    field("pool", &TemplateSpec::pool, "Where its jobs go.");
    field("gpus", &TemplateSpec::gpus,
          "Their model, their count per node, and the memory that each must have.");
    field("sharing", &TemplateSpec::sharing,
          "exclusive: whole GPUs. shared: a share of one, by its count or else by its memory. mig: MIG "
          "devices. Default: what gpus says.");
    field("nodes", &TemplateSpec::nodes, "How many, all or nothing.");
    field("cpus", &TemplateSpec::cpus, "Per node.");
    field("memory", &TemplateSpec::memory, "Per node.");
    field("instanceType", &TemplateSpec::instance_type, "The only type of node to use.");
    field("image", &TemplateSpec::image, "The container image to run in.");
    field("timeLimit", &TemplateSpec::time_limit, "A command's limit, and a lease's length.");
    field("priority", &TemplateSpec::priority, "From 1 to 300. Larger goes first.");
    field("idleTimeout", &TemplateSpec::idle_timeout, "For how long a job's GPUs may all be idle.");
    field("enforceIdleTimeout", &TemplateSpec::enforce_idle_timeout,
          "If false, an idle job is only warned. If true, there must be an idleTimeout.");
    field("preemptible", &TemplateSpec::preemptible, "Whether its jobs may be stopped to make room.");
    field("mayPreempt", &TemplateSpec::may_preempt, "Whether they may have lower priorities preempted.");
    field("requeueOnFailure", &TemplateSpec::requeue_on_failure, "Whether a job that fails runs again.");
    field("retries", &TemplateSpec::retries, "How many times. Default with requeueOnFailure: 3.");
  }
};

/// Checks `spec` by itself.
Result<> complete(TemplateSpec& spec);

/// The fields of a spec that its author wrote, such as "retries" or "gpus.count". It matters only for those
/// whose value is their default, which would otherwise count as left out.
using Stated = std::set<std::string, std::less<>>;

/// Fills in what the job leaves out, and returns the names of those fields.
std::vector<std::string> fill_in(JobSpec& job, const Stated& stated, const TemplateSpec& from);

struct TemplateStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::vector<std::string> workspaces;

  static void describe(auto& field) {
    field("workspaces", &TemplateStatus::workspaces, "Those that list it, or have it as their default.");
  }
};

using Template = Declared<TemplateSpec>;
using TemplateResource = Resource<TemplateSpec, TemplateStatus>;

}  // namespace weir
