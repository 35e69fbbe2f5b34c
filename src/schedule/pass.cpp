#include "schedule/pass.hpp"

#include <limits>

#include "schedule/order.hpp"
#include "schedule/preemption.hpp"
#include "schedule/reservations.hpp"

namespace weir::schedule {
namespace {

/// With more touched nodes than this, it is cheaper to ask the index.
constexpr std::size_t kFewNodes = 16;

using Seats = std::vector<Seat>;

/// What a pass works out once for each pool.
struct PoolFacts {
  /// The GPUs of its static nodes that take jobs.
  GpuAmount capacity;
  /// Among its jobs that can be preempted.
  int lowest_priority = kHighestPriority + 1;
};

class Pass {
 public:
  Pass(Board& board, const Prospects& prospects, Decisions& decisions)
      : board_(board),
        cluster_(board.cluster),
        decisions_(decisions),
        number_(++board.passes),
        reservations_(board.cluster, board.queue, prospects, board.now) {}

  bool run() {
    keep_promises();
    touched_ = cluster_.take_touched();
    has_new_victims_ = std::exchange(board_.has_new_victims, false);
    if (board_.queue.empty()) return false;
    use_provisions();

    Turnstile turnstile(board_.queue, board_.now);
    const std::function is_settled = [this](Line& line) { return settle_at_a_glance(line); };
    while (Line* line = turnstile.next(is_settled)) {
      std::optional<Move> move = find_move(*line);
      move ? turnstile.take() : turnstile.pass();
      move ? make(*std::move(move)) : leave_waiting(*line);
    }
    record_seniority();
    return has_promised_;
  }

 private:
  /// What gets one job out of the queue.
  struct Move {
    JobId job;
    Eviction eviction;
    Stage stage = Stage::Running;
    std::vector<JobId> passed;
    /// It is behind a reservation, and bound by it.
    bool respects_holder = false;
  };

  void keep_promises() {
    for (const JobId job : std::set(cluster_.promised())) {
      const Tenant& tenant = *cluster_.find_tenant(job);
      const auto is_free = [&](const Seat& seat) {
        const Host& host = cluster_.host(seat.node);
        return host.now.admits(cluster_.shape_of(host), seat, tenant.team().pool->policy.auxiliary_places);
      };
      if (!std::ranges::all_of(tenant.seats, is_free)) continue;
      Tenancy tenancy = board_.unseat(job);
      tenancy.stage = Stage::Running;
      tenancy.since = board_.now;
      start(std::move(tenancy));
    }
  }

  void start(Tenancy tenancy) {
    decisions_.starts.push_back({.job = tenancy.ticket.job, .seats = tenancy.seats, .passed = tenancy.passed});
    board_.seat(std::move(tenancy));
  }

  void make(Move move) {
    for (const auto& [job, ground] : move.eviction.victims) {
      const Tenant& victim = *cluster_.find_tenant(job);
      const Duration grace = std::min(victim.terms().grace.value_or(Duration::max()),
                                      victim.team().pool->policy.scheduler.grace_period);
      cluster_.tell_to_leave(job, board_.now + grace, board_.now);
      decisions_.stops.push_back({.job = job, .preemption = {.by = move.job, .ground = ground}});
    }
    unsettle_seniors(move);
    has_promised_ |= move.stage == Stage::Promised;
    Tenancy tenancy{.ticket = board_.queue.pop(move.job),
                    .seats = std::move(move.eviction.seats),
                    .stage = move.stage,
                    .since = board_.now,
                    .passed = std::move(move.passed)};
    move.stage == Stage::Running ? start(std::move(tenancy)) : board_.seat(std::move(tenancy));
  }

  /// A job that takes a node from under a senior one, and cannot be made to give it back, frees that one to
  /// look for a better.
  void unsettle_seniors(const Move& move) {
    for (const Seat& seat : move.eviction.seats) {
      if (seat.claim.is_weightless() || move.respects_holder) continue;
      for (auto& [job, senior] : board_.queue.seniors()) std::erase(senior.nodes, seat.node);
      lost_.insert(seat.node);
    }
  }

