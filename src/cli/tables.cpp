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

/// "gpu-1", or "gpu-1+3" for a gang of four.
std::string in_brief(std::span<const std::string> nodes) {
  if (nodes.size() <= 1) return join(nodes, "");
  return fmt::format("{}+{}", nodes.front(), nodes.size() - 1);
}

/// The cells that the tables of jobs start with.
std::vector<std::string> first_cells(const JobBrief& job) {
  return {job.id,
          job.title,
          job.user,
          job.pool,
          or_empty(job.priority),
          job.gpus,
          to_text(job.state),
          job.run_time ? to_the_second(*job.run_time) : "",
          in_brief(job.nodes)};
}

std::string reason_of(const JobBrief& job) {
  return job.reason ? fmt::format("{}: {}", *job.reason, job.message) : job.message;
}

/// On all its nodes. What a share comes to is known only once the job has had one.
GpuAmount total_gpus(const JobSpec& spec, const JobStatus& status) {
  if (!spec.gpus.share || status.attempts.empty()) return spec.request().most_gpus();
  GpuAmount total;
  for (const RankStatus& rank : status.attempts.back().ranks) total += rank.gpus;
  return total;
}

/// "training 12/8": in use and guaranteed, for each pool that has a guarantee.
std::string print_guarantees(std::span<const PoolUse> pools) {
  std::vector<std::string> parts;
  for (const PoolUse& use : pools) {
    if (use.guaranteed_gpus > 0)
      parts.push_back(fmt::format("{} {}/{}", use.pool, use.gpus_in_use, use.guaranteed_gpus));
  }
  return join(parts, ", ");
}

/// "120.50 USD of 5000.00 a month, and 80.00 USD reserved".
std::string print_budget(const std::optional<Budget>& budget, const std::optional<BudgetStatus>& status) {
  if (!budget || !status) return "";
  const auto text_of = [&](Money amount) {
    return in_cents({.amount = amount, .currency = budget->currency});
  };
  return fmt::format(
      "{} of {} a {}{}", text_of(status->spent), budget->amount, budget->period,
      status->reserved > Money() ? fmt::format(", and {} reserved", text_of(status->reserved)) : "");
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

std::string gpu_usage(GpuAmount in_use, int all, int simulated) {
  std::string text = fmt::format("{}/{}", in_use, all);
  if (simulated > 0) text += simulated >= all ? " (simulated)" : fmt::format(" ({} simulated)", simulated);
  return text;
}

std::string from_now(Time time, Time now) {
  const Duration left = time - now;
  if (left < 1s) return "now";
  return "in " + to_the_second(left < 1h ? left : std::chrono::round<std::chrono::minutes>(left));
}

std::string print_labels(const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels) pairs.push_back(fmt::format("{}={}", key, value));
  return join(pairs, ",");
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
    const JobBrief brief = brief_of(metadata.name, spec, status, now);
    std::vector<std::string>& row = table.rows.emplace_back(first_cells(brief));
    row.push_back(status.cost.amount == Money() ? "" : print_cost(status.cost));
    row.push_back(reason_of(brief));
  }
  return table;
}

Table tabulate_queue(std::span<const JobBrief> jobs) {
  const Time now = os::now();
  Table table{.columns = {"id", "name", "user", "pool", "priority", "gpus", "state", "time", "node", "place",
                          "start", "reason"}};
  for (const JobBrief& job : jobs) {
    std::vector<std::string>& row = table.rows.emplace_back(first_cells(job));
    row.push_back(or_empty(job.position));
    row.push_back(job.estimated_start ? from_now(*job.estimated_start, now) : "");
    row.push_back(reason_of(job));
  }
  return table;
}

Table job_records(std::span<const JobResource> jobs) {
  const Time now = os::now();
  Table table{.columns = {"id",         "name",       "user",      "workspace",      "pool",      "priority",
                          "total_gpus", "nodes",      "gpu_model", "cpus",           "memory",    "submit",
                          "duration",   "time_limit", "state",     "reason",         "exit_code", "node",
                          "cost",       "currency",   "position",  "estimated_start"}};
  for (const auto& [version, kind, metadata, spec, status] : jobs) {
    const JobBrief brief = brief_of(metadata.name, spec, status, now);
    table.rows.push_back(
        {metadata.name,
         spec.display_name,
         status.user,
         spec.workspace,
         spec.pool,
         or_empty(spec.priority),
         to_text(total_gpus(spec, status)),
         or_empty(spec.nodes),
         spec.gpus.model,
         or_empty(spec.cpus),
         or_empty(spec.memory),
         in_seconds(status.submitted_at.time_since_epoch()),
         in_seconds(brief.run_time.value_or(0ms)),
         spec.limit().transform(in_seconds).value_or(""),
         to_text(status.state),
         status.reason.value_or(""),
         or_empty(status.exit_code),
         join(brief.nodes, ","),
         to_text(status.cost.amount),
         status.cost.currency,
         or_empty(status.position),
         status.estimated_start ? in_seconds(status.estimated_start->time_since_epoch()) : ""});
  }
  return table;
}

