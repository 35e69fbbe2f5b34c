#include "rig.hpp"

#include <cmath>
#include <numeric>

#include "model/text.hpp"
#include "schedule/reasons.hpp"

namespace weir::schedule {
namespace {

int number_of(JobId job) {
  return static_cast<int>(job.submission.value);
}

}  // namespace

Shape shape_of(int gpus, std::string model) {
  return {.gpus = {.model = std::move(model), .count = gpus},
          .cpus = whole_cpus(8L * gpus),
          .memory = gibibytes(64L * gpus)};
}

Terms Ask::terms() const {
  const GpuAmount count(total > 0 ? 0 : std::llround(gpus * 1000));
  return {.pool = pool,
          .workspace = team,
          .user = user,
          .priority = priority,
          .request = {.each = {.gpus = {.model = model, .count = count}, .cpus = cpus, .selector = selector},
                      .nodes = nodes,
                      .total_gpus = total},
          .preemptible = preemptible,
          .time_limit = limit,
          .array = array};
}

Rig::Rig() {
  const SchedulerSpec plain{.type = QueueOrder::Priority, .fitting = Fitting::Best};
  policies_.pools["main"] = {
      .name = "main",
      .groups = {{.name = "owned"},
                 {.name = "cloud", .rented = true, .declared = {shape_of(1)}, .most_nodes = 1}},
      .auxiliary_places = 2,
      .scheduler = plain};
  policies_.pools["other"] = {.name = "other", .groups = {{.name = "owned"}}, .scheduler = plain};
}

PoolPolicy& Rig::pool(const std::string& name) {
  has_changed_ = true;
  return policies_.pools.at(name);
}

WorkspaceSpec& Rig::team(const std::string& name) {
  has_changed_ = true;
  return policies_.workspaces[name];
}

void Rig::weigh_user(const std::string& name, int weight) {
  has_changed_ = true;
  policies_.user_weights[name] = weight;
}

void Rig::configure() {
  if (std::exchange(has_changed_, false)) scheduler.configure(policies_);
}

void Rig::add_nodes(std::initializer_list<int> gpus, const std::string& group) {
  for (const int count : gpus) put_node(last_node_ + 1, shape_of(count), group);
}

void Rig::put_node(int id, const Shape& shape, const std::string& group, bool accepting) {
  std::vector<int> devices(shape.gpus.count);
  std::iota(devices.begin(), devices.end(), 0);
  scheduler.put_node({id}, {.group = group,
                            .rented = group == "cloud",
                            .shape = shape,
                            .devices = devices,
                            .accepting = accepting});
  last_node_ = std::max(last_node_, id);
}

int Rig::submit(const Ask& ask, int copies) {
  configure();
  const auto terms = std::make_shared<const Terms>(ask.terms());
  const int first = static_cast<int>(asks_.size()) + 1;
  for (int job = first; job < first + copies; ++job) {
    asks_.push_back(ask);
    scheduler.note(*terms);
    scheduler.enqueue({.job = {{job}}, .terms = terms});
  }
  return first;
}

int Rig::run_on(int node, const Ask& ask) {
  configure();
  asks_.push_back(ask);
  const int job = static_cast<int>(asks_.size());
  const Cluster& cluster = board().cluster;
  const Host& host = cluster.host({node});
  const Claim claim = claim_on(cluster.shape_of(host), ask.terms().request.each).value();
  scheduler.restore({.ticket = {.job = {{job}}, .terms = std::make_shared<const Terms>(ask.terms())},
                     .seats = {seat_beside(cluster, host, host.load(), claim)},
                     .since = now()});
  return job;
}

std::vector<std::string> Rig::pass() {
  configure();
  const Decisions decisions = scheduler.run(prospects);
  std::vector<std::string> said;
  for (const Start& start : decisions.starts) {
    std::vector<std::string> nodes;
    for (const Seat& seat : start.seats) nodes.push_back(to_text(seat.node));
    said.push_back(fmt::format("{} on {}", start.job, join(nodes, "+")));
    first_starts_.try_emplace(number_of(start.job), now());
  }
  for (const Stop& stop : decisions.stops) {
    said.push_back(fmt::format("{} for {}", stop.job, stop.preemption.by));
    victims_[number_of(stop.job)] = stop.preemption.ground;
    stops.push_back(stop);
  }
  return said;
}

void Rig::end(int job) {
  const Tenancy tenancy = *tenant(job);
  const auto victim = victims_.extract(job);
  scheduler.release(tenancy.ticket.job, victim.empty());
  if (victim) scheduler.enqueue(tenancy.after_preemption(victim.mapped(), now()));
}

void Rig::wait(Duration time) {
  scheduler.advance(now() + time);
}

void Rig::play(Duration time, const std::function<void()>& after_pass) {
  const Time until = now() + time;
  while (true) {
    pass();
    if (after_pass) after_pass();
    std::multimap<Time, int> ends;
    for (const auto& [job, tenant] : board().cluster.tenants()) {
      const Ask& ask = asks_.at(number_of(job) - 1);
      const Time own_end =
          Timeout{ask.runs_for ? ask.runs_for : ask.limit}.from(tenant.since).value_or(Time::max());
      if (tenant.stage == Stage::Running) ends.emplace(own_end, number_of(job));
      if (tenant.stage != Stage::Leaving) continue;
      if (own_end <= tenant.gone_by) victims_.erase(number_of(job));
      ends.emplace(std::min(own_end, tenant.gone_by), number_of(job));
    }
    const Time next = std::min(ends.empty() ? Time::max() : ends.begin()->first,
                               scheduler.next_deadline().value_or(Time::max()));
    scheduler.advance(std::min(next, until));
    if (next > until) return;
    for (auto each = ends.begin(); each != ends.upper_bound(next); ++each) end(each->second);
  }
}

Wait Rig::wait_of(int job) const {
  return schedule::wait_of(board(), {{job}});
}

std::optional<Duration> Rig::started_after(int job) const {
  return first_starts_.contains(job) ? std::optional(first_starts_.at(job) - kStart) : std::nullopt;
}

}  // namespace weir::schedule