  void use_provisions() {
    if (board_.provided_nodes.empty()) return;
    std::vector<const Line*> unprovided;
    for (Line* line : lines_in_order(board_.queue, board_.now, [](const PoolShare&) { return true; })) {
      lay_out(*line);
      Provision* provision = line->provision.get();
      const int provided = provision != nullptr ? provision->jobs : 0;
      const bool lacks_nodes = std::ssize(line->jobs) > provided && !limit_on(*line, cluster_) && !line->array;
      if (provision != nullptr && provision->gathers) {
        reservations_.hold(*line, provision->nodes);
        line->gathers_in = number_;
      } else if (provision != nullptr) {
        take_provided(*line, std::exchange(provision->nodes, {}), unprovided);
      }
      if (lacks_nodes) unprovided.push_back(line);
    }
  }

  /// `line` is gone afterwards if it had no more jobs than were provided for.
  void take_provided(Line& line, const std::map<NodeId, int>& nodes, std::span<const Line* const> ahead) {
    std::size_t left = line.jobs.size();
    for (auto [node, jobs] : nodes) {
      const auto wants_it = [&](const Line* other) { return seat_on(node, *other).has_value(); };
      if (std::ranges::any_of(ahead, wants_it)) continue;
      for (; jobs > 0 && left > 0 && !limit_on(line, cluster_); --jobs, --left) {
        const auto seat = seat_on(node, line);
        if (!seat) break;
        make({.job = line.first().job, .eviction = {.seats = {*seat}}});
      }
    }
  }

  std::optional<Seat> seat_on(NodeId node, const Line& line) {
    const Host* host = cluster_.find_host(node);
    if (host == nullptr || !host->accepting) return std::nullopt;
    for (const Layout& layout : line.want->layouts) {
      const Claim* claim = layout.all_nodes() == 1 && may_use(line, layout) ? claim_for(layout.each, host->kind) : nullptr;
      if (claim != nullptr && cluster_.holds(*host, host->load(), *claim, line.lane->pool().policy.auxiliary_places))
        return seat_beside(cluster_, *host, host->load(), *claim);
    }
    return std::nullopt;
  }

  void lay_out(const Line& line) const {
    Want& want = *line.want;
    if (want.kinds_seen == cluster_.kinds().size()) return;
    want = {.request = want.request,
            .lines = want.lines,
            .layouts = layouts_of(*want.request, line.lane->pool().policy, cluster_.kinds()),
            .kinds_seen = cluster_.kinds().size(),
            .gpus = want.request->most_gpus()};
    if (!want.layouts.empty()) want.gpus = std::ranges::max(want.layouts, {}, &Layout::gpus).gpus;
  }

  const PoolFacts& facts_of(const PoolShare& pool) {
    const auto [entry, is_new] = facts_.try_emplace(&pool);
    PoolFacts& facts = entry->second;
    if (!is_new) return facts;
    for (const Kind& kind : cluster_.kinds()) {
      if (!kind.rented && pool.guaranteed > GpuAmount() && pool.policy.find_group(kind.group) != nullptr)
        facts.capacity += whole_gpus(kind.shape.gpus.count * std::ssize(kind.accepting));
    }
    const Cluster::Cohorts& cohorts = cluster_.cohorts_in(pool);
    if (!cohorts.empty()) facts.lowest_priority = cohorts.begin()->second.priority;
    return facts;
  }

  static bool is_guaranteed(const Line& line) { return line.lane->team().guarantees(line.want->gpus); }

  /// Whether the line's jobs may use static nodes.
  bool may_own(const Line& line) {
    const PoolShare& pool = line.lane->pool();
    return (line.preemptible && pool.policy.scheduler.preemption) ||
           line.lane->team().may_pin(line.want->gpus, facts_of(pool).capacity);
  }

  bool may_use(const Line& line, const Layout& layout) { return layout.rented || may_own(line); }

  /// False if it surely has no ground against anybody.
  bool might_preempt(const Line& line) {
    const Lane& lane = *line.lane;
    const SchedulerSpec& scheduler = lane.pool().policy.scheduler;
    return scheduler.preemption && (lane.seniority || (scheduler.time_slice.length && !line.has_run) ||
                                    is_guaranteed(line) || lane.priority > facts_of(lane.pool()).lowest_priority);
  }

