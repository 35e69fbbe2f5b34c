#include "engines/slurm/listings.hpp"

#include <set>

#include "model/text.hpp"

namespace weir::engines::slurm {
namespace {

using Fields = std::vector<std::string_view>;

Fields fields_of(std::string_view line) {
  Fields fields = split(line, '|');
  for (std::string_view& field : fields) field = trim(field);
  return fields;
}

/// Bounded, so that no product of it overflows.
std::int64_t number_in(std::string_view text) {
  return std::clamp<std::int64_t>(parse_integer(text).value_or(0), 0, std::int64_t{1} << 36);
}

/// "1-12:00:00", "12:00:00" or "30:00". Nothing for "infinite".
std::optional<Duration> duration_in(std::string_view text) {
  if (!text.contains(':')) return std::nullopt;
  const Fields days = split(text, '-');
  std::int64_t seconds = 0;
  for (const std::string_view part : split(days.back(), ':'))
    seconds = (seconds % (1 << 30) * 60) + number_in(part);
  return std::chrono::seconds(seconds) + (days.size() > 1 ? number_in(days.front()) % 100'000 * 24h : 0h);
}

/// By type, from "gpu:h100:8(S:0-1),shard:64" or "gpu:(null):2(IDX:0,3)".
std::map<std::string, int> gpus_in(std::string_view gres) {
  std::string plain;
  int depth = 0;
  for (const char each : gres) {
    depth += each == '(' ? 1 : 0;
    if (depth == 0) plain += each;
    depth -= each == ')' && depth > 0 ? 1 : 0;
  }
  std::map<std::string, int> gpus;
  for (const std::string_view item : split(plain, ',')) {
    const Fields parts = split(item, ':');
    if (parts.size() < 2 || parts[0] != "gpu") continue;
    gpus[std::string(parts.size() > 2 ? parts[1] : "")] +=
        static_cast<int>(std::min<std::int64_t>(number_in(parts.back()), kMostGpusPerNode));
  }
  return gpus;
}

engine::Node node_of(const Fields& fields) {
  const Fields cpus = split(fields[3], '/');
  engine::Node node{
      .name = std::string(fields[1]),
      .shape = {.cpus = whole_cpus(number_in(cpus.back())), .memory = mebibytes(number_in(fields[4]))},
      .used = {.cpus = whole_cpus(number_in(cpus.front())), .memory = mebibytes(number_in(fields[5]))},
      .address = std::string(fields[9])};
  // Of a node with several types, the one that it has most of.
  for (const auto& [type, count] : gpus_in(fields[6])) {
    if (count > node.shape.gpus.count) node.shape.gpus = {.model = type, .count = count};
  }
  for (const auto& [type, count] : gpus_in(fields[7])) {
    if (type.empty() || type == node.shape.gpus.model)
      node.used.gpus = std::max(node.used.gpus, whole_gpus(count));
  }
  const std::string state = lower(fields[2]);
  constexpr auto kWorking = words("idle", "mixed", "allocated", "completing", "planned", "power");
  node.is_down = state.starts_with("down") || state.ends_with('*');
  if (node.is_down ||
      std::ranges::none_of(kWorking, [&](std::string_view each) { return state.starts_with(each); }))
    node.trouble = fields[10] == "none" ? state : fmt::format("{}: {}", state, fields[10]);
  return node;
}

/// `squeue` gives a status as wait(2) does, or, like `sacct`, "code:signal".
std::optional<int> exit_code_in(std::string_view text) {
  const Fields parts = split(text, ':');
  const std::optional<std::int64_t> first = parse_integer(parts.front());
  if (!first) return std::nullopt;
  const std::int64_t signal = (parts.size() > 1 ? number_in(parts[1]) : *first) & 0x7f;
  return static_cast<int>(signal != 0 ? 128 + signal : (parts.size() > 1 ? *first : *first >> 8) & 0xff);
}

std::optional<Time> time_in(std::string_view text) {
  return number_in(text) > 0 ? std::optional(Time(std::chrono::seconds(number_in(text)))) : std::nullopt;
}

/// An array has the name of its first element, which ends in a number.
std::string name_of(std::string_view id, std::string_view name) {
  const Fields parts = split(id, '_');
  const std::string_view stem = name.substr(0, name.rfind('-') + 1);
  const std::optional<std::int64_t> first = parse_integer(name.substr(stem.size()));
  if (parts.size() == 1 || !first) return std::string(name);
  return fmt::format("{}{}", stem, number_in(name.substr(stem.size())) + number_in(parts[1]));
}

login::Listed job_of(const Fields& fields) {
  static const std::map<std::string_view, std::optional<Cause>> kEnds{
      {"COMPLETED", std::nullopt},       {"FAILED", std::nullopt},
      {"CANCELLED", Cause::Cancelled},   {"TIMEOUT", Cause::TimeLimit},
      {"DEADLINE", Cause::TimeLimit},    {"OUT_OF_MEMORY", Cause::OutOfMemory},
      {"PREEMPTED", Cause::Interrupted}, {"NODE_FAIL", Cause::NodeLost},
      {"BOOT_FAIL", Cause::NodeLost}};
  // As in "CANCELLED by 1000".
  const std::string_view state = split(fields[1], ' ').front();
  const std::string_view reason = fields.size() > 6 && fields[6] != "None" ? fields[6] : "";
  login::Listed job{.id = std::string(fields[0]), .name = name_of(fields[0], fields[5])};
  if (const auto end = kEnds.find(state); end != kEnds.end()) {
    job.has_started = job.is_over = true;
    job.cause = end->second;
    job.exit_code = job.cause ? std::nullopt : exit_code_in(fields[2]);
    job.ended_at = time_in(fields[4]);
    job.reason = job.cause == Cause::NodeLost ? "Slurm says that its node failed" : "";
    if (!job.cause) job.reason = reason;
  } else if (state == "PENDING" || state.contains("HOLD") || state.starts_with("REQUEUE")) {
    job.reason = reason;
    job.expected_start = time_in(fields[3]);
  } else {
    job.has_started = true;
    if (state == "SUSPENDED" || state == "STOPPED") job.reason = "Slurm has suspended it";
  }
  return job;
}

}  // namespace

Result<engine::Survey> read_nodes(std::string_view output, std::string_view partition) {
  engine::Survey survey;
  std::set<std::string_view> partitions;
  bool is_found = false;
  for (const std::string_view line : split(output, '\n')) {
    const Fields fields = fields_of(line);
    if (fields.size() < 11) continue;
    const bool is_default = fields[0].ends_with('*');
    const std::string_view name = fields[0].substr(0, fields[0].size() - (is_default ? 1 : 0));
    partitions.insert(name);
    if (partition.empty() ? !is_default : name != partition) continue;
    is_found = true;
    survey.max_time_limit = duration_in(fields[8]);
    if (!fields[1].empty()) survey.nodes.push_back(node_of(fields));
  }
  if (is_found) return survey;
  return fail(ErrorCode::NotFound, "it has no {} with nodes; its partitions are {}",
              partition.empty() ? "default partition" : fmt::format("partition {}", partition),
              partitions.empty() ? "none" : join(partitions, ", "));
}

std::vector<login::Listed> read_jobs(std::string_view output) {
  std::vector<login::Listed> jobs;
  for (const std::string_view line : split(output, '\n')) {
    if (const Fields fields = fields_of(line);
        fields.size() >= 6 && parse_integer(split(fields[0], '_').front()))
      jobs.push_back(job_of(fields));
  }
  return jobs;
}

}  // namespace weir::engines::slurm
