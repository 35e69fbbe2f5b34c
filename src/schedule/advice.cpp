#include "schedule/advice.hpp"

#include "schedule/forecast.hpp"

namespace weir::schedule {
namespace {

/// Each forecast costs time, so a kind of change is tried in at most this many sizes.
constexpr std::size_t kMostSizes = 6;

struct Variant {
  std::string change;
  Terms terms;
};

/// Changes of one kind, the smallest first.
using Ladder = std::vector<Variant>;

class Variants {
 public:
  explicit Variants(const Question& question)
      : question_(question), id_(question.job.job.submission), terms_(*question.job.terms) {}

  std::vector<Ladder> all() const {
    std::vector<Ladder> ladders{shorter(), preemptible(), less_particular()};
    for (const std::string& pool : question_.other_pools) {
      ladders.push_back({with(fmt::format("weir update {} --pool {}", id_, pool), [&](Terms& terms) { terms.pool = pool; })});
    }
    ladders.push_back(smaller());
    ladders.push_back(more_urgent());
    return ladders;
  }

 private:
  Variant with(std::string change, const std::function<void(Terms&)>& edit) const {
    Variant variant{.change = std::move(change), .terms = terms_};
    edit(variant.terms);
    return variant;
  }

  /// A limit that ends before the reservation in its way is due.
  Ladder shorter() const {
    if (question_.verdict.reason != WaitReason::Priority) return {};
    const auto due = forecast(question_.situation, question_.verdict.behind).start;
    if (!due) return {};
    // The user needs a moment to submit it again.
    const Duration window = std::chrono::floor<std::chrono::minutes>(*due - question_.situation.now - 30s);
    if (window <= 0ms || window >= terms_.time_limit.value_or(Duration::max())) return {};
    return {with(fmt::format("submit it with --time {}", window), [&](Terms& terms) { terms.time_limit = window; })};
  }

  Ladder preemptible() const {
    if (terms_.preemptible) return {};
    return {with("submit it without --no-preempt", [](Terms& terms) { terms.preemptible = true; })};
  }

  Ladder less_particular() const {
    const Demand& demand = terms_.request.each;
    Ladder ladder;
    const auto drop = [&](bool is_set, std::string_view flag, auto member) {
      if (!is_set) return;
      ladder.push_back(with(fmt::format("submit it without {}", flag), [&](Terms& terms) { terms.request.each.*member = {}; }));
    };
    drop(demand.cpus.has_value(), "--cpus", &Demand::cpus);
    drop(demand.memory.has_value(), "--memory", &Demand::memory);
    drop(!demand.selector.empty(), "--selector", &Demand::selector);
    if (!demand.gpus.model.empty())
      ladder.push_back(with("submit it for any model of GPU", [](Terms& terms) { terms.request.each.gpus.model.clear(); }));
    return ladder;
  }

  /// One fewer, and from there on down by halves.
  static std::vector<int> below(int count) {
    std::vector<int> counts;
    for (int step = 1; step < count; step *= 2) counts.push_back(count - step);
    if (count > 2 && counts.back() > 1) counts.push_back(1);
    if (counts.size() > kMostSizes) counts.erase(counts.begin(), counts.end() - kMostSizes);
    return counts;
  }

  Ladder smaller() const {
    const Request& request = terms_.request;
    Ladder ladder;
    const auto shrink = [&](int count, std::string_view flag, auto set) {
      for (const int fewer : below(count))
        ladder.push_back(with(fmt::format("submit it with {} {}", flag, fewer), [&](Terms& terms) { set(terms.request, fewer); }));
    };
    shrink(request.total_gpus, "--total-gpus", [](Request& each, int count) { each.total_gpus = count; });
    shrink(request.nodes, "--nodes", [](Request& each, int count) { each.nodes = count; });
    shrink(devices_of(request.each.gpus.count), "--gpus", [](Request& each, int count) { each.each.gpus.count = whole_gpus(count); });
    return ladder;
  }

  /// Just above each priority that is in use.
  Ladder more_urgent() const {
    std::set<int> priorities;
    const auto note = [&](const Ticket& ticket) {
      const int priority = ticket.terms->priority;
      if (priority >= terms_.priority && priority < kHighestPriority) priorities.insert(priority + 1);
    };
    std::ranges::for_each(question_.situation.waiting, note);
    std::ranges::for_each(question_.situation.tenancies, note, &Tenancy::ticket);
    while (priorities.size() > kMostSizes) priorities.erase(std::prev(priorities.end(), 2));
    Ladder ladder;
    for (const int priority : priorities) {
      ladder.push_back(with(fmt::format("weir update {} --priority {}", id_, priority), [&](Terms& terms) { terms.priority = priority; }));
    }
    return ladder;
  }

  const Question& question_;
  SubmissionId id_;
  const Terms& terms_;
};

}  // namespace

std::vector<Holder> holders_for(const Question& question) {
  const Scheduler scheduler(question.situation);
  const Board& board = scheduler.board();
  const Terms& terms = *question.job.terms;
  std::set<KindId> kinds;
  for (const Layout& layout : layouts_of(terms.request, question.situation.policies.pools.at(terms.pool), board.cluster.kinds())) {
    for (const Option& option : layout.each) kinds.insert(option.kind);
  }
  const bool is_limited = question.verdict.reason == WaitReason::Limit;
  std::vector<Holder> holders;
  for (const auto& [job, tenant] : board.cluster.tenants()) {
    GpuAmount gpus;
    for (const Seat& seat : tenant.seats) {
      if (is_limited ? tenant.terms().workspace == terms.workspace : kinds.contains(board.cluster.host(seat.node).kind))
        gpus += seat.claim.gpus;
    }
    if (gpus == GpuAmount() || tenant.stage == Stage::Promised) continue;
    holders.push_back({.job = job,
                       .user = tenant.terms().user,
                       .workspace = tenant.terms().workspace,
                       .gpus = gpus,
                       .expected_end = tenant.expected_end(board.now)});
  }
  std::ranges::stable_sort(holders, std::greater(), &Holder::gpus);
  return holders;
}

std::vector<Remedy> remedies_for(Question question, const Estimate& estimate) {
  Situation& situation = question.situation;
  const auto ticket = std::ranges::find(situation.waiting, question.job.job, &Ticket::job);
  if (ticket == situation.waiting.end()) return {};
  std::vector<Remedy> remedies;
  for (const Ladder& ladder : Variants(question).all()) {
    for (const Variant& variant : ladder) {
      ticket->terms = std::make_shared<const Terms>(variant.terms);
      const auto start = forecast(situation, ticket->job).start;
      if (!start || *start + 1s > estimate.start.value_or(Time::max())) continue;
      remedies.push_back({.change = variant.change, .estimated_start = *start});
      break;
    }
  }
  return remedies;
}

}  // namespace weir::schedule
