#include "engines/slurm/slurm.hpp"

#include "engines/slurm/listings.hpp"
#include "model/text.hpp"

namespace weir::engines::slurm {
namespace {

using Words = std::vector<std::string>;

/// Slurm's words for a request that is wrong in itself. Any other failure may pass, as a limit on queued jobs
/// does.
constexpr auto kRefusals =
    words("Invalid partition", "Invalid account", "Invalid qos", "Invalid generic resource",
          "Invalid feature", "Requested time limit is invalid",
          "Requested node configuration is not available", "Node count specification invalid",
          "More processors requested than permitted", "Memory specification can not be satisfied",
          "not permitted to use this partition", "Access/permission denied", "unrecognized option",
          "PerJobLimit", "QOSMaxGRESPerJob", "QOSMinGRES", "AssocMaxGRESPerJob");

std::int64_t rounded_up(std::int64_t amount, std::int64_t unit) {
  return (amount + unit - 1) / unit;
}

/// Slurm knows of no array, and knows the job by Weir's name for it.
std::string file_pattern(std::string_view pattern, const engine::Order& order) {
  std::string text = replaced(pattern, "%A", to_text(order.job.submission));
  if (order.job.index) text = replaced(text, "%a", std::to_string(*order.job.index));
  return replaced(text, "%x", replaced(order.display_name, "%", "%%"));
}

void add_tasks(const engine::Order& order, Words& words) {
  const std::int64_t cpus = rounded_up(order.claim.cpus.units(), whole_cpus(1).units());
  if (!order.batch) {
    words.insert(words.end(), {"--ntasks-per-node=1", "--chdir=/", "--output=/dev/null"});
    if (cpus > 0) words.push_back(fmt::format("--cpus-per-task={}", cpus));
    return;
  }
  const BatchScript& batch = *order.batch;
  if (batch.tasks) words.push_back(fmt::format("--ntasks={}", *batch.tasks));
  if (batch.tasks_per_node) words.push_back(fmt::format("--ntasks-per-node={}", *batch.tasks_per_node));
  if (batch.cpus_per_task) words.push_back(fmt::format("--cpus-per-task={}", *batch.cpus_per_task));
  if (cpus > 0) words.push_back(fmt::format("--mincpus={}", cpus));
  words.push_back("--output=" + (batch.output.empty() ? "/dev/null" : file_pattern(batch.output, order)));
  if (!batch.error.empty()) words.push_back("--error=" + file_pattern(batch.error, order));
  const bool is_first = order.environment.at("WEIR_ATTEMPT") == "1";
  words.emplace_back(batch.append || !is_first ? "--open-mode=append" : "--open-mode=truncate");
  if (!order.directory.empty()) words.push_back("--chdir=" + order.directory);
}

std::string wrapping(std::string_view name) {
  return fmt::format(R"(--wrap=weir_script=$WEIR_SPOOL/{}.job; . "$weir_script")", name);
}

class Slurm final : public login::Dialect {
 public:
  explicit Slurm(SlurmSettings settings) : settings_(std::move(settings)) {}

  login::Surroundings surroundings() const override {
    return {
        .job_id = "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}",
        .node = "$SLURMD_NODENAME",
        .list_nodes = R"(scontrol show hostnames "$SLURM_JOB_NODELIST")",
        .print_address =
            R"(scontrol show node "$1" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p' | grep . || echo "$1")",
        .run_ranks =
            R"(srun --nodes=$weir_ranks --ntasks=$weir_ranks --ntasks-per-node=1 --kill-on-bad-exit=1 --wait=0 \
  --quiet /bin/sh -c 'exec /bin/sh "$0" "$SLURM_NODEID"' "$weir_files.job")",
        .variable_prefix = "SLURM",
        .array_variables =
            "SLURM_ARRAY_JOB_ID SLURM_ARRAY_TASK_ID SLURM_ARRAY_TASK_COUNT SLURM_ARRAY_TASK_MIN "
            "SLURM_ARRAY_TASK_MAX SLURM_ARRAY_TASK_STEP"};
  }

  std::string survey_command() const override {
    return fmt::format("sinfo --noheader --all --Node --Format='{}'", kNodeFormat);
  }

  Result<engine::Survey> read_survey(std::string_view output) const override {
    return read_nodes(output, settings_.partition);
  }

