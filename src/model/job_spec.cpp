#include "model/job_spec.hpp"

#include "model/budget.hpp"
#include "model/paths.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr int kMostRetries = 100;
constexpr int kLargestGang = 10'000;
constexpr int kLargestTotal = 100'000;
constexpr std::size_t kMostDependencies = 1000;
constexpr std::size_t kLongestLabel = 256;
constexpr std::size_t kMostPaths = 64;
/// Half of what Linux allows a program by default, and small enough for any escaping to fit one agent
/// message.
constexpr std::size_t kLargestCommand = 1 << 20;
/// What the kernel and JSON each spend on one string besides its bytes.
constexpr std::size_t kOverheadPerString = 16;

bool is_reserved_variable(std::string_view name) {
  static constexpr auto kSetByWeir =
      words("CUDA_VISIBLE_DEVICES", "WEIR_JOB_ID", "WEIR_ATTEMPT", "WEIR_ARRAY_INDEX", "WEIR_NODE");
  return std::ranges::count(kSetByWeir, name) > 0;
}

Result<std::size_t> check_environment(const Environment& environment, const std::string& field) {
  std::size_t size = 0;
  for (const auto& [name, value] : environment) {
    // What follows an equals sign was meant as the value, which may be a secret.
    if (const std::size_t equals = name.find('='); equals != std::string::npos) {
      return fail_at(field, "the name {} must not contain an equals sign; write NAME: value",
                     in_quotes(name.substr(0, equals) + "=..."));
    }
    if (name.empty() || name.contains('\0') || name.size() > kLongestPath) {
      return fail_at(field, "{} is not the name of a variable", in_quotes(name));
    }
    WEIR_TRY(check_text(value, kLongestArgument - name.size() - 1, fmt::format("{}.{}", field, name)));
    size += name.size() + value.size() + kOverheadPerString;
  }
  return size;
}

Result<> check_batch(const BatchScript& batch) {
  // It reaches the node as one variable, together with the rest of the record.
  constexpr std::size_t kLongestScript = 100 << 10;
  WEIR_TRY(check_text(batch.script, kLongestScript, "spec.batch.script"));
  if (!batch.script.starts_with("#!"))
    return fail_at("spec.batch.script", "must start with #! and the path of an interpreter, as #!/bin/bash");
  for (const auto& [field, count] : {std::pair("tasks", batch.tasks),
                                     {"tasksPerNode", batch.tasks_per_node},
                                     {"cpusPerTask", batch.cpus_per_task}}) {
    if (count && (*count < 1 || *count > kLargestTotal))
      return fail_at(fmt::format("spec.batch.{}", field), "must be from 1 to {}", kLargestTotal);
  }
  WEIR_TRY(check_text(batch.output, kLongestPath, "spec.batch.output"));
  return check_text(batch.error, kLongestPath, "spec.batch.error");
}

Result<> check_program(const JobSpec& spec) {
  if (spec.type == JobType::Lease) {
    if (spec.command.empty() && !spec.batch) return {};
    return fail_at(spec.batch ? "spec.batch" : "spec.command",
                   "a lease runs nothing by itself; use `weir exec` once it has its GPUs");
  }
  if (spec.batch) return check_batch(*spec.batch);
  if (spec.command.empty() || spec.command.front().empty())
    return fail_at("spec.command", "name a program to run");
  return {};
}

Result<> check_secrets(const JobSpec& spec) {
  WEIR_TRY(check_environment(spec.secrets, "spec.secrets"));
  for (const auto& [variable, secret] : spec.secrets) {
    const std::string field = "spec.secrets." + variable;
    if (is_reserved_variable(variable)) return fail_at(field, "Weir sets this variable itself");
    if (spec.env.contains(variable)) return fail_at(field, "env sets this variable too");
    WEIR_TRY(check_name(secret, field));
  }
  return {};
}

