#include "schedule/reservations.hpp"

namespace weir::schedule {
namespace {

/// Besides as many as it needs, a reservation looks at this many of the nodes that are emptiest, and of those
/// that empty first.
constexpr int kSpareNodes = 32;

/// What stands between a reservation and one seat.
struct Outlook {
  bool is_new;
  Time ready_at;
  GpuAmount lacking;
  NodeId node;
  Claim claim;

  auto rank() const { return std::tie(is_new, ready_at, lacking, node); }
};

class Picker {
 public:
  Picker(const Cluster& cluster, const Reservation& reservation, std::span<const NodeId> kept, Time now)
      : cluster_(cluster), reservation_(reservation), kept_(kept.begin(), kept.end()), now_(now) {}

  /// As many of the layout's seats as there are nodes for, among those that `is_free` accepts.
  std::vector<Outlook> pick(const Layout& layout, const NodeFilter& is_free) const {
    std::set<NodeId> nodes = kept_;
    const auto is_usable = [&](NodeId node) {
      const Host* host = cluster_.find_host(node);
      return host != nullptr && host->accepting && claim_for(layout.each, host->kind) != nullptr &&
             is_free(node);
    };
    if (std::ranges::count_if(nodes, is_usable) < layout.all_nodes()) add_promising(layout, nodes);
    std::erase_if(nodes, std::not_fn(is_usable));

    std::vector<Outlook> picked = soonest(nodes, layout.each, layout.nodes);
    if (layout.rest.empty()) return picked;
    for (const Outlook& outlook : picked) nodes.erase(outlook.node);
    std::ranges::copy(soonest(nodes, layout.rest, 1), std::back_inserter(picked));
    return picked;
  }

 private:
  void add_promising(const Layout& layout, std::set<NodeId>& nodes) const {
    const int count = layout.all_nodes() + kSpareNodes;
    for (const Option& option : layout.each) {
      for (const NodeId node : cluster_.index().emptiest(option.kind, count)) nodes.insert(node);
      const auto& by_end = cluster_.kinds()[option.kind].accepting;
      auto next = by_end.begin();
      for (int taken = 0; taken < count && next != by_end.end(); ++taken) nodes.insert((next++)->second);
    }
  }

  std::vector<Outlook> soonest(const std::set<NodeId>& nodes, std::span<const Option> options,
                               int count) const {
    std::vector<Outlook> outlooks;
    for (const NodeId node : nodes) {
      const Host& host = cluster_.host(node);
      outlooks.push_back(outlook_on(host, *claim_for(options, host.kind)));
    }
    std::ranges::sort(outlooks, {}, &Outlook::rank);
    outlooks.resize(std::min<std::size_t>(outlooks.size(), count));
    return outlooks;
  }

  Outlook outlook_on(const Host& host, const Claim& claim) const {
    Load load;
    std::vector<std::pair<Time, const Seat*>> ends;
    for (const auto& [tenant, seat] : host.lodgers) {
      if (tenant->stage == Stage::Leaving || std::ranges::count(tenant->passed, reservation_.job) > 0)
        continue;
      load.add(seat);
      ends.emplace_back(tenant->expected_end(now_).value_or(Time::max()), &seat);
    }
    const GpuAmount free = load.free_gpus(host.devices);
    Outlook outlook{.is_new = !kept_.contains(host.id),
                    .ready_at = now_,
                    .lacking = std::max(claim.gpus - free, GpuAmount()),
                    .node = host.id,
                    .claim = claim};
    std::ranges::stable_sort(ends, {}, &std::pair<Time, const Seat*>::first);
    const int auxiliary_places = reservation_.bid->want->pool->policy.auxiliary_places;
    for (const auto& [end, seat] : ends) {
      if (cluster_.holds(host, load, claim, auxiliary_places)) break;
      load.remove(*seat);
      outlook.ready_at = end;
    }
    return outlook;
  }

