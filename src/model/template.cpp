#include "model/template.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

constexpr int kUsualRetries = 3;

/// The template's GPUs, with its sharing mode worked in.
GpuRequest gpus_of(const TemplateSpec& spec) {
  GpuRequest gpus = spec.gpus;
  if (spec.sharing == Sharing::Shared && !is_share(gpus.count)) {
    gpus.share = true;
    gpus.count = {};
  }
  if (spec.sharing == Sharing::Mig) {
    std::vector<std::string> models;
    for (const std::string_view model : split(gpus.model, '|'))
      models.push_back(fmt::format("{}{}", model, lower(model).contains("mig") ? "" : " mig"));
    gpus.model = trim(join(models, "|"));
  }
  return gpus;
}

std::optional<int> retries_of(const TemplateSpec& spec) {
  if (spec.retries || !spec.requeue_on_failure) return spec.retries;
  return *spec.requeue_on_failure ? kUsualRetries : 0;
}

template <class T>
std::optional<T> unless_default(const T& value) {
  return value == T{} ? std::nullopt : std::optional(value);
}

class Filler {
 public:
  Filler(JobSpec& job, const Stated& stated) : job_(job), stated_(stated) {}

  std::vector<std::string> fill_from(const TemplateSpec& from) && {
    fill("pool", &JobSpec::pool, unless_default(from.pool));
    fill_gpus(gpus_of(from));
    if (!job_.total_gpus) fill("nodes", &JobSpec::nodes, from.nodes);
    fill("cpus", &JobSpec::cpus, from.cpus);
    fill("memory", &JobSpec::memory, from.memory);
    fill("instanceType", &JobSpec::instance_type, unless_default(from.instance_type));
    fill("image", &JobSpec::image, unless_default(from.image));
    fill("timeLimit", &JobSpec::time_limit, from.time_limit);
    fill("priority", &JobSpec::priority, from.priority);
    if (!job_.request().is_auxiliary()) fill("idleTimeout", &JobSpec::idle_timeout, from.idle_timeout);
    if (job_.idle_limit())
      fill("enforceIdleTimeout", &JobSpec::enforce_idle_timeout, from.enforce_idle_timeout);
    fill("preemptible", &JobSpec::preemptible, from.preemptible);
    fill("mayPreempt", &JobSpec::may_preempt, from.may_preempt);
    fill("retries", &JobSpec::retries, retries_of(from));
    return std::move(filled_);
  }

 private:
  template <class Record, class Field, class Value>
  void fill(std::string name, Record& record, Field Record::* member, const std::optional<Value>& value) {
    if (!value || record.*member != Record{}.*member || stated_.contains(name)) return;
    record.*member = *value;  // NOLINT(bugprone-optional-value-conversion): not every field is optional.
    filled_.push_back(std::move(name));
  }

  template <class Field, class Value>
  void fill(std::string name, Field JobSpec::* member, const std::optional<Value>& value) {
    fill(std::move(name), job_, member, value);
  }

  /// A job that says how many it wants still takes their model and size, unless it wants none.
  void fill_gpus(const GpuRequest& from) {
    GpuRequest& gpus = job_.gpus;
    if (job_.request().is_auxiliary()) {
      if (stated_.contains("gpus.count")) return;
      fill("gpus.count", gpus, &GpuRequest::count, unless_default(from.count));
      fill("gpus.share", gpus, &GpuRequest::share, unless_default(from.share));
      if (job_.request().is_auxiliary()) return;
    }
    fill("gpus.model", gpus, &GpuRequest::model, unless_default(from.model));
    fill("gpus.memory", gpus, &GpuRequest::memory, from.memory);
    fill("gpus.tflops", gpus, &GpuRequest::tflops, from.tflops);
  }

  JobSpec& job_;
  const Stated& stated_;
  std::vector<std::string> filled_;
};

Result<> check_sharing(const TemplateSpec& spec) {
  const GpuRequest& gpus = spec.gpus;
  const bool is_part = gpus.share || is_share(gpus.count);
  if (spec.sharing == Sharing::Exclusive && is_part)
    return fail_at("spec.sharing", "exclusive means whole GPUs, and gpus asks for a share of one");
  if (spec.sharing == Sharing::Shared && !is_part &&
      (gpus.count > kWholeGpu || (!gpus.memory && !gpus.tflops)))
    return fail_at("spec.sharing", "a share is part of one GPU; give gpus a count below 1, or a memory");
  return {};
}

}  // namespace

Result<> complete(TemplateSpec& spec) {
  WEIR_TRY(check_sharing(spec));
  if (spec.requeue_on_failure && spec.retries && *spec.requeue_on_failure != (*spec.retries > 0))
    return fail_at("spec.retries", "this is at odds with requeueOnFailure");
  // Its fields have a job's names, so a job that takes all of them shows what is wrong.
  JobSpec job{.type = JobType::Lease, .enforce_idle_timeout = spec.enforce_idle_timeout};
  if (const GpuRequest gpus = gpus_of(spec); gpus.count == GpuAmount() && !gpus.share)
    job.gpus.count = kWholeGpu;
  fill_in(job, {}, spec);
  return complete(job);
}

std::vector<std::string> fill_in(JobSpec& job, const Stated& stated, const TemplateSpec& from) {
  return Filler(job, stated).fill_from(from);
}

}  // namespace weir
