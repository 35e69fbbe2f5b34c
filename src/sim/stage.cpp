#include "sim/stage.hpp"

namespace weir::sim {

Duration Stage::transit(Duration if_late) {
  return dice.percent(faults.late_message) ? dice.between(1s, if_late) : dice.between(5ms, 200ms);
}

void Stage::note(std::string action, std::string name) {
  history.push_back({.time = now(), .action = std::move(action), .kind = "Fault", .name = std::move(name)});
}

void Stage::begin(AttemptId id, Process process) {
  expect(!processes.contains(id), 3, "attempt {} of job {} is started twice", id, process.job);
  ByName<GpuAmount> in_use;
  for (const AttemptId other_id : running) {
    const Process& other = processes.at(other_id);
    // Nothing can prove the copy on a silent static node dead, which is why such a job needs retries to run
    // again. Nor can Weir wait for one that a restore has wiped, which is why that takes an admin's word.
    expect(other.job != process.job || other.attempt == process.attempt || !other.can_be_ended ||
               wiped.contains(other_id) || wiped.contains(id),
           3, "job {} starts while it still runs on {}", process.job, other.node);
    if (other.node != process.node) continue;
    for (const std::string& gpu : other.gpus) in_use[gpu] += other.share;
  }
  for (const std::string& gpu : process.gpus) {
    expect(in_use[gpu] + process.share <= kWholeGpu, 4, "job {} gets GPU {} of {}, which others still use",
           process.job, gpu, process.node);
  }
  processes[id] = std::move(process);
  running.insert(id);
}

}  // namespace weir::sim
