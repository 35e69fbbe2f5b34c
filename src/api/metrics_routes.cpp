#include "api/exposition.hpp"
#include "api/route.hpp"
#include "control/admission.hpp"
#include "control/overview.hpp"
#include "control/views.hpp"
#include "model/version.hpp"
#include "os/disk.hpp"

namespace weir::api {
namespace {

using control::State;
using Labels = Exposition::Labels;

class Metrics {
 public:
  Metrics(const Call& call, const State& state) : call_(call), state_(state) {}

  std::string text() {
    add_server();
    add_commits();
    add_nodes();
    add_pools();
    if (!state_.is_held()) add_budgets();
    return out_.text();
  }

 private:
  static double number(std::integral auto value) { return static_cast<double>(value); }
  static double number(double value) { return value; }
  static double number(Money money) { return number(money.units()) / 1e6; }
  static double number(GpuAmount gpus) { return number(gpus.units()) / number(kWholeGpu.units()); }
  static double number(Duration time) { return std::chrono::duration<double>(time).count(); }

  void gauge(std::string_view name, std::string_view help, auto value, Labels labels = {}) {
    out_.add({.name = name, .type = "gauge", .help = help}, labels, number(value));
  }
  void counter(std::string_view name, std::string_view help, std::int64_t value, Labels labels = {}) {
    out_.add({.name = name, .type = "counter", .help = help}, labels, number(value));
  }

  void add_server() {
    const Services& services = call_.services;
    const Overview overview = control::overview(state_);
    gauge("build_info", "The server's release.", 1, {{"version", version()}});
    gauge("epoch", "Rises each time a server takes over the store.", state_.epoch);
    gauge("held", "1 while a restored server waits for an admin.", state_.is_held());
    gauge("store_writable", "0 while changes are refused.",
          !services.owner.outage() && !services.owner.shortage());
    gauge("attention", "How many matters `weir status` lists.", overview.attention.size());
    gauge("certificate_expiry_timestamp_seconds", "When the server's certificate expires.",
          services.certificates.status().expires_at.time_since_epoch());
    if (const Result<os::Disk> disk = os::disk_of(services.state_dir)) {
      gauge("disk_free_bytes", "On the state directory's disk.", disk->free.units());
      gauge("disk_size_bytes", "Of the state directory's disk.", disk->size.units());
    }
    for (const CostTotal& total : overview.cost_per_hour) {
      gauge("hourly_cost", "What the present nodes cost an hour.", total.amount,
            {{"basis", to_text(total.basis)}, {"currency", total.currency}});
    }
    for (const auto& [name, webhook] : state_.configuration.webhooks)
      gauge("webhook_failing", "1 while its receiver takes no events.",
            webhook.status.failing_since.has_value(), {{"webhook", name}});
    counter("http_requests_total", "Requests to any route.", services.meters.requests);
    counter("http_server_errors_total", "Those that failed for a fault of the server's.",
            services.meters.server_errors);
    counter("failed_logins_total", "Requests with a wrong, revoked or expired key.",
            services.meters.failed_logins);
  }

  void add_commits() {
    constexpr Exposition::Metric kDuration{.name = "commit_duration_seconds",
                                           .type = "histogram",
                                           .help = "How long commits to the store take."};
    const CommitMeters& meters = call_.services.owner.meters();
    for (std::size_t index = 0; index < meters.within.size(); ++index)
      out_.add(kDuration, {{"le", fmt::format("{}", CommitMeters::kBounds.at(index))}},
               number(meters.within.at(index)), "_bucket");
    out_.add(kDuration, {{"le", "+Inf"}}, number(meters.commits), "_bucket");
    out_.add(kDuration, {}, number(meters.commits), "_count");
    out_.add(kDuration, {}, meters.seconds, "_sum");
    counter("commit_failures_total", "Commits that the store did not take.", meters.failures);
    for (const auto& [state, jobs] : meters.finished_jobs)
      counter("jobs_finished_total", "Jobs that have finished.", jobs, {{"state", to_text(state)}});
  }

