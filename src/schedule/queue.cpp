#include "schedule/queue.hpp"

namespace weir::schedule {
namespace {

LineKey key_of(const Job& job) {
  const JobSpec& spec = job.spec();
  const bool limited = spec.array && spec.array->limit();
  return {.pool = spec.pool,
          .priority = spec.priority,
          .demand = spec.demand(),
          .limited_array = limited ? std::optional(job.id.submission) : std::nullopt};
}

}  // namespace

int Line::eligible() const {
  const int waiting = static_cast<int>(jobs.size());
  return std::clamp(allowance.value_or(waiting), 0, waiting);
}

void Queue::push(const Job& job) {
  std::set<JobId>& jobs = lines_[key_of(job)].jobs;
  jobs.insert(jobs.end(), job.id);
}

void Queue::erase(const Job& job) {
  const auto line = lines_.find(key_of(job));
  if (line == lines_.end()) return;
  line->second.jobs.erase(job.id);
  if (line->second.jobs.empty()) lines_.erase(line);
}

void Queue::set_allowance(const Job& job, int allowance) {
  if (const auto line = lines_.find(key_of(job)); line != lines_.end()) line->second.allowance = allowance;
}

std::shared_ptr<const Wait> Queue::wait_of(const Job& job) const {
  const Line& line = lines_.at(key_of(job));
  return line.awaited_through && job.id <= *line.awaited_through ? line.awaited_wait : line.wait;
}

std::vector<Queue::Entry*> Queue::in_order() {
  std::vector<Entry*> entries;
  for (Entry& entry : lines_) {
    if (!entry.second.jobs.empty()) entries.push_back(&entry);
  }
  std::ranges::sort(entries, goes_before);
  return entries;
}

bool goes_before(const Queue::Entry* left, const Queue::Entry* right) {
  if (left->first.priority != right->first.priority) return left->first.priority > right->first.priority;
  return *left->second.jobs.begin() < *right->second.jobs.begin();
}

}  // namespace weir::schedule