  /// Gives the line its verdict, if that needs no search and does not depend on its place in the order.
  bool settle_at_a_glance(Line& line) {
    lay_out(line);
    if (const auto limit = limit_on(line, cluster_)) {
      line.verdict = {.reason = *limit};
      return true;
    }
    const Want& want = *line.want;
    if (want.full_in != number_ || want.no_reservation_in != number_ || might_preempt(line)) return false;
    line.verdict = {.reason = may_own(line) ? WaitReason::Resources : WaitReason::Guarantee};
    return true;
  }

  std::optional<Move> find_move(Line& line) {
    if (auto move = find_room(line)) return move;
    return might_preempt(line) && line.gathers_in != number_ ? find_victims(line) : std::nullopt;
  }

  Follower follower_for(const Line& line, const Ticket& ticket) const {
    return {.line = line, .is_guaranteed = is_guaranteed(line), .ends_at = Timeout{ticket.terms->time_limit}.from(board_.now)};
  }

  /// Whether one of the nodes that were touched, of which there are few, satisfies `suits`.
  bool might_have_changed(const Line& line, const std::function<bool(const Layout&, NodeId)>& suits) const {
    return touched_.size() > kFewNodes || std::ranges::any_of(touched_, [&](NodeId node) {
             return std::ranges::any_of(line.want->layouts, [&](const Layout& layout) { return suits(layout, node); });
           });
  }

  bool is_still_full(const Line& line) const {
    const int auxiliary_places = line.lane->pool().policy.auxiliary_places;
    return line.want->full_in == number_ - 1 && !might_have_changed(line, [&](const Layout& layout, NodeId node) {
      const Host& host = cluster_.host(node);
      const Claim* claim = claim_for(layout.rest.empty() ? layout.each : layout.rest, host.kind);
      return claim != nullptr && cluster_.holds(host, host.now, *claim, auxiliary_places);
    });
  }

  std::optional<Seats> search(const Line& line, bool may_own, const NodeFilter& allows) const {
    for (const Layout& layout : line.want->layouts) {
      if (!layout.rented && !may_own) continue;
      if (auto seats = find_seats(cluster_, line.lane->pool(), layout, allows)) return seats;
    }
    return std::nullopt;
  }

  std::optional<Move> find_room(Line& line) {
    Want& want = *line.want;
    if (want.full_in == number_ || is_still_full(line)) {
      want.full_in = number_;
      return std::nullopt;
    }
    const bool owns = may_own(line);
    if (want.reserved_in != number_) {
      Reservation* obstacle = nullptr;
      const NodeFilter is_unreserved = [&](NodeId node) {
        Reservation* reservation = reservations_.on(node);
        if (reservation != nullptr) obstacle = reservation;
        return reservation == nullptr;
      };
      if (auto seats = search(line, owns, reservations_.empty() ? NodeFilter() : is_unreserved))
        return move_for(follower_for(line, line.first()), line.first().job, {.seats = *std::move(seats)});
      // What a pinned job finds says nothing of others with the same want.
      if (obstacle == nullptr || !search(line, owns, {})) {
        if (owns) want.full_in = number_;
        return std::nullopt;
      }
      if (owns) want.reserved_in = number_;
      want.reserved_for = obstacle->job;
      obstacle->has_mattered = true;
    }
    line.held_back_in = number_;
    if (auto move = pass_reservation(line, line.first())) return move;
    const bool has_shorter = !line.by_limit.empty() && line.by_limit.begin()->second != line.first().job;
    return has_shorter ? pass_reservation(line, line.jobs.at(line.by_limit.begin()->second)) : std::nullopt;
  }

  std::optional<Move> pass_reservation(const Line& line, const Ticket& ticket) {
    const Follower follower = follower_for(line, ticket);
    const auto may_pass = [&](const Reservation& each) { return Reservations::may_pass(each, follower); };
    if (std::ranges::none_of(reservations_.all(), may_pass)) return std::nullopt;
    auto seats = search(line, may_own(line), [&](NodeId node) {
      const Reservation* reservation = reservations_.on(node);
      return reservation == nullptr || may_pass(*reservation);
    });
    if (!seats) return std::nullopt;
    return move_for(follower, ticket.job, {.seats = *std::move(seats)});
  }

