#include "model/job.hpp"

namespace weir {

std::string summary(const Preemption& preemption) {
  constexpr auto kGrounds =
      words("whose reservation it had passed", "whose workspace takes back its guarantee",
            "which has a higher priority", "since its time slice was over");
  return fmt::format("preempted for job {}, {}", preemption.by,
                     kGrounds.at(std::to_underlying(preemption.ground)));
}

std::optional<Time> Attempt::started_at() const {
  std::optional<Time> first;
  for (const Rank& rank : ranks) {
    if (rank.started_at && (!first || rank.started_at < first)) first = rank.started_at;
  }
  return first;
}

GpuAmount Attempt::gpus() const {
  GpuAmount all;
  for (const Rank& rank : ranks) all += rank.claim.gpus;
  return all;
}

Cost Attempt::cost() const {
  Cost all{.currency = ranks.front().cost.currency};
  for (const Rank& rank : ranks) all.add(rank.cost);
  return all;
}

std::vector<std::string> Attempt::node_names() const {
  std::vector<std::string> names;
  names.reserve(ranks.size());
  for (const Rank& rank : ranks) names.push_back(rank.node_name);
  return names;
}

Money Job::cash_spent() const {
  Money spent;
  for (const Attempt& attempt : attempts)
    spent += attempt.basis == Basis::Cash ? attempt.cost().amount : Money();
  return spent;
}

}  // namespace weir