Table tabulate(std::span<const NodeResource> nodes) {
  Table table{.columns = {"name", "group", "state", "type", "gpu_model", "gpu_arch", "gpus", "cpus", "memory",
                          "jobs", "cost", "labels", "message"}};
  for (const auto& [version, kind, metadata, spec, status] : nodes) {
    GpuAmount held;
    for (const GpuStatus& gpu : status.gpus) held += gpu.in_use;
    const auto simulated = static_cast<int>(std::ranges::count_if(status.gpus, &GpuStatus::simulated));
    const GpuStatus first = status.gpus.empty() ? GpuStatus{} : status.gpus.front();
    table.rows.push_back(
        {metadata.name, status.node_group.empty() ? status.pool : status.node_group, to_text(status.state),
         status.instance_type, first.model, first.architecture.value_or(""),
         gpu_usage(held, static_cast<int>(status.gpus.size()), simulated),
         fmt::format("{}/{}", status.cpus_in_use, status.cpus),
         fmt::format("{}/{}", rounded(status.memory_in_use), rounded(status.memory)),
         to_string(status.jobs.size()), status.cost.amount == Money() ? "" : print_cost(status.cost),
         print_labels(status.labels), status.message});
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

Table tabulate(std::span<const OfferResource> offers) {
  Table table{.columns = {"group", "provider", "type", "purchase", "where", "gpus", "cpus", "memory", "price",
                          "currency", "source", "as_of", "message"}};
  for (const auto& [version, kind, metadata, spec, status] : offers) {
    table.rows.push_back(
        {spec.node_group, to_text(spec.provider), spec.instance_type, to_text(spec.purchase),
         spec.zone.empty() ? spec.region : spec.zone, print_gpus(spec.gpus), to_text(spec.cpus),
         rounded(spec.memory), spec.price_per_hour ? to_text(*spec.price_per_hour) : "unknown", spec.currency,
         or_empty(status.price_source),
         or_empty(status.priced_at).substr(0, std::string_view("2026-11-05T09:30").size()), status.message});
  }
  return table;
}

Table tabulate(std::span<const PoolResource> pools) {
  Table table{.columns = {"name", "node_groups", "nodes", "gpus", "guaranteed", "auxiliary", "queued",
                          "running", "engine"}};
  for (const auto& [version, kind, metadata, spec, status] : pools) {
    table.rows.push_back(
        {metadata.name, join(spec.node_groups, ","), to_string(status.nodes),
         gpu_usage(status.gpus_in_use, status.gpus, status.simulated_gpus), to_string(status.guaranteed_gpus),
         fmt::format("{}/{}", status.auxiliary_places_in_use, status.auxiliary_places),
         to_string(status.jobs_queued), to_string(status.jobs_running),
         status.engine ? fmt::format("{}, {}", spec.engine.value().name(), status.engine->state) : ""});
  }
  return table;
}

Table tabulate(std::span<const WorkspaceResource> workspaces) {
  Table table{.columns = {"name", "default_pool", "gpus", "max_gpus", "guarantees", "spent", "queued",
                          "running", "members"}};
  for (const auto& [version, kind, metadata, spec, status] : workspaces) {
    table.rows.push_back({metadata.name, spec.default_pool, to_text(status.gpus_in_use),
                          or_empty(spec.max_gpus), print_guarantees(status.pools),
                          print_budget(spec.budget, status.budget), to_string(status.jobs_queued),
                          to_string(status.jobs_running), join(status.members, ",")});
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
                    to_string(overview.nodes_ready), to_string(overview.gpus), to_text(overview.gpus_in_use),
                    to_string(overview.simulated_gpus), to_string(overview.jobs_queued),
                    to_string(overview.jobs_running), print_totals(overview.cost_per_hour),
                    join(overview.attention, "; ")}}};
}

}  // namespace weir::cli