  void add_nodes() {
    for (const auto& [name, group] : state_.configuration.groups) {
      gauge("node_group_errors", "How many errors its status has.",
            control::present(state_, group).status.errors.size(), {{"group", name}});
      for (const std::string_view state : names(NodeState{})) {
        if (state != "gone") add_nodes_in(name, state, 0);
      }
    }
    for (const auto& [id, node] : state_.nodes) {
      const Node& stored = node.stored;
      add_nodes_in(stored.group, to_text(control::present(state_, node).status.state), 1);
      if (!stored.registration) continue;
      const auto is_withheld = [&](const Device& gpu) { return !stored.why_withheld(gpu).empty(); };
      gauge("gpus_withheld", "Those that are faulty, disabled or held by a foreign process.",
            std::ranges::count_if(stored.registration->inventory.gpus, is_withheld),
            {{"group", stored.group}});
    }
    std::size_t unknown = 0;
    for (const auto& [site, sweep] : state_.sweeps) unknown += sweep.unwanted.size();
    for (const auto& [site, instances] : state_.sightings.instances) unknown += instances.size();
    gauge("unknown_instances", "Those that have this installation's tag, and belong to no node.", unknown);
  }

  void add_nodes_in(std::string_view group, std::string_view state, int count) {
    gauge("nodes", "By node group and state.", count, {{"group", group}, {"state", state}});
  }

  void add_pools() {
    ByName<Time> oldest;
    for (const auto& [id, job] : state_.jobs) {
      if (!job.is_waiting() || job.hold || !job.attempts.empty()) continue;
      oldest.try_emplace(job.spec().pool, job.submission->submitted_at);
    }
    for (const auto& [name, pool] : state_.configuration.pools) {
      const PoolStatus status = control::present(state_, pool).status;
      gauge("pool_gpus", "On the pool's nodes. Pools may share them.", status.gpus, {{"pool", name}});
      gauge("pool_gpus_in_use", "Held by jobs.", status.gpus_in_use, {{"pool", name}});
      gauge("jobs_queued", "Jobs that wait.", status.jobs_queued, {{"pool", name}});
      gauge("jobs_running", "Jobs that are starting, running or stopping.", status.jobs_running,
            {{"pool", name}});
      gauge("longest_wait_seconds", "Of the jobs that have never run and are not held.",
            oldest.contains(name) ? state_.now - oldest.at(name) : 0ms, {{"pool", name}});
    }
    for (const auto& [pool, engine] : state_.engines)
      gauge("engine_up", "1 if the pool's engine answers.", engine.is_ready() && engine.calls.failures == 0,
            {{"pool", pool}});
  }

  void add_budgets() {
    for (const auto& [name, workspace] : state_.configuration.workspaces) {
      const std::optional<Budget>& budget = workspace.spec.budget;
      if (!budget || !may(call_.caller, Right::view(name))) continue;
      const BudgetStatus status = control::budget_status(state_, name);
      const Labels labels{{"workspace", name}, {"currency", budget->currency}};
      gauge("budget_amount", "For the present period.", budget->amount, labels);
      gauge("budget_spent", "In the present period.", status.spent, labels);
      gauge("budget_reserved", "For jobs that rent, or are about to.", status.reserved, labels);
    }
  }

  const Call& call_;
  const State& state_;
  Exposition out_;
};

Result<> metrics(Call& call) {
  return call.read([](Call& call, const State& state) {
    net::Response response{.body = Metrics(call, state).text()};
    response.headers.add("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    return call.respond(std::move(response));
  });
}

}  // namespace

void add_metrics_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = "/metrics",
                    .gate = Gate::User,
                    .summary = "Gives metrics for Prometheus. Budgets are those of the caller's workspaces.",
                    // They are how anyone learns of a hold.
                    .passes_hold = true,
                    .handle = metrics});
}

}  // namespace weir::api
