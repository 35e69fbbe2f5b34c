#include "replay/trace.hpp"

#include <unordered_map>

#include "model/pool.hpp"
#include "model/text.hpp"
#include "replay/times.hpp"

namespace weir::replay {
namespace {

constexpr int kMostOfAnything = 1'000'000;
const Names kTelltaleColumns{"id",        "job_id",   "submit", "submit_time", "submission_time",
                             "timestamp", "duration", "elapsed"};

/// Where a trace has what. The aliases are Weir's own name, then those of Helios, ITP, Philly and Slurm.
struct Columns {
  std::optional<Column> id;
  Column submit{};
  Column duration{};
  std::optional<Column> user;
  std::optional<Column> workspace;
  std::optional<Column> time_limit;

  // Slurm's accounting has these,
  std::optional<Column> allocated;
  std::optional<Column> requested;
  std::optional<Column> limit_in_minutes;
  // and any other trace these.
  std::optional<Column> gpus;
  std::optional<Column> nodes;
  std::optional<Column> priority;
  std::optional<Column> cpus;
  std::optional<Column> memory;

  bool is_slurm() const { return allocated || requested; }
  ShortClock short_clock() const {
    return is_slurm() ? ShortClock::MinutesAndSeconds : ShortClock::Ambiguous;
  }
};

Result<Columns> find_columns(const Table& table) {
  Columns columns{
      .id = table.find({"id", "job_id", "JobIDRaw"}),
      .submit = WEIR_TRY(table.require({"submit", "submit_time", "submission_time", "timestamp"})),
      .duration = WEIR_TRY(table.require({"duration", "Elapsed", "ElapsedRaw"})),
      .user = table.find({"user"}),
      .workspace = table.find({"workspace", "vc", "Account", "cluster"}),
      .time_limit = table.find({"time_limit"}),
      .allocated = table.find({"AllocTRES"}),
      .requested = table.find({"ReqTRES"}),
      .limit_in_minutes = table.find({"TimelimitRaw"})};
  if (columns.is_slurm()) {
    columns.workspace = table.find({"Account"});
    return columns;
  }
  // Both Slurm columns are absent, and are named only for the error.
  columns.gpus = WEIR_TRY(table.require({"total_gpus", "gpu_num", "num_gpu", "num_gpus", "AllocTRES"}));
  columns.nodes = table.find({"nodes"});
  columns.priority = table.find({"priority"});
  columns.cpus = table.find({"cpus"});
  columns.memory = table.find({"memory"});
  return columns;
}

/// Whether the cell holds a value, as opposed to nothing or one of the words for nothing.
bool is_given(const Row& row, std::optional<Column> column) {
  static constexpr auto kNothing =
      words("", "-", "na", "n/a", "nan", "null", "none", "never", "unlimited", "partition_limit", "invalid");
  return std::ranges::count(kNothing, lower(row[column])) == 0;
}

Result<std::optional<Duration>> read_time_limit(const Row& row, const Columns& columns) {
  Duration limit{};
  if (is_given(row, columns.time_limit)) {
    limit = WEIR_TRY(read_duration(row, *columns.time_limit, columns.short_clock()));
  } else if (is_given(row, columns.limit_in_minutes)) {
    limit = std::chrono::minutes(WEIR_TRY(row.whole(*columns.limit_in_minutes, 50 * kMostOfAnything)));
  }
  return limit == 0ms ? std::nullopt : std::optional(limit);
}

Result<> read_request(const Row& row, const Columns& columns, TracedJob& job) {
  job.gpus = GpuAmount(WEIR_TRY(row.decimal(*columns.gpus, kWholeGpu.units())));
  if (job.gpus == GpuAmount() && !row.whole(*columns.gpus, 0))
    return row.refuse(*columns.gpus, "is less than a thousandth of a GPU");
  if (job.gpus > whole_gpus(kMostOfAnything)) return row.refuse(*columns.gpus, "is too many");
  if (is_given(row, columns.nodes))
    job.nodes = static_cast<int>(WEIR_TRY(row.whole(*columns.nodes, kMostOfAnything)));
  if (job.gpus > whole_gpus(std::max(job.nodes, 1)) && job.gpus != whole_gpus(devices_of(job.gpus)))
    return row.refuse(*columns.gpus, "is neither a whole number nor a share of one GPU");
  if (is_given(row, columns.priority)) {
    job.priority = static_cast<int>(WEIR_TRY(row.whole(*columns.priority, kHighestPriority)));
    if (job.priority == 0) return row.refuse(*columns.priority, "is less than 1");
  }
  if (is_given(row, columns.cpus)) {
    job.cpus = Cpus(WEIR_TRY(row.decimal(*columns.cpus, whole_cpus(1).units())));
    if (job.cpus > whole_cpus(kMostOfAnything)) return row.refuse(*columns.cpus, "is too many");
  }
  if (is_given(row, columns.memory)) {
    const Result<Bytes> memory = parse<Bytes>(row[columns.memory]);
    if (!memory) return row.refuse(*columns.memory, "is not a size with a unit, such as 64Gi");
    job.memory = *memory;
  }
  return {};
}

/// Slurm's sizes are binary, and in mebibytes if they have no unit.
std::optional<Bytes> parse_slurm_size(std::string_view text) {
  const Result<Bytes> size = parse<Bytes>(fmt::format("{}{}", text, parse_decimal(text, 1) ? "Mi" : "i"));
  return size ? std::optional(*size) : std::nullopt;
}

/// Reads "cpu=16,gres/gpu:a100=4,gres/gpu=4,mem=128G,node=2", whose figures are for all nodes together.
Result<> read_slurm_request(const Row& row, const Columns& columns, TracedJob& job) {
  const std::optional<Column> column = row[columns.allocated].empty() ? columns.requested : columns.allocated;
  std::optional<GpuAmount> all_gpus;
  for (const std::string_view entry : split(row[column], ',')) {
    const std::string_view key = entry.substr(0, entry.find('='));
    const std::string_view value = entry.substr(std::min(key.size() + 1, entry.size()));
    if (key == "mem") {
      job.memory = parse_slurm_size(value);
      if (!job.memory) return row.refuse(*column, "has no size for mem");
    }
    if (key != "cpu" && key != "node" && key != "gres/gpu" && !key.starts_with("gres/gpu:")) continue;
    const std::int64_t count = parse_integer(value).value_or(-1);
    if (count < 0 || count > kMostOfAnything)
      return row.refuse(*column, "has no count for " + printable(key));
    if (key == "cpu") job.cpus = whole_cpus(count);
    if (key == "node") job.nodes = std::max(static_cast<int>(count), 1);
    if (key == "gres/gpu") all_gpus = whole_gpus(count);
    if (key.contains(':')) job.gpus += whole_gpus(count);
  }
  job.gpus = all_gpus.value_or(job.gpus);
  if (job.cpus) job.cpus = job.cpus->part(1, job.nodes);
  if (job.memory) job.memory = job.memory->part(1, job.nodes);
  return {};
}

/// Whether each node can have the same whole number of GPUs, or the same share.
bool spreads_evenly(const TracedJob& job, const Columns& columns) {
  if (job.nodes < 1) return false;
  const GpuAmount each = job.gpus.part(1, job.nodes);
  const bool is_whole = each == whole_gpus(devices_of(each));
  return each.part(job.nodes, 1) == job.gpus && (is_whole || (is_share(each) && !columns.is_slurm()));
}

Result<TracedJob> read_job(const Row& row, const Columns& columns) {
  TracedJob job{.id = std::string(row[columns.id]),
                .duration = WEIR_TRY(read_duration(row, columns.duration, columns.short_clock())),
                .user = std::string(row[columns.user]),
                .workspace = std::string(row[columns.workspace]),
                .time_limit = WEIR_TRY(read_time_limit(row, columns))};
  if (columns.id && job.id.empty()) return row.refuse(*columns.id, "is empty");
  if (lower(job.id) == "total") return row.refuse("a row of totals is no job; remove it");
  WEIR_TRY(columns.is_slurm() ? read_slurm_request(row, columns, job) : read_request(row, columns, job));
  if (!spreads_evenly(job, columns)) job.nodes = 1;
  return job;
}

/// All but the steps of Slurm jobs, such as 123.batch, which run inside their job's allocation.
std::vector<Row> job_rows(const Table& table, const Columns& columns) {
  std::vector<Row> rows;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (!columns.is_slurm() || !table[index][columns.id].contains('.')) rows.push_back(table[index]);
  }
  return rows;
}

Result<> check_unique(std::span<const Row> rows, Column id) {
  std::unordered_map<std::string_view, std::size_t> lines;
  for (const Row& row : rows) {
    const auto [first, is_new] = lines.emplace(row[id], row.line());
    if (!is_new) return row.refuse(id, fmt::format("is also that of row {}", first->second));
  }
  return {};
}

Result<Trace> to_trace(const Table& table) {
  const Columns columns = WEIR_TRY(find_columns(table));
  if (columns.is_slurm()) WEIR_TRY(table.require({"JobID", "JobIDRaw"}));
  const std::vector<Row> rows = job_rows(table, columns);
  if (rows.empty()) return fail(ErrorCode::Invalid, "{}: there is no job under the header", table.name());

  Trace trace;
  trace.reserve(rows.size());
  for (const Time submit : WEIR_TRY(read_times(rows, columns.submit))) {
    TracedJob& job = trace.emplace_back(WEIR_TRY(read_job(rows[trace.size()], columns)));
    job.submit = submit;
    if (!columns.id) job.id = std::to_string(trace.size());
  }
  if (columns.id) WEIR_TRY(check_unique(rows, *columns.id));
  std::ranges::stable_sort(trace, {}, &TracedJob::submit);
  return trace;
}

}  // namespace

Result<Trace> read_trace(const std::string& path) {
  return to_trace(WEIR_TRY(Table::read(path, kTelltaleColumns)));
}

Result<Trace> parse_trace(std::string name, std::string bytes) {
  return to_trace(WEIR_TRY(Table::parse(std::move(name), std::move(bytes), kTelltaleColumns)));
}

}  // namespace weir::replay
