#include "control/allotment.hpp"

#include "control/budgets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/rentals.hpp"

namespace weir::control {
namespace {

/// The allowed markets that reserve no more than `most`.
std::optional<Reach> reach_within(std::span<const Rentable> rentables, std::optional<Money> most) {
  const auto is_within = [&](const Rentable& each) {
    return each.bar == Bar::None && each.total() <= most.value_or(each.total());
  };
  if (std::ranges::all_of(rentables, is_within)) return std::nullopt;
  Reach reach;
  for (const Rentable& each : rentables) {
    if (is_within(each)) reach.markets.insert(each.market_name());
  }
  return reach;
}

Holds holds_for(const Rentable& rentable, std::size_t jobs) {
  const auto count = static_cast<std::int64_t>(jobs);
  return {.work = rentable.work.part(count, 1), .overhead = rentable.overhead.part(count, 1)};
}

/// The elements that an array's limit keeps waiting need no money yet.
std::size_t jobs_wanting_money(const State& state, const Applicants& applicants) {
  const Submission& submission = *applicants.submission;
  const auto limit = submission.spec.array ? submission.spec.array->limit() : std::nullopt;
  if (!limit) return applicants.size();
  const schedule::Cluster& cluster = state.scheduler.board().cluster;
  const auto promised = std::ranges::count(cluster.promised(), submission.id, &JobId::submission);
  return std::min<std::size_t>(
      applicants.size(), std::max<std::int64_t>(*limit - cluster.elements_of(submission.id) + promised, 0));
}

class Allotter {
 public:
  Allotter(const State& state, const std::string& workspace)
      : state_(state), workspace_(workspace), account_(account_of_workspace(state, workspace)) {}

  std::vector<Allotment> run(std::span<const Applicants* const> in_order) {
    std::vector<Allotment> allotments;
    std::vector<const Rentable*> cheapest;
    for (const Applicants* applicants : in_order) {
      Allotment& allotment = allotments.emplace_back();
      const std::size_t jobs = jobs_wanting_money(state_, *applicants);
      cheapest.push_back(admit(*applicants, jobs, allotment));
      if (allotment.jobs == 0) admit_to_sponsored(*applicants, jobs, allotment);
      held_ = held_ + allotment.holds;
      if (allotment.jobs < jobs) allotment.money_left = account_.left_after(held_);
    }
    for (std::size_t index = 0; index < in_order.size(); ++index) {
      if (cheapest[index] != nullptr) widen(in_order[index]->rentables, *cheapest[index], allotments[index]);
    }
    return allotments;
  }

 private:
  /// How many, up to `most`, can each hold this much.
  std::size_t affordable(const Holds& each, std::size_t most) const {
    const auto count = [&](Money left, Money cost) -> std::size_t {
      if (left < Money()) return cost == Money() ? most : 0;
      return cost == Money() ? most : std::min<std::size_t>(left.units() / cost.units(), most);
    };
    const Money available = account_.available() - held_.work;
    return std::min(count(available - held_.overhead, each.work + each.overhead),
                    count(available - account_.fresh(), each.work));
  }

  /// Returns the market that the jobs hold money for, if any do.
  const Rentable* admit(const Applicants& applicants, std::size_t jobs, Allotment& allotment) const {
    const Rentable* chosen = nullptr;
    for (const Rentable& each : applicants.rentables) {
      if (!is_worth_reserving(state_, each)) continue;
      if (affordable(holds_for(each, 1), jobs) == 0) break;
      const bool can_launch = is_open(state_, each);
      if (chosen == nullptr || can_launch) chosen = &each;
      if (can_launch) break;
    }
    if (chosen == nullptr) return nullptr;
    allotment.jobs = affordable(holds_for(*chosen, 1), jobs);
    allotment.holds = holds_for(*chosen, allotment.jobs);
    return chosen;
  }

  void admit_to_sponsored(const Applicants& applicants, std::size_t jobs, Allotment& allotment) const {
    const JobSpec& spec = applicants.submission->spec;
    const Time ends_at = state_.now + horizon_of(state_, spec);
    const int places = state_.configuration.pools.at(spec.pool).spec.auxiliary_places_per_node;
    Holds each;
    std::size_t seats = 0;
    for (const auto& [node, reserved_until] : account_.sponsored) {
      if (!is_accepting(state_, *node)) continue;
      const scale::OpenNode open = open_node(state_, *node);
      const auto rentable =
          std::ranges::find(applicants.rentables, open.shape.market, &Rentable::market_name);
      const auto spread = spread_over(open.shape, spec.request());
      if (rentable == applicants.rentables.end() || !spread) continue;
      // A reach cannot tell one sponsored node from another.
      if (rentable->bar != Bar::None) return;
      const Money price = node->stored.launch.value().offer.price_per_hour().part(rentable->nodes, 1);
      each.work =
          std::max(each.work, cost_of(price, ends_at + wind_down_time(*rentable->group) - reserved_until));
      for (schedule::Room room = open.room; seats < jobs && room.holds(spread->each, places); ++seats)
        room.take(spread->each, room.tightest_for(spread->each.gpus));
    }
    allotment.jobs = affordable(each, seats);
    allotment.reach = Reach{.sponsor = workspace_};
    allotment.holds = {.work = each.work.part(static_cast<std::int64_t>(allotment.jobs), 1)};
  }

  void widen(std::span<const Rentable> rentables, const Rentable& cheapest, Allotment& allotment) {
    held_ = held_ - allotment.holds;
    const Rentable* dearest = &cheapest;
    for (const Rentable& each : rentables) {
      if (&each > dearest && each.bar == Bar::None &&
          affordable(holds_for(each, 1), allotment.jobs) == allotment.jobs)
        dearest = &each;
    }
    allotment.holds = holds_for(*dearest, allotment.jobs);
    allotment.reach = reach_within(rentables, dearest->total());
    held_ = held_ + allotment.holds;
  }

  const State& state_;
  const std::string& workspace_;
  const Account account_;
  Holds held_;
};

}  // namespace

std::vector<Allotment> allot(const State& state, const std::string& workspace,
                             std::span<const Applicants* const> in_order) {
  if (budget_of(state, workspace) != nullptr) return Allotter(state, workspace).run(in_order);
  std::vector<Allotment> allotments;
  for (const Applicants* applicants : in_order) {
    const bool is_allowed = std::ranges::count(applicants->rentables, Bar::None, &Rentable::bar) > 0;
    allotments.push_back({.jobs = is_allowed ? applicants->size() : 0,
                          .reach = reach_within(applicants->rentables, std::nullopt)});
  }
  return allotments;
}

}  // namespace weir::control
