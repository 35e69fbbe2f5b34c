#include "model/job_brief.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

std::string title_of(const JobSpec& spec) {
  constexpr std::size_t kLongest = 32;
  if (!spec.display_name.empty()) return spec.display_name;
  // Enough to see whether one more character follows, however long that is.
  const std::string command = command_start(spec, kLongest + 4);
  return command.size() <= kLongest ? command : command_start(spec, kLongest - 3) + "...";
}

std::string gpus_wanted(const JobSpec& spec) {
  GpuRequest gpus = spec.gpus;
  if (spec.total_gpus) gpus.count = whole_gpus(*spec.total_gpus);
  if (spec.total_gpus) return print_gpus(gpus) + " total";
  return spec.nodes > 1 ? fmt::format("{} x {}", *spec.nodes, print_gpus(gpus)) : print_gpus(gpus);
}

std::optional<Duration> run_time(const JobStatus& status, Time now) {
  std::optional<Duration> total;
  for (const AttemptStatus& attempt : status.attempts) {
    if (attempt.started_at)
      total = total.value_or(0ms) + std::max(attempt.ended_at.value_or(now) - *attempt.started_at, 0ms);
  }
  return total;
}

}  // namespace

std::string command_start(const JobSpec& spec, std::size_t longest) {
  std::string line;
  for (const std::string& word : spec.command) {
    if (line.size() >= longest) break;
    line.append(line.empty() ? "" : " ").append(word, 0, longest);
  }
  line.resize(valid_utf8_prefix(std::string_view(line).substr(0, longest)));
  return line;
}

JobBrief brief_of(std::string id, const JobSpec& spec, const JobStatus& status, Time now) {
  JobBrief brief{.id = std::move(id),
                 .title = title_of(spec),
                 .user = status.user,
                 .pool = spec.pool,
                 .priority = spec.priority,
                 .gpus = gpus_wanted(spec),
                 .state = status.state,
                 .run_time = run_time(status, now),
                 .position = status.position,
                 .estimated_start = status.estimated_start,
                 .reason = status.reason,
                 .message = status.message};
  if (!status.attempts.empty() && status.state != JobState::Queued)
    brief.nodes = status.attempts.back().nodes;
  return brief;
}

}  // namespace weir
