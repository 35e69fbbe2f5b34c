#include "control/idleness.hpp"

#include "control/attempts.hpp"
#include "control/health.hpp"
#include "control/recalls.hpp"

namespace weir::control {
namespace {

constexpr Duration kLongestNotice = 5min;
constexpr std::string_view kWarning = "its GPUs have been idle";

/// One sample may be late, or lost.
Duration shelf_life(Duration interval) {
  return 2 * std::clamp<Duration>(interval, 0ms, 10min) + 5s;
}

int threshold_of(const State& state, const Job& job) {
  return state.configuration.pools.at(job.spec().pool).spec.idle_threshold;
}

bool is_idle(const State& state, const LiveNode& node, const Job& job, const Rank& rank) {
  const std::vector<Device>& gpus = node.stored.registration.value().inventory.gpus;
  const auto is_measured_idle = [&](int index) {
    const auto gpu = std::ranges::find(gpus, index, &Device::index);
    const GpuSample* sample = gpu == gpus.end() ? nullptr : latest_sample(state, node, gpu->uuid);
    return sample != nullptr && sample->utilization && *sample->utilization < threshold_of(state, job);
  };
  return !rank.gpus.empty() && std::ranges::all_of(rank.gpus, is_measured_idle);
}

/// For how long all of the job's ranks have been measured as idle together.
Duration idle_time(const State& state, const Job& job) {
  Period idle;
  for (const Rank& rank : job.attempts.back().ranks) {
    if (rank.ended_at) continue;
    const Readings& readings = state.nodes.at(rank.node).readings;
    const auto since = readings.idle_since.find(rank.id);
    if (since == readings.idle_since.end() || readings.fresh_until < state.now) return 0ms;
    idle = {.from = std::max(idle.from, since->second), .to = std::min(idle.to, readings.taken_at)};
  }
  return idle.to - idle.from;
}

void judge(State& state, Job& job, Duration timeout) {
  std::string& warning = job.attempts.back().warning;
  const bool is_warned = warning.starts_with(kWarning);
  const bool is_enforced = job.spec().enforce_idle_timeout.value_or(true);
  const Duration idle = idle_time(state, job);
  const Duration notice = std::min(timeout / 2, kLongestNotice);
  if (idle < timeout) {
    if (!is_warned) return;
    warning.clear();
    state.save(job);
    state.record(job, "reprieved", "its GPUs are no longer measured as idle");
  } else if (!is_warned) {
    announce(state, job,
             fmt::format(
                 "{}, below {}%, for {}{}", kWarning, threshold_of(state, job), timeout,
                 is_enforced ? fmt::format("; they are taken back in {} unless work resumes", notice) : ""));
  } else if (is_enforced && idle >= timeout + notice) {
    recall(state, job, Cause::Idle,
           fmt::format("its GPUs were taken back, after being idle for its idleTimeout of {}", timeout));
  }
}

}  // namespace

void observe(State& state, const observation::GpusSampled& sampled) {
  LiveNode* node = find_node(state, state.nodes_by_connection, sampled.connection);
  const message::Samples& samples = sampled.samples;
  if (node == nullptr || std::ssize(samples.gpus) > kMostGpusPerNode) return;
  if (samples.inventory) restock(state, *node, *samples.inventory);

  Readings& readings = node->readings;
  std::map<AttemptId, Time> before = std::move(readings.idle_since);
  if (readings.fresh_until < state.now) before.clear();
  readings = {
      .latest = samples.gpus, .taken_at = state.now, .fresh_until = state.now + shelf_life(samples.interval)};
  for (const auto& [attempt, id] : node->attempts) {
    Job& job = state.jobs.at(id);
    const std::optional<Duration> timeout = job.spec().idle_limit();
    if (!timeout || job.state != JobState::Running) continue;
    if (is_idle(state, *node, job, job.rank(attempt)))
      readings.idle_since[attempt] = before.try_emplace(attempt, state.now).first->second;
    judge(state, job, std::max(*timeout, 1ms));
  }
}

const GpuSample* latest_sample(const State& state, const LiveNode& node, std::string_view uuid) {
  const Readings& readings = node.readings;
  const auto found = std::ranges::find(readings.latest, uuid, &GpuSample::uuid);
  return found == readings.latest.end() || readings.fresh_until < state.now ? nullptr : &*found;
}

}  // namespace weir::control
