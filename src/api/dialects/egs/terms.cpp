#include "api/dialects/egs/terms.hpp"

namespace weir::api::egs {
namespace {

/// In powers of ten, so that 80 is satisfied by a GPU that reports a little less than 80Gi.
constexpr Bytes kGigabyte{1'000'000'000};

/// Nothing for a text that is empty or zero.
Result<std::optional<Timeout>> timeout_of(const std::string& text, const std::string& field) {
  const Result<Duration> length = text.empty() ? 0ms : parse<Duration>(text);
  if (!length) return fail_at(field, "{}", length.error().message);
  return *length == 0ms ? std::nullopt : std::optional(Timeout{*length});
}

std::string spelt(const std::string& written, const std::optional<Timeout>& timeout) {
  if (const auto meant = timeout_of(written, ""); meant && *meant == timeout) return written;
  return timeout && timeout->length ? go_duration(*timeout->length) : "";
}

int gigabytes_of(Bytes memory) {
  const bool is_binary = memory.units() % kGigabyte.units() != 0;
  return static_cast<int>(memory.units() / (is_binary ? gibibytes(1) : kGigabyte).units());
}

}  // namespace

Result<> put_into(TemplateSpec& spec, const Terms& terms) {
  if (terms.gpus < 1) return fail_at("numberOfGPUs", "must be at least 1");
  if (terms.memory < 0) return fail_at("memoryPerGpu", "must not be negative");
  spec.time_limit = WEIR_TRY(timeout_of(terms.exit, "exitDuration"));
  spec.idle_timeout = WEIR_TRY(timeout_of(terms.idle, "idleTimeOutDuration"));
  if (!spec.time_limit) return fail_at("exitDuration", "say how long the GPUs are held, as in 0d4h0m");
  if (terms.enforces_idle && !spec.idle_timeout)
    return fail_at("idleTimeOutDuration", "enforceIdleTimeOut needs a duration here");
  spec.enforce_idle_timeout = spec.idle_timeout ? std::optional(terms.enforces_idle) : std::nullopt;
  spec.pool = terms.cluster;
  spec.gpus = {.model = terms.shape,
               .count = whole_gpus(terms.gpus),
               .memory = terms.memory == 0 ? std::nullopt : std::optional(kGigabyte.part(terms.memory, 1)),
               .tflops = spec.gpus.tflops};
  spec.nodes = terms.nodes;
  spec.instance_type = terms.instance_type;
  spec.priority = terms.priority;
  spec.may_preempt = terms.evicts;
  spec.requeue_on_failure = terms.requeues;
  if (terms.requeues && *terms.requeues != (spec.retries > 0)) spec.retries.reset();
  return {};
}

TemplateSpec settings_of(const JobSpec& job) {
  TemplateSpec spec{.pool = job.pool,
                    .gpus = job.gpus,
                    .nodes = job.nodes,
                    .instance_type = job.instance_type,
                    .time_limit = job.time_limit,
                    .priority = job.priority,
                    .idle_timeout = job.idle_timeout,
                    .enforce_idle_timeout = job.enforce_idle_timeout,
                    .may_preempt = job.may_preempt,
                    .retries = job.retries};
  if (job.total_gpus) spec.gpus.count = whole_gpus(*job.total_gpus);
  return spec;
}

Json terms_of(const TemplateSpec& spec, const Labels& annotations) {
  const Spelling written = recall<Spelling>(annotations).value_or(Spelling{});
  const int memory = gigabytes_of(spec.gpus.memory.value_or(Bytes()));
  const bool may_idle = !spec.idle_timeout.value_or(Timeout{}).length;
  return Json::map({{"clusterName", spec.pool},
                    {"numberOfGPUs", spec.gpus.share ? 1 : devices_of(spec.gpus.count)},
                    {"numberOfGPUNodes", spec.nodes.value_or(1)},
                    {"memoryPerGpu", memory},
                    {"memoryPerGPU", memory},
                    {"gpuShape", spec.gpus.model},
                    {"instanceType", spec.instance_type},
                    {"priority", spec.priority.value_or(kDefaultPriority)},
                    {"exitDuration", spelt(written.exit, spec.time_limit)},
                    {"idleTimeOutDuration", spelt(written.idle, spec.idle_timeout)},
                    {"enforceIdleTimeOut", !may_idle && spec.enforce_idle_timeout.value_or(true)},
                    {"enableEviction", spec.may_preempt.value_or(true)},
                    {"requeueOnFailure", spec.requeue_on_failure.value_or(spec.retries > 0)}});
}

}  // namespace weir::api::egs
