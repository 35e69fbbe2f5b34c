#include "control/choices.hpp"

#include "control/admission.hpp"
#include "control/budgets.hpp"
#include "control/handovers.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/rentals.hpp"
#include "model/text.hpp"
#include "schedule/reasons.hpp"

namespace weir::control {
namespace {

RentChoice choice_of(const JobSpec& spec, const Rentable& rentable, Duration starts_in) {
  const Offer& offer = rentable.market->offer;
  const auto cost = [&](Money amount) { return Cost{.amount = amount, .currency = offer.type.currency}; };
  const Duration length = spec.limit().value_or(kSlice);
  const Money own = cost_of(rentable.share_per_hour, length);
  const Money whole =
      cost_of(rentable.market->highest_price.value_or(Money()).part(rentable.nodes, 1), length);
  return {.starts_in = starts_in,
          .node_group = rentable.group->metadata.name,
          .instance_type = offer.type.name,
          .purchase = offer.purchase,
          .zone = offer.zone,
          .nodes = rentable.nodes,
          .cost_per_hour = cost(rentable.share_per_hour),
          .cost = spec.limit() ? std::optional(cost(own)) : std::nullopt,
          .overhead = cost(whole - own + rentable.overhead)};
}

bool has_room_now(const State& state, const JobSpec& spec, const Rentable& rentable) {
  const Claim claim = spread_over(rentable.market->shape, spec.request()).value().each;
  const int places = state.configuration.pools.at(spec.pool).spec.auxiliary_places_per_node;
  return std::ranges::count_if(state.groups.at(rentable.group->metadata.name).joined, [&](NodeId id) {
           const LiveNode& node = state.nodes.at(id);
           // While jobs wait nearly all nodes are full, and this rules those out without copying a shape.
           if (node.used.gpus + claim.gpus > whole_gpus(rentable.market->shape.gpus.count)) return false;
           if (!is_accepting(state, node)) return false;
           const scale::OpenNode open = open_node(state, node);
           return open.shape.market == rentable.market->shape.market && open.room.holds(claim, places);
         }) >= rentable.nodes;
}

/// Room on a node that is rented already comes first, as it does in a pass. One that the job may not use is
/// given only if there is no other, so that the user learns what lifting the bar would cost.
std::optional<RentChoice> cheapest_choice(const State& state, const JobSpec& spec,
                                          std::span<const Rentable> rentables) {
  std::optional<RentChoice> best;
  std::tuple<bool, bool, Money> least;
  for (const Rentable& each : rentables) {
    const bool has_room = has_room_now(state, spec, each);
    if (each.bar > Bar::MaxCost || (!has_room && !is_open(state, each))) continue;
    const std::tuple rank(
        each.bar != Bar::None, !has_room,
        has_room ? each.share_per_hour : weighed_price(state, *each.group, *each.market).part(each.nodes, 1));
    if (best && rank >= least) continue;
    least = rank;
    best = choice_of(spec, each, has_room ? 0ms : boot_time(*each.group));
    if (has_room) best->overhead.amount = {};
  }
  return best;
}

/// With a note if the job will not rent, whatever its workspace has left.
RentOutlook outlook_of(const State& state, const JobSpec& spec, std::span<const Rentable> rentables) {
  RentOutlook outlook{.rent = cheapest_choice(state, spec, rentables)};
  if (const auto barred = why_none_allowed(state, spec, rentables)) {
    outlook.note = barred->message;
  } else if (!outlook.rent) {
    outlook.note = why_nothing_to_rent(state, spec, rentables);
  } else if (!burst_after(state, spec).length) {
    outlook.note = "its burstAfter is never";
  }
  return outlook;
}

std::string after_its_wait(const State& state, const JobSpec& spec) {
  return fmt::format("it first waits for owned nodes, by its burstAfter of {}", burst_after(state, spec));
}

const schedule::Provision* provision_for(const State& state, JobId job) {
  const schedule::Line* line = state.scheduler.board().queue.find_line(job);
  return line != nullptr && line->is_provided_for(job) ? line->provision.get() : nullptr;
}

}  // namespace

Wait wait_of(const State& state, const Job& job) {
  if (state.pause) return {.reason = WaitReason::Held, .message = state.pause->reason};
  if (state.engines.contains(job.spec().pool)) return why_not_handed_over(state, job);
  Wait wait = schedule::wait_of(state.scheduler.board(), job.id);
  const std::optional<Reach>& reach = current_terms(state, job.id)->request.each.reach;
  constexpr std::array kBeyondRenting{WaitReason::Limit, WaitReason::ArrayLimit, WaitReason::Preempting,
                                      WaitReason::Infeasible};
  if (!reach || !reach->markets.empty() || std::ranges::count(kBeyondRenting, wait.reason) > 0) return wait;

  const JobSpec& spec = job.spec();
  const bool could_own = could_run_on_owned(state, spec);
  if (const auto barred = why_barred(state, job))
    return {.reason = barred->reason,
            .message = barred->message + (could_own ? "; and " + wait.message : "")};
  if (const auto at = state.admission.bursts.find(job.id)) {
    wait.message +=
        fmt::format("; by its burstAfter of {}, it may rent from {}", burst_after(state, spec), *at);
  } else if (!burst_after(state, spec).length) {
    wait.message += "; its burstAfter is never, so it does not rent";
  } else if (!could_own) {
    return {.reason = WaitReason::CannotRent, .message = why_nothing_to_rent(state, spec, {})};
  }
  return wait;
}

std::optional<Time> nodes_ready_at(const State& state, JobId job) {
  const schedule::Provision* provision = provision_for(state, job);
  if (provision == nullptr) return std::nullopt;
  std::optional<Time> ready_at;
  for (const auto& [id, jobs] : provision->nodes) {
    const Node& node = state.nodes.at(id).stored;
    if (!node.is_rented() || node.ready_at) continue;
    ready_at = std::max(ready_at.value_or(state.now),
                        node.created_at + boot_time(state.configuration.groups.at(node.group)));
  }
  return ready_at;
}

RentOutlook rent_outlook(const State& state, const Job& job) {
  const JobSpec& spec = job.spec();
  const std::vector<Rentable> rentables = rentables_for(state, spec, job.cash_spent());
  if (const auto ready_at = nodes_ready_at(state, job.id)) {
    const Shape shape = state.nodes.at(provision_for(state, job.id)->nodes.rbegin()->first).stored.shape();
    const auto bought = std::ranges::find(rentables, shape.market, &Rentable::market_name);
    if (bought != rentables.end())
      return {.rent = choice_of(spec, *bought, *ready_at - state.now), .note = "its nodes are on their way"};
  }
  RentOutlook outlook = outlook_of(state, spec, rentables);
  if (!outlook.note.empty()) return outlook;
  outlook.rents_at = state.admission.bursts.find(job.id);
  outlook.note = outlook.rents_at ? fmt::format("{}; `weir update {} --burst-after 0` rents now",
                                                after_its_wait(state, spec), job.id.submission)
                                  : wait_of(state, job).message;
  return outlook;
}

RentOutlook rent_outlook(const State& state, const JobSpec& spec) {
  const std::vector<Rentable> rentables = rentables_for(state, spec, Money());
  RentOutlook outlook = outlook_of(state, spec, rentables);
  if (!outlook.note.empty()) return outlook;
  if (const auto lack = why_unaffordable(state, spec, rentables)) {
    outlook.note = lack->message;
    return outlook;
  }
  const Duration wait = could_run_on_owned(state, spec) ? burst_after(state, spec).length.value_or(0ms) : 0ms;
  outlook.rents_at = state.now + wait;
  outlook.note =
      wait > 0ms ? after_its_wait(state, spec) + "; --burst-after 0 rents at once" : "it would rent at once";
  return outlook;
}

}  // namespace weir::control
