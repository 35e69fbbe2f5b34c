// Slurm's scripts and command lines.

#include "batch/directives.hpp"
#include "batch/quantities.hpp"
#include "batch/step.hpp"
#include "batch/task.hpp"
#include "model/text.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

bool sbatch(std::string_view input) {
  return batch::read_directives("input", input).has_value();
}

/// Its words, and the tasks that the job has asked for.
bool srun(std::string_view input) {
  const auto parts = parts_of(input, 2);
  const std::vector<std::string_view> words = split(parts[0], ' ');
  Environment variables;
  if (!parts[1].empty()) variables["SLURM_NTASKS"] = parts[1];
  const std::vector<batch::Peer> nodes{{"n1", "127.0.0.1"}, {"n2", "127.0.0.2"}, {"n3", "127.0.0.3"}};
  const auto step = batch::plan_step(std::vector<std::string>(words.begin(), words.end()), nodes, variables);
  if (step) ensure(!step->tasks.empty() && !step->command.empty(), "a step runs something");
  return step.has_value();
}

bool slurm_values(std::string_view input) {
  const bool is_time = batch::parse_time(input).has_value();
  const Result<Bytes> size = batch::parse_size(input);
  if (size) ensure(*size >= Bytes(), "no size is negative");
  const bool is_gres = batch::parse_gres(input).has_value();
  return batch::expand_hosts(input) || is_time || size || is_gres;
}

bool srun_task(std::string_view input) {
  const Result<batch::Task> task = batch::Task::decode(input);
  if (task)
    ensure(batch::Task::decode(task->encode()).value().encode() == task->encode(),
           "a task reads as it is written");
  return task.has_value();
}

}  // namespace

Targets batch_targets() {
  return {{"sbatch", sbatch}, {"srun", srun}, {"slurm_values", slurm_values}, {"srun_task", srun_task}};
}

}  // namespace weir::fuzz
