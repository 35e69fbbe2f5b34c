#include "cli/tables.hpp"

#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

using std::to_string;

std::string or_empty(const std::optional<int>& number) {
  return number ? to_string(*number) : "";
}

template <Textual T>
std::string or_empty(const std::optional<T>& value) {
  return value ? to_text(*value) : "";
}

std::string print_cost(const Cost& cost) {
  return fmt::format("{} {}", cost.amount, cost.currency);
}

std::string in_seconds(Duration duration) {
  return print_decimal(duration.count(), {.stored = 3, .least_shown = 0});
}

std::string to_the_second(Duration duration) {
  return to_text(Duration(std::chrono::round<std::chrono::seconds>(duration)));
}

/// Over all attempts. Nothing if none has started.
std::optional<Duration> run_time(const JobStatus& status, Time now) {
  std::optional<Duration> total;
  for (const AttemptStatus& attempt : status.attempts) {
    if (attempt.started_at)
      total = total.value_or(0ms) + std::max(attempt.ended_at.value_or(now) - *attempt.started_at, 0ms);
  }
  return total;
}

std::string last_node(const JobStatus& status) {
  return status.attempts.empty() || status.state == JobState::Queued
             ? ""
             : join(status.attempts.back().nodes, ",");
}

/// A job without a name goes by the start of its command.
std::string label_of(const JobSpec& spec) {
  constexpr std::size_t kLongest = 32;
  if (!spec.display_name.empty()) return spec.display_name;
  std::string command = join(spec.command, " ");
  if (command.size() <= kLongest) return command;
  command.resize(valid_utf8_prefix(std::string_view(command).substr(0, kLongest - 3)));
  return command + "...";
}

template <class R>
Table tabulate_credentials(std::span<const R> credentials, std::string subject) {
  Table table{.columns = {"id", std::move(subject), "created", "expires", "description"}};
  for (const auto& [version, kind, metadata, spec, status] : credentials) {
    table.rows.push_back({metadata.name, spec.subject, to_text(status.created_at),
                          or_empty(status.expires_at), metadata.description});
  }
  return table;
}

}  // namespace

std::string gpu_usage(int in_use, int all, int simulated) {
  std::string text = fmt::format("{}/{}", in_use, all);
  if (simulated > 0) text += simulated >= all ? " (simulated)" : fmt::format(" ({} simulated)", simulated);
  return text;
}

std::string print_totals(std::span<const CostTotal> totals) {
  std::vector<std::string> parts;
  for (const CostTotal& total : totals) {
    parts.push_back(fmt::format("{} {}{}", total.amount, total.currency,
                                total.basis == Basis::Internal ? " internal" : ""));
  }
  return parts.empty() ? "0" : join(parts, " and ");
}

Table tabulate(std::span<const JobResource> jobs) {
  const Time now = os::now();
  Table table{.columns = {"id", "name", "user", "pool", "priority", "gpus", "state", "time", "node", "cost",
                          "reason"}};
  for (const auto& [version, kind, metadata, spec, status] : jobs) {
    const auto ran = run_time(status, now);
    table.rows.push_back(
        {metadata.name, label_of(spec), status.user, spec.pool, to_string(spec.priority),
         print_gpus(spec.gpus), to_text(status.state), ran ? to_the_second(*ran) : "", last_node(status),
         status.cost.amount == Money() ? "" : print_cost(status.cost),
         status.reason ? fmt::format("{}: {}", *status.reason, status.message) : status.message});
  }
  return table;
}

Table job_records(std::span<const JobResource> jobs) {
  const Time now = os::now();
  Table table{.columns = {"id", "name", "user", "workspace", "pool", "priority", "total_gpus", "gpu_model",
                          "cpus", "memory", "submit", "duration", "time_limit", "state", "reason",
                          "exit_code", "node", "cost", "currency"}};
  for (const auto& [version, kind, metadata, spec, status] : jobs) {
    table.rows.push_back(
        {metadata.name, spec.display_name, status.user, spec.workspace, spec.pool, to_string(spec.priority),
         to_string(spec.gpus.count), spec.gpus.model, or_empty(spec.cpus), or_empty(spec.memory),
         in_seconds(status.submitted_at.time_since_epoch()), in_seconds(run_time(status, now).value_or(0ms)),
         spec.time_limit.length ? in_seconds(*spec.time_limit.length) : "", to_text(status.state),
         status.reason.value_or(""), or_empty(status.exit_code), last_node(status),
         to_text(status.cost.amount), status.cost.currency});
  }
  return table;
}