  const Cluster& cluster_;
  const Reservation& reservation_;
  std::set<NodeId> kept_;
  Time now_;
};

/// The lower is the better.
auto rank_of(const std::vector<Outlook>& outlooks, const Layout& layout) {
  Time due = Time::min();
  GpuAmount lacking;
  for (const Outlook& outlook : outlooks) {
    due = std::max(due, outlook.ready_at);
    lacking += outlook.lacking;
  }
  return std::tuple(layout.all_nodes() - std::ssize(outlooks),
                    std::ranges::all_of(outlooks, &Outlook::is_new), due, lacking);
}

/// Holding back jobs with GPUs would not free an auxiliary place.
bool lacks_only_a_place(const Cluster& cluster, const Want& want) {
  const auto fits_but_for_places = [&](const Layout& layout) {
    return has_room(cluster, layout, std::numeric_limits<int>::max()) &&
           !has_room(cluster, layout, want.pool->policy.auxiliary_places);
  };
  return want.request->is_auxiliary() && std::ranges::any_of(want.layouts, fits_but_for_places);
}

bool can_count_on_new_nodes(const Want& want, const Prospects& prospects) {
  return std::ranges::any_of(want.pool->policy.groups, [&](const GroupPolicy& group) {
    const auto found = prospects.find(group.name);
    if (found == prospects.end()) return false;
    const Prospect& prospect = found->second;
    const auto suffices = [&](std::int64_t nodes) {
      return [&want, nodes](const Shape& shape) {
        const auto spread = spread_over(shape, *want.request);
        return spread && spread->all_nodes() <= nodes;
      };
    };
    return (prospect.headroom > 0 && std::ranges::any_of(prospect.rentable, suffices(prospect.headroom))) ||
           std::ranges::any_of(prospect.coming, suffices(1));
  });
}

}  // namespace

/// A node that is too small will do if, once idle, it can be given back for one that is large enough.
bool Reservations::is_replaceable(const Kind& kind, const Want& want) const {
  const auto prospect = prospects_.find(kind.group);
  const GroupPolicy* group = want.pool->policy.find_group(kind.group);
  if (!kind.rented || prospect == prospects_.end() || group == nullptr) return false;
  return std::ranges::any_of(prospect->second.rentable, [&](const Shape& shape) {
    const auto spread = spread_over(shape, *want.request);
    return spread && spread->all_nodes() <= group->most_nodes;
  });
}

std::vector<KindId> Reservations::kinds_for(const Bid& bid) const {
  const std::vector<Kind>& kinds = cluster_.kinds();
  std::vector<KindId> usable;
  for (const Layout& layout : bid.want->layouts) {
    std::size_t nodes = 0;
    for (const Option& option : layout.each) nodes += kinds[option.kind].accepting.size();
    if (std::cmp_less(nodes, layout.all_nodes()) || !(layout.rented || bid.may_own())) continue;
    for (const Option& option : layout.each) {
      if (!kinds[option.kind].accepting.empty()) usable.push_back(option.kind);
    }
  }
  if (!usable.empty()) return usable;
  for (KindId kind = 0; kind < kinds.size(); ++kind) {
    if (!kinds[kind].accepting.empty() && is_replaceable(kinds[kind], *bid.want)) usable.push_back(kind);
  }
  return usable;
}

bool Reservations::could_open(const Bid& bid) const {
  const std::vector<KindId> kinds = kinds_for(bid);
  const auto is_spoken_for = [&](KindId kind) { return by_kind_[kind] != nullptr; };
  return !kinds.empty() && std::ranges::none_of(kinds, is_spoken_for) &&
         !lacks_only_a_place(cluster_, *bid.want) && !can_count_on_new_nodes(*bid.want, prospects_);
}

void Reservations::open(JobId job, const Bid& bid) {
  Reservation& opened =
      all_.emplace_back(Reservation{.job = job, .bid = &bid, .is_guaranteed = bid.is_guaranteed()});
  for (const KindId kind : kinds_for(bid)) by_kind_[kind] = &opened;
}

void Reservations::hold(const Line& line, const std::map<NodeId, int>& nodes) {
  Reservation& held =
      all_.emplace_back(Reservation{.job = line.first().job, .gatherer = line.bid, .is_picked = true});
  for (const auto& [node, jobs] : nodes) by_node_.emplace(node, &held);
}

Reservation* Reservations::on(NodeId node) {
  if (Reservation* holder = over(node); holder != nullptr && !holder->is_picked) pick(*holder);
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? nullptr : found->second;
}

void Reservations::pick(Reservation& reservation) {
  reservation.is_picked = true;
  const auto senior = queue_.seniors().find(reservation.job);
  const Picker picker(cluster_, reservation,
                      senior == queue_.seniors().end() ? std::span<const NodeId>() : senior->second.nodes,
                      now_);
  const NodeFilter is_free = [&](NodeId node) {
    return over(node) == &reservation && !by_node_.contains(node);
  };

  std::optional<decltype(rank_of({}, {}))> best;
  for (const Layout& layout : reservation.bid->want->layouts) {
    const std::vector<Outlook> outlooks = picker.pick(layout, is_free);
    const auto rank = rank_of(outlooks, layout);
    if (std::ssize(outlooks) < layout.all_nodes() || (best && rank >= *best)) continue;
    best = rank;
    reservation.is_whole = true;
    reservation.due =
        std::get<Time>(rank) == Time::max() ? std::nullopt : std::optional(std::get<Time>(rank));
    reservation.seats.clear();
    for (const Outlook& outlook : outlooks)
      reservation.seats.push_back({.node = outlook.node, .claim = outlook.claim});
  }
  if (!reservation.is_whole) pick_to_replace(reservation);
  for (const Seat& seat : reservation.seats) by_node_.emplace(seat.node, &reservation);
}

void Reservations::pick_to_replace(Reservation& reservation) {
  const Request& request = *reservation.bid->want->request;
  const int most_nodes = std::max(request.nodes, request.total_gpus);
  std::set<std::pair<GpuAmount, NodeId>> by_use;
  int needed = most_nodes;
  for (KindId kind = 0; kind < by_kind_.size(); ++kind) {
    const auto prospect = prospects_.find(cluster_.kinds()[kind].group);
    if (by_kind_[kind] != &reservation || prospect == prospects_.end()) continue;
    for (const Shape& shape : prospect->second.rentable) {
      if (const auto spread = spread_over(shape, request)) needed = std::min(needed, spread->all_nodes());
    }
    for (const NodeId node : cluster_.index().emptiest(kind, most_nodes))
      by_use.emplace(cluster_.host(node).now.total().gpus, node);
  }
  for (const auto& [gpus, node] : by_use) {
    if (std::ssize(reservation.seats) < needed) reservation.seats.push_back({.node = node});
  }
}

bool Reservations::could_evict_later(const Reservation& reservation, const Follower& follower) {
  if (reservation.bid == nullptr || !reservation.is_whole) return false;
  const Bid& holder = *reservation.bid;
  const Bid& bid = follower.bid;
  return holder.want->pool == bid.want->pool && bid.want->pool->policy.scheduler.preemption &&
         bid.preemptible;
}

bool Reservations::is_exempt(const Reservation& reservation, const Follower& follower) {
  const Bid& bid = follower.bid;
  const Request& request = *bid.want->request;
  if (request.is_auxiliary() && !request.each.cpus && !request.each.memory) return true;
  if (reservation.bid == nullptr) return reservation.gatherer == &bid;
  const Bid& holder = *reservation.bid;
  return bid.is_guaranteed() && !reservation.is_guaranteed && holder.want->pool == bid.want->pool &&
         holder.team != bid.team;
}

bool Reservations::may_pass(const Reservation& reservation, const Follower& follower) {
  const Bid& bid = follower.bid;
  const bool can_evict =
      could_evict_later(reservation, follower) && (reservation.bid->team == bid.team || !bid.is_guaranteed());
  return can_evict || is_exempt(reservation, follower) ||
         (follower.ends_at && reservation.due && *follower.ends_at <= *reservation.due);
}

}  // namespace weir::schedule