Result<> check_command(const JobSpec& spec) {
  WEIR_TRY(check_program(spec));
  WEIR_TRY(check_secrets(spec));
  std::size_t size = WEIR_TRY(check_environment(spec.env, "spec.env"));
  size += WEIR_TRY(check_environment(spec.inherited_env, "spec.inheritedEnv"));
  for (const std::string& argument : spec.command) {
    WEIR_TRY(check_text(argument, kLongestArgument, "spec.command"));
    size += argument.size() + kOverheadPerString;
  }
  if (size > kLargestCommand)
    return fail_at("spec.command", "the command and its environment are larger than 1 MiB");
  for (const auto& [name, value] : spec.env) {
    if (is_reserved_variable(name)) return fail_at("spec.env." + name, "Weir sets this variable itself");
  }
  WEIR_TRY(check_text(spec.directory, kLongestPath, "spec.directory"));
  if (!spec.directory.empty() && !spec.directory.starts_with('/'))
    return fail_at("spec.directory", "must be an absolute path");
  return {};
}

Result<> check_gpus(const JobSpec& spec) {
  const GpuRequest& gpus = spec.gpus;
  WEIR_TRY(check_text(gpus.model, kLongestLabel, "spec.gpus.model"));
  if (gpus.count > whole_gpus(kMostGpusPerNode))
    return fail_at("spec.gpus.count", "must be from 0 to {}", kMostGpusPerNode);
  if (!is_share(gpus.count) && gpus.count != whole_gpus(devices_of(gpus.count)))
    return fail_at("spec.gpus.count", "ask for whole GPUs, or for less than one: a share never spans GPUs");
  if (gpus.memory == Bytes()) return fail_at("spec.gpus.memory", "must be more than 0");
  if (gpus.tflops.value_or(1) < 1) return fail_at("spec.gpus.tflops", "must be more than 0");
  if (gpus.share && gpus.count != GpuAmount())
    return fail_at("spec.gpus.share", "this takes the place of a count");
  if (gpus.share && !gpus.memory && !gpus.tflops)
    return fail_at("spec.gpus.share", "say how much GPU memory, or how many TFLOPS, the share must give");
  if (spec.request().is_auxiliary() && gpus != GpuRequest{})
    return fail_at("spec.gpus.count", "ask for at least one GPU or a share, or say nothing else about GPUs");
  return {};
}

Result<> check_gang(const JobSpec& spec) {
  if (spec.nodes && (*spec.nodes < 1 || *spec.nodes > kLargestGang))
    return fail_at("spec.nodes", "must be from 1 to {}", kLargestGang);
  if (!spec.total_gpus) return {};
  if (*spec.total_gpus < 1 || *spec.total_gpus > kLargestTotal)
    return fail_at("spec.totalGpus", "must be from 1 to {}", kLargestTotal);
  if (spec.nodes || spec.gpus.share || spec.gpus.count != GpuAmount())
    return fail_at("spec.totalGpus",
                   "this takes the place of a number of nodes and of GPUs per node; give one or the other");
  return {};
}

Result<> check_container(const JobSpec& spec) {
  WEIR_TRY(check_image(spec.image, "spec.image"));
  if (spec.image.empty() && (!spec.mounts.empty() || spec.shm_size))
    return fail_at(spec.shm_size ? "spec.shmSize" : "spec.mounts", "this is only for a job with an image");
  if (spec.mounts.size() > kMostPaths) return fail_at("spec.mounts", "name at most {}", kMostPaths);
  if (spec.shm_size == Bytes()) return fail_at("spec.shmSize", "must be more than 0");
  return {};
}

Result<> complete_inner_path(std::string& path, const std::string& field) {
  WEIR_TRY(check_text(path, kLongestPath, field));
  const auto normal = normal_path(path);
  if (!normal || normal->starts_with('/'))
    return fail_at(field, "{} must be a path within the job's directory, without ..", in_quotes(path));
  if (path.contains('*'))
    return fail_at(field, "{} is a pattern; name a file, or the directory that holds them", in_quotes(path));
  path = *normal;
  return {};
}