  std::string list_command() const override {
    return fmt::format("SLURM_TIME_FORMAT=%s squeue --noheader --all --array --me --states=all --Format='{}'",
                       kJobFormat);
  }

  Result<std::vector<login::Listed>> read_list(std::string_view output) const override {
    return read_jobs(output);
  }

  std::string history_command(std::span<const std::string> ids) const override {
    return fmt::format(
        "SLURM_TIME_FORMAT=%s sacct --noheader --parsable2 --allocations --format={} --jobs={}",
        kHistoryFormat, shell_quoted(join(ids, ",")));
  }

  std::vector<login::Listed> read_history(std::string_view output) const override {
    return read_jobs(output);
  }

  std::string submit_command(const std::string& name, const engine::Entry& entry) const override {
    return sbatch(name, entry, {wrapping(name)});
  }

  std::optional<std::string> array_command(const std::string& name, const engine::Entry& first,
                                           int count) const override {
    const std::string each =
        fmt::format("{}-$(({} + SLURM_ARRAY_TASK_ID))", name.substr(0, name.rfind('-')), first.attempt);
    return sbatch(name, first, {fmt::format("--array=0-{}", count - 1), wrapping(each)});
  }

  std::optional<std::string> read_id(std::string_view output) const override {
    std::optional<std::string> id;
    for (const std::string_view line : split(output, '\n')) {
      // In a federation the cluster's name follows.
      if (const std::string_view first = trim(split(line, ';').front()); parse_integer(first)) id = first;
    }
    return id;
  }

  bool is_refusal(std::string_view output) const override {
    return std::ranges::any_of(kRefusals, [&](std::string_view each) { return output.contains(each); });
  }

  std::string warn_command(const std::string& id, const engine::Entry& entry) const override {
    // The tasks of a gang are a step. Its srun must not get the signal too, or it would kill them at once.
    const bool is_step = entry.ranks > 1 && !entry.is_batch;
    return fmt::format("scancel {}--signal={} {}", is_step ? "" : "--full ", entry.signal, shell_quoted(id));
  }

  /// Not with --signal=KILL, which would end the job's shell first. Where Slurm knows a job's processes by
  /// their parents, it would then lose the rest.
  std::string kill_command(const std::string& id) const override { return "scancel " + shell_quoted(id); }

 private:
  std::string sbatch(const std::string& name, const engine::Entry& entry, const Words& more) const {
    const engine::Order& order = entry.order.value();
    // Later flags win, so a site's own cannot undo these.
    Words words = settings_.arguments;
    words.insert(words.end(),
                 {"--parsable", "--no-requeue", "--export=ALL", "--job-name=" + name,
                  printable(fmt::format("--comment=Weir job {} of {}", order.job.submission, order.user)),
                  fmt::format("--nodes={}", entry.ranks)});
    const auto add_if_set = [&](std::string_view flag, const std::string& value) {
      if (!value.empty()) words.push_back(fmt::format("{}={}", flag, value));
    };
    add_if_set("--partition", settings_.partition);
    add_if_set("--account", settings_.account);
    add_if_set("--qos", settings_.qos);
    add_tasks(order, words);
    if (order.claim.gpus > GpuAmount()) words.push_back(gpu_flag(entry));
    if (order.claim.memory > Bytes())
      words.push_back(fmt::format("--mem={}M", rounded_up(order.claim.memory.units(), mebibytes(1).units())));
    if (order.time_limit)
      words.push_back(
          fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(*order.time_limit).count()));
    words.insert(words.end(), more.begin(), more.end());
    return fmt::format(R"(sbatch --chdir="$HOME" {})", login::command_line(words));
  }

  std::string gpu_flag(const engine::Entry& entry) const {
    const engine::Order& order = entry.order.value();
    std::string_view flag = entry.ranks > 1 ? "--gpus-per-node=" : "--gpus=";
    if (settings_.gpu_flag == SlurmGpuFlag::Gres) flag = "--gres=gpu:";
    return fmt::format("{}{}{}", flag, order.gpu_models.empty() ? "" : order.gpu_models.front() + ':',
                       devices_of(order.claim.gpus));
  }

  SlurmSettings settings_;
};

}  // namespace

std::unique_ptr<login::Dialect> dialect(SlurmSettings settings) {
  return std::make_unique<Slurm>(std::move(settings));
}

}  // namespace weir::engines::slurm