  /// Notes which reservations the job passes by taking these seats.
  Move move_for(const Follower& follower, JobId job, Eviction eviction) {
    // A job that slices another takes that one's room, which the holder could not have had.
    const bool slices = std::ranges::count(eviction.victims, Ground::TimeSlice, &Victim::ground) > 0;
    Move move{.job = job, .eviction = std::move(eviction)};
    for (const Seat& seat : move.eviction.seats) {
      Reservation* reservation = reservations_.over(seat.node);
      if (reservation == nullptr || Reservations::is_exempt(*reservation, follower)) continue;
      if (reservations_.on(seat.node) != reservation && slices) continue;
      reservation->has_mattered = move.respects_holder = true;
      if (Reservations::can_evict(*reservation, follower) && std::ranges::count(move.passed, reservation->job) == 0)
        move.passed.push_back(reservation->job);
    }
    return move;
  }

  std::optional<Move> find_victims(Line& line) {
    const Follower follower = follower_for(line, line.first());
    bool met_reservation = false;
    const Claimant claimant{.job = line.first().job,
                            .team = line.lane->team(),
                            .priority = line.lane->priority,
                            .has_run = line.has_run,
                            .is_guaranteed = follower.is_guaranteed,
                            .access = [&](NodeId node) -> Access {
                              const Reservation* reservation = reservations_.on(node);
                              if (reservation == nullptr || Reservations::is_exempt(*reservation, follower)) return {};
                              met_reservation = true;
                              return {.is_open = Reservations::may_pass(*reservation, follower), .reserved_for = reservation->job};
                            }};
    const auto suits = [&](const Layout& layout, NodeId node) { return could_clear(cluster_, claimant, layout, node, board_.now); };
    const bool was_futile = line.futile_in >= number_ - 1 && line.futile_when_guaranteed == follower.is_guaranteed && !has_new_victims_;
    if (!was_futile || might_have_changed(line, suits)) {
      for (const Layout& layout : line.want->layouts) {
        auto eviction = may_use(line, layout) ? plan_eviction(cluster_, claimant, layout, board_.now) : std::nullopt;
        if (!eviction) continue;
        Move move = move_for(follower, claimant.job, *std::move(eviction));
        move.stage = Stage::Promised;
        line.futile_in = -1;
        return move;
      }
    }
    // A reservation can be lifted, and a guarantee freed, without any node being touched.
    line.futile_in = met_reservation || !may_own(line) ? -1 : number_;
    line.futile_when_guaranteed = follower.is_guaranteed;
    return std::nullopt;
  }

  void leave_waiting(Line& line) {
    Want& want = *line.want;
    const bool owns = may_own(line);
    line.verdict = {.reason = owns ? WaitReason::Resources : WaitReason::Guarantee};
    if (line.held_back_in == number_) line.verdict = {.reason = WaitReason::Priority, .behind = want.reserved_for};
    if (want.no_reservation_in == number_ || line.gathers_in == number_) return;
    if (owns) want.no_reservation_in = number_;
    if (!lacks_only_a_place(line))
      reservations_.open({.job = line.first().job, .line = &line, .is_guaranteed = is_guaranteed(line), .may_own = owns});
  }

  /// Holding back jobs with GPUs would not free an auxiliary place.
  bool lacks_only_a_place(const Line& line) const {
    if (!line.want->request->is_auxiliary()) return false;
    return std::ranges::any_of(line.want->layouts, [&](const Layout& layout) {
      int missing = layout.nodes;
      for (const Option& option : layout.each)
        missing -= cluster_.index().count(option, std::numeric_limits<int>::max(), missing);
      return missing == 0;
    });
  }

  void record_seniority() {
    for (const Reservation& reservation : reservations_.all()) {
      if (reservation.line == nullptr || !reservation.has_mattered) continue;
      std::vector<NodeId>& nodes = board_.queue.promote(reservation.job).nodes;
      nodes.clear();
      for (const Seat& seat : reservation.seats) {
        if (!lost_.contains(seat.node)) nodes.push_back(seat.node);
      }
    }
  }

  Board& board_;
  Cluster& cluster_;
  Decisions& decisions_;
  const PassNumber number_;
  Reservations reservations_;
  std::set<NodeId> touched_;
  bool has_new_victims_ = false;
  bool has_promised_ = false;
  /// Nodes that were kept for a senior job, and that another has taken for good.
  std::set<NodeId> lost_;
  std::map<const PoolShare*, PoolFacts> facts_;
};

}  // namespace

bool run_pass(Board& board, const Prospects& prospects, Decisions& decisions) {
  return Pass(board, prospects, decisions).run();
}

}  // namespace weir::schedule