Table tabulate(std::span<const NodeResource> nodes) {
  Table table{.columns = {"name", "group", "state", "type", "gpu_model", "gpus", "cpus", "memory", "jobs",
                          "cost", "message"}};
  for (const auto& [version, kind, metadata, spec, status] : nodes) {
    const auto count = [&status](auto holds) {
      return static_cast<int>(std::ranges::count_if(status.gpus, holds));
    };
    const int held = count([](const GpuStatus& gpu) { return gpu.job.has_value(); });
    table.rows.push_back({metadata.name, status.node_group, to_text(status.state), status.instance_type,
                          status.gpus.empty() ? "" : status.gpus.front().model,
                          gpu_usage(held, static_cast<int>(status.gpus.size()), count(&GpuStatus::simulated)),
                          fmt::format("{}/{}", status.cpus_in_use, status.cpus),
                          fmt::format("{}/{}", rounded(status.memory_in_use), rounded(status.memory)),
                          to_string(status.jobs.size()),
                          status.cost.amount == Money() ? "" : print_cost(status.cost), status.message});
  }
  return table;
}

Table tabulate(std::span<const NodeGroupResource> groups) {
  Table table{.columns = {"name", "provider", "state", "ready", "desired", "min", "max", "types", "errors"}};
  for (const auto& [version, kind, metadata, spec, status] : groups) {
    std::vector<std::string> types;
    for (const InstanceType& type : spec.instance_types) types.push_back(type.name);
    table.rows.push_back({metadata.name, to_text(spec.provider), to_text(status.state),
                          to_string(status.ready_nodes), to_string(status.desired_nodes),
                          to_string(spec.min_nodes), or_empty(spec.max_nodes), join(types, ","),
                          join(status.errors, "; ")});
  }
  return table;
}

Table tabulate(std::span<const PoolResource> pools) {
  Table table{.columns = {"name", "node_groups", "nodes", "gpus", "auxiliary", "queued", "running"}};
  for (const auto& [version, kind, metadata, spec, status] : pools) {
    table.rows.push_back({metadata.name, join(spec.node_groups, ","), to_string(status.nodes),
                          gpu_usage(status.gpus_in_use, status.gpus, status.simulated_gpus),
                          fmt::format("{}/{}", status.auxiliary_places_in_use, status.auxiliary_places),
                          to_string(status.jobs_queued), to_string(status.jobs_running)});
  }
  return table;
}

Table tabulate(std::span<const WorkspaceResource> workspaces) {
  Table table{.columns = {"name", "default_pool", "gpus", "queued", "running", "members"}};
  for (const auto& [version, kind, metadata, spec, status] : workspaces) {
    table.rows.push_back({metadata.name, spec.default_pool, to_string(status.gpus_in_use),
                          to_string(status.jobs_queued), to_string(status.jobs_running),
                          join(status.members, ",")});
  }
  return table;
}

Table tabulate(std::span<const UserResource> users) {
  Table table{.columns = {"name", "unix_account", "keys", "roles"}};
  for (const auto& [version, kind, metadata, spec, status] : users) {
    std::vector<std::string> roles;
    if (spec.admin) roles.emplace_back("admin");
    for (const Membership& membership : spec.workspaces)
      roles.push_back(fmt::format("{}:{}", membership.name, membership.role));
    table.rows.push_back({metadata.name, spec.unix_account, to_string(status.keys), join(roles, ",")});
  }
  return table;
}

Table tabulate(std::span<const EventResource> events) {
  Table table{.columns = {"time", "actor", "kind", "name", "action", "message"}};
  for (const EventResource& resource : events) {
    const Event& event = resource.spec;
    table.rows.push_back(
        {to_text(event.time), event.actor, event.kind, event.name, event.action, event.message});
  }
  return table;
}

Table tabulate(std::span<const KeyResource> keys) {
  return tabulate_credentials(keys, "user");
}

Table tabulate(std::span<const JoinTokenResource> tokens) {
  return tabulate_credentials(tokens, "node_group");
}

Table tabulate(const CostReport& report) {
  constexpr std::int64_t kSecondsPerHour = 3600;
  Table table{.columns = {to_text(report.by), "expense", "basis", "gpu_hours", "amount", "currency"}};
  for (const CostLine& line : report.items) {
    const std::string hours =
        print_decimal(scaled(line.gpu_seconds, 10'000, kSecondsPerHour), {.stored = 4, .least_shown = 2});
    table.rows.push_back({line.name.empty() ? "(overhead)" : line.name, to_text(line.expense),
                          to_text(line.basis), line.expense == Expense::Work ? hours : "",
                          to_text(line.amount), line.currency});
  }
  return table;
}

Table tabulate(const Overview& overview) {
  return {.columns = {"url", "version", "user", "nodes", "nodes_ready", "gpus", "gpus_in_use",
                      "simulated_gpus", "jobs_queued", "jobs_running", "cost_per_hour", "attention"},
          .rows = {{overview.url, overview.version, overview.user, to_string(overview.nodes),
                    to_string(overview.nodes_ready), to_string(overview.gpus),
                    to_string(overview.gpus_in_use), to_string(overview.simulated_gpus),
                    to_string(overview.jobs_queued), to_string(overview.jobs_running),
                    print_totals(overview.cost_per_hour), join(overview.attention, "; ")}}};
}

}  // namespace weir::cli
