#include "schedule/advice.hpp"

#include "schedule/forecast.hpp"

namespace weir::schedule {
namespace {

struct Variant {
  std::string change;
  Terms terms;
};

/// Changes of one kind, numbered from the smallest. If one helps, the larger ones are taken to help too.
struct Ladder {
  int size;
  std::function<Variant(int)> step;
};

class Variants {
 public:
  explicit Variants(const Question& question)
      : question_(question), id_(question.job.job.submission), terms_(*question.job.terms) {}

  std::vector<Ladder> all() && {
    add_shorter_limit();
    if (!terms_.preemptible)
      add("submit it without --no-preempt", [](Terms& terms) { terms.preemptible = true; });
    add_less_particular();
    for (const std::string& pool : question_.other_pools)
      add(fmt::format("weir update {} --pool {}", id_, pool), [&](Terms& terms) { terms.pool = pool; });
    const Request& request = terms_.request;
    add_fewer(request.total_gpus, "--total-gpus",
              [](Request& fewer, int count) { fewer.total_gpus = count; });
    add_fewer(request.nodes, "--nodes", [](Request& fewer, int count) { fewer.nodes = count; });
    add_fewer(devices_of(request.each.gpus.count), "--gpus",
              [](Request& fewer, int count) { fewer.each.gpus.count = whole_gpus(count); });
    add_more_urgent();
    return std::move(ladders_);
  }

 private:
  void add(std::string change, const std::function<void(Terms&)>& edit) {
    Variant variant{.change = std::move(change), .terms = terms_};
    edit(variant.terms);
    ladders_.push_back({.size = 1, .step = [variant](int) { return variant; }});
  }

  /// One that ends before the reservation in its way is due.
  void add_shorter_limit() {
    if (question_.verdict.reason != WaitReason::Priority) return;
    const auto due = forecast(question_.situation, question_.verdict.behind).start;
    if (!due) return;
    // The user needs a moment to submit it again.
    const Duration window = std::chrono::floor<std::chrono::minutes>(*due - question_.situation.now - 30s);
    if (window > 0ms && window < terms_.time_limit.value_or(Duration::max()))
      add(fmt::format("submit it with --time {}", window), [&](Terms& terms) { terms.time_limit = window; });
  }

  void add_less_particular() {
    const Demand& demand = terms_.request.each;
    if (demand.cpus) add("submit it without --cpus", [](Terms& terms) { terms.request.each.cpus.reset(); });
    if (demand.memory)
      add("submit it without --memory", [](Terms& terms) { terms.request.each.memory.reset(); });
    if (!demand.selector.empty())
      add("submit it without --selector", [](Terms& terms) { terms.request.each.selector.clear(); });
    if (!demand.gpus.model.empty())
      add("submit it for any model of GPU", [](Terms& terms) { terms.request.each.gpus.model.clear(); });
  }

  void add_fewer(int count, std::string_view flag, void (*set)(Request&, int)) {
    ladders_.push_back({.size = count - 1, .step = [terms = terms_, count, flag, set](int step) {
                          Variant variant{
                              .change = fmt::format("submit it with {} {}", flag, count - 1 - step),
                              .terms = terms};
                          set(variant.terms.request, count - 1 - step);
                          return variant;
                        }});
  }

  /// Just above each priority that is in use.
  void add_more_urgent() {
    std::set<int> priorities;
    const auto note = [&](const Ticket& ticket) {
      const int priority = ticket.terms->priority;
      if (priority >= terms_.priority && priority < kHighestPriority) priorities.insert(priority + 1);
    };
    std::ranges::for_each(question_.situation.waiting, note);
    std::ranges::for_each(question_.situation.tenancies, note, &Tenancy::ticket);
    ladders_.push_back({.size = static_cast<int>(priorities.size()),
                        .step = [terms = terms_, id = id_, priorities](int step) {
                          const int priority = *std::next(priorities.begin(), step);
                          Variant variant{.change = fmt::format("weir update {} --priority {}", id, priority),
                                          .terms = terms};
                          variant.terms.priority = priority;
                          return variant;
                        }});
  }

  const Question& question_;
  SubmissionId id_;
  const Terms& terms_;
  std::vector<Ladder> ladders_;
};

}  // namespace

std::vector<Holder> holders_for(const Question& question) {
  const Scheduler scheduler(question.situation);
  const Board& board = scheduler.board();
  const Terms& terms = *question.job.terms;
  std::set<KindId> kinds;
  for (const Layout& layout :
       layouts_of(terms.request, question.situation.policies.pools.at(terms.pool), board.cluster.kinds())) {
    for (const Option& option : layout.each) kinds.insert(option.kind);
  }
  const bool is_limited = question.verdict.reason == WaitReason::Limit;
  std::vector<Holder> holders;
  for (const auto& [job, tenant] : board.cluster.tenants()) {
    GpuAmount gpus;
    for (const Seat& seat : tenant.seats) {
      if (is_limited ? tenant.terms().workspace == terms.workspace
                     : kinds.contains(board.cluster.host(seat.node).kind))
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
  const JobId job = question.job.job;
  if (std::ranges::count(situation.waiting, job, &Ticket::job) == 0) return {};
  // A gain is worth telling if it is a minute, or a tenth of the wait.
  const Time worthwhile =
      estimate.start
          ? *estimate.start - std::clamp<Duration>((*estimate.start - situation.now) / 10, 1s, 1min)
          : Time::max();
  std::vector<Remedy> remedies;
  for (const Ladder& ladder : Variants(question).all()) {
    // The largest change comes first: if that does not help, one forecast was enough.
    std::optional<Remedy> smallest;
    for (int low = 0, high = ladder.size; low < high;) {
      const int step = smallest ? (low + high) / 2 : high - 1;
      const Variant variant = ladder.step(step);
      const auto terms = std::make_shared<const Terms>(variant.terms);
      // An array changes as a whole.
      for (Ticket& ticket : situation.waiting) {
        if (ticket.job.submission == job.submission) ticket.terms = terms;
      }
      const auto start = forecast(situation, job).start;
      if (start && *start <= worthwhile) {
        smallest = {.change = variant.change, .estimated_start = *start};
        high = step;
      } else {
        low = step + 1;
      }
    }
    if (smallest) remedies.push_back(*std::move(smallest));
  }
  return remedies;
}

}  // namespace weir::schedule
