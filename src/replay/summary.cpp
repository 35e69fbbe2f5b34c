#include "replay/summary.hpp"

#include <bit>
#include <cmath>

namespace weir::replay {
namespace {

constexpr std::int64_t kHour = Duration(1h).count();

Duration length_of(Period period) {
  return period.to - period.from;
}

/// In thousandths of a GPU times milliseconds.
Wide gpu_time(GpuAmount gpus, Duration length) {
  return Wide{gpus.units()} * length.count();
}

std::int64_t rounded_quotient(Wide dividend, Wide divisor) {
  return static_cast<std::int64_t>((dividend + divisor / 2) / divisor);
}

Figure in_seconds(Duration duration) {
  return Figure(duration.count());
}

Figure in_percent(Wide part, Wide whole) {
  return Figure(whole == 0 ? 0 : rounded_quotient(part * 100'000, whole));
}

/// Adds up jobs.
class Tally {
 public:
  void add(const TracedJob& job, const JobRecord& record) {
    ++jobs_;
    for (const AttemptRecord& attempt : record.attempts) {
      held_ += gpu_time(attempt.gpus(), length_of(attempt.period));
      if (attempt.cause == Cause::Preempted) ++preemptions_;
    }
    if (record.fate != Fate::Finished) return;
    waited_ += waits_.emplace_back(wait_of(job, record)).count();
    taken_ += (record.attempts.back().period.to - job.submit).count();
  }

  Wide held() const { return held_; }

  Cohort close(std::string name) {
    Cohort cohort{.name = std::move(name),
                  .jobs = jobs_,
                  .finished = std::ssize(waits_),
                  .gpu_hours = Figure(rounded_quotient(held_, kHour)),
                  .preemptions = preemptions_};
    if (waits_.empty()) return cohort;
    std::ranges::sort(waits_);
    cohort.mean_wait = Figure(rounded_quotient(waited_, cohort.finished));
    cohort.median_wait = in_seconds(percentile(waits_, 50));
    cohort.p99_wait = in_seconds(percentile(waits_, 99));
    cohort.worst_wait = in_seconds(waits_.back());
    cohort.mean_completion = Figure(rounded_quotient(taken_, cohort.finished));
    return cohort;
  }

 private:
  std::int64_t jobs_ = 0;
  std::int64_t preemptions_ = 0;
  std::vector<Duration> waits_;
  Wide waited_ = 0;
  Wide taken_ = 0;
  Wide held_ = 0;
};

/// Jobs are classed by the power of two that their GPUs come up to. Shares make one class.
GpuAmount size_class(GpuAmount gpus) {
  if (gpus == GpuAmount()) return gpus;
  return is_share(gpus) ? GpuAmount(1) : whole_gpus(std::bit_ceil(static_cast<unsigned>(devices_of(gpus))));
}

std::string name_of_size(GpuAmount size) {
  const int most = devices_of(size);
  if (is_share(size)) return "share";
  return most <= 2 ? std::to_string(most) : fmt::format("{} to {}", most / 2 + 1, most);
}

/// The GPU time that a job spent on its penalties, each of which it works off first when it starts again.
Wide lost_by(const JobRecord& record, Duration penalty) {
  Wide lost = 0;
  Duration owed{};
  for (const AttemptRecord& attempt : record.attempts) {
    const Duration paid = std::min(owed, length_of(attempt.period));
    lost += gpu_time(attempt.gpus(), paid);
    owed += penalty - paid;
  }
  return lost;
}

std::vector<CostTotal> bill_of(const History& history) {
  std::map<std::pair<Basis, std::string>, Money> sums;
  for (const NodeRecord& node : history.nodes) {
    if (const auto price = node.type.price()) {
      sums[{node.basis(), price->currency}] +=
          price->amount.part(length_of(history.lifetime(node)).count(), kHour);
    }
  }
  std::vector<CostTotal> totals;
  for (const auto& [key, amount] : sums)
    totals.push_back({.basis = key.first, .amount = amount, .currency = key.second});
  return totals;
}

std::vector<Unfinished> unfinished_of(const Trace& trace, const History& history) {
  std::vector<Unfinished> groups;
  std::map<std::pair<Fate, std::string_view>, std::size_t> positions;
  for (std::size_t index = 0; index < trace.size(); ++index) {
    const JobRecord& record = history.jobs[index];
    if (record.fate == Fate::Finished) continue;
    const auto [position, is_new] = positions.try_emplace({record.fate, record.message}, groups.size());
    if (is_new) groups.push_back({.fate = record.fate, .message = record.message});
    groups[position->second].jobs.push_back(trace[index].id);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Unfinished& group) { return group.jobs.size(); });
  return groups;
}

}  // namespace

Duration wait_of(const TracedJob& job, const JobRecord& record) {
  Duration wait = record.attempts.back().period.to - job.submit;
  for (const AttemptRecord& attempt : record.attempts) wait -= length_of(attempt.period);
  return wait;
}

Duration percentile(std::span<const Duration> sorted, double percent) {
  const auto rank = static_cast<std::size_t>(std::ceil(percent * static_cast<double>(sorted.size()) / 100));
  return sorted[std::clamp<std::size_t>(rank, 1, sorted.size()) - 1];
}

Summary summarise(std::string configuration, const Trace& trace, const History& history) {
  Summary summary{.configuration = std::move(configuration),
                  .refused = std::ranges::count(history.jobs, Fate::Refused, &JobRecord::fate),
                  .stuck = std::ranges::count(history.jobs, Fate::Stuck, &JobRecord::fate),
                  .span = in_seconds(length_of(history.period)),
                  .cost = bill_of(history),
                  .unfinished = unfinished_of(trace, history)};
  Tally all;
  ByName<Tally> by_workspace;
  std::map<GpuAmount, Tally> by_size;
  Wide lost = 0;
  for (std::size_t index = 0; index < trace.size(); ++index) {
    const JobRecord& record = history.jobs[index];
    for (Tally* tally : {&all, &by_workspace[record.workspace], &by_size[size_class(trace[index].gpus)]})
      tally->add(trace[index], record);
    lost += lost_by(record, history.restart_penalty);
    summary.timed_out += std::ranges::count(record.attempts, Cause::TimeLimit, &AttemptRecord::cause);
  }
  Wide present = 0;
  for (const NodeRecord& node : history.nodes) {
    present += gpu_time(whole_gpus(node.type.gpus.count), length_of(history.lifetime(node)));
    if (node.rental) ++summary.nodes_rented;
  }

  summary.all = all.close("all");
  summary.gpu_use = in_percent(all.held(), present);
  summary.lost_to_restarts = in_percent(lost, all.held());
  for (auto& [name, tally] : by_workspace) summary.by_workspace.push_back(tally.close(name));
  for (auto& [size, tally] : by_size) summary.by_size.push_back(tally.close(name_of_size(size)));
  return summary;
}

}  // namespace weir::replay