Result<> complete_files(JobSpec& spec) {
  constexpr std::size_t kDigits = 64;
  if (!spec.upload.empty() && (spec.upload.size() != kDigits ||
                               spec.upload.find_first_not_of("0123456789abcdef") != std::string::npos))
    return fail_at("spec.upload", "{} is not a SHA-256 in lower-case hex", in_quotes(spec.upload));
  if (!spec.upload.empty() && !spec.directory.empty())
    return fail_at("spec.directory",
                   "a job with an upload runs in a copy of that, and in no other directory");
  if (spec.outputs.size() > kMostPaths) return fail_at("spec.outputs", "name at most {}", kMostPaths);
  for (std::string& output : spec.outputs) WEIR_TRY(complete_inner_path(output, "spec.outputs"));
  if (!spec.checkpoint.empty()) WEIR_TRY(complete_inner_path(spec.checkpoint, "spec.checkpoint"));
  if (spec.checkpoint_every && spec.checkpoint.empty())
    return fail_at("spec.checkpointEvery", "name a checkpoint directory too");
  if (spec.checkpoint_every.value_or(1s) < 1s) return fail_at("spec.checkpointEvery", "must be at least 1s");
  return {};
}

Result<> check_idleness(const JobSpec& spec) {
  if (spec.idle_limit() == 0ms)
    return fail_at("spec.idleTimeout", "must be more than 0; to turn it off, write never");
  if (spec.enforce_idle_timeout == true && !spec.idle_limit())
    return fail_at("spec.enforceIdleTimeout",
                   "an idle timeout cannot be enforced without a duration; set idleTimeout");
  if (spec.idle_limit() && spec.request().is_auxiliary())
    return fail_at("spec.idleTimeout", "idleness is measured on GPUs, and this job has none");
  return {};
}

}  // namespace

Request JobSpec::request() const {
  return {.each = {.gpus = gpus,
                   .cpus = cpus,
                   .memory = memory,
                   .architecture = architecture,
                   .selector = node_selector,
                   .group = node_group,
                   .instance_type = instance_type},
          .nodes = nodes.value_or(1),
          .total_gpus = total_gpus.value_or(0)};
}

Result<> complete_command(JobSpec& spec) {
  std::erase_if(spec.inherited_env, [](const auto& variable) { return variable.first.starts_with("WEIR_"); });
  return check_command(spec);
}

Result<> complete(JobSpec& spec) {
  WEIR_TRY(complete_command(spec));
  WEIR_TRY(check_container(spec));
  WEIR_TRY(complete_files(spec));
  WEIR_TRY(check_text(spec.instance_type, kLongestLabel, "spec.instanceType"));
  if (spec.type == JobType::Lease && spec.array) return fail_at("spec.array", "a lease cannot be an array");
  WEIR_TRY(check_text(spec.display_name, kLongestLabel, "spec.displayName"));
  WEIR_TRY(check_text(spec.idempotency_key, kLongestLabel, "spec.idempotencyKey"));
  WEIR_TRY(check_priority(spec.priority.value_or(kDefaultPriority), "spec.priority"));
  WEIR_TRY(check_amount(spec.max_cost, "spec.maxCost"));
  WEIR_TRY(check_gang(spec));
  WEIR_TRY(check_gpus(spec));
  WEIR_TRY(check_idleness(spec));
  WEIR_TRY(check_labels(spec.node_selector, "spec.nodeSelector"));
  if (spec.after_ok.size() > kMostDependencies)
    return fail_at("spec.afterOk", "name at most {} jobs; an array counts as one", kMostDependencies);
  if (spec.retries < 0 || spec.retries > kMostRetries)
    return fail_at("spec.retries", "must be from 0 to {}", kMostRetries);
  if (spec.limit() == 0ms)
    return fail_at("spec.timeLimit", "must be more than 0; for no limit, leave it out or write never");
  return {};
}

}  // namespace weir
