#include "schedule/pass.hpp"

#include "schedule/openings.hpp"
#include "schedule/order.hpp"
#include "schedule/promises.hpp"
#include "schedule/reservations.hpp"

namespace weir::schedule {
namespace {

/// What gets one job out of the queue.
struct Move {
  JobId job;
  Eviction eviction;
  Stage stage = Stage::Running;
  std::vector<JobId> passed;
  /// It is behind a reservation, and bound by it.
  bool respects_holder = false;
};

class Pass {
 public:
  Pass(Board& board, const Prospects& prospects, Decisions& decisions)
      : board_(board),
        cluster_(board.cluster),
        decisions_(decisions),
        openings_(board),
        number_(openings_.pass()),
        reservations_(board.cluster, board.queue, prospects, board.now) {}

  bool run() {
    if (board_.queue.empty()) return false;
    use_provisions();
    take_turns();
    openings_.close();
    record_seniority();
    return has_more_;
  }

 private:
  void take_turns() {
    // A reservation matters only while somebody could take something.
    std::vector<Bid*> takers;
    for (auto& [key, bid] : board_.queue.bids()) {
      if (could_take(bid)) takers.push_back(&bid);
    }
    const auto could_any_take = [&] {
      while (!takers.empty() && !could_take(*takers.back())) takers.pop_back();
      return !takers.empty();
    };
    const auto remaining = [&] {
      std::vector<Line*> lines;
      for (auto& [key, bid] : board_.queue.bids()) {
        if (could_move(bid)) lines.insert(lines.end(), bid.lines.begin(), bid.lines.end());
      }
      return lines;
    };
    const auto is_settled = [this](const Line& line) {
      return !could_move(*line.bid) || limit_on(line, cluster_);
    };

    if (!could_any_take()) return;
    Turnstile turnstile(board_.queue, board_.now, {.is_settled = is_settled, .remaining = remaining});
    for (Line* line = nullptr; could_any_take() && (line = turnstile.next()) != nullptr;) {
      std::optional<Move> move = find_move(*line);
      move ? turnstile.take(move->job) : turnstile.pass();
      move ? make(*std::move(move)) : reserve(*line);
    }
  }

  /// Whether one of the bid's jobs could start or preempt.
  bool could_take(Bid& bid) {
    if (bid.want->full_in == number_ && !might_preempt(bid)) return false;
    if (bid.lines.empty() || bid.is_over_limit() || !(bid.may_own() || bid.want->pool->policy.can_rent()))
      return false;
    return openings_.has_room(*bid.want) || openings_.may_find_victims(bid);
  }

  bool could_move(Bid& bid) {
    return could_take(bid) || (could_reserve(bid) && !bid.lines.empty() && !bid.is_over_limit());
  }

  bool could_reserve(const Bid& bid) {
    Want& want = *bid.want;
    if (want.no_reservation_in == number_) return false;
    if (!bid.may_own()) return want.pool->policy.can_rent() && reservations_.could_open(bid);
    // It stays true until some reservation opens.
    if (want.can_reserve_as_of != std::pair(number_, reservations_.all().size()) &&
        !reservations_.could_open(bid))
      want.no_reservation_in = number_;
    want.can_reserve_as_of = {number_, reservations_.all().size()};
    return want.no_reservation_in != number_;
  }

  void reserve(const Line& line) {
    if (line.gathers_in != number_ && reservations_.could_open(*line.bid))
      reservations_.open(line.first().job, *line.bid);
  }

  std::optional<Move> find_move(const Line& line) {
    if (auto move = find_room(line)) return move;
    return line.gathers_in != number_ && openings_.may_find_victims(*line.bid) ? find_victims(line)
                                                                               : std::nullopt;
  }

  void make(Move move) {
    for (const auto& [job, ground] : move.eviction.victims) {
      const Tenant& victim = *cluster_.find_tenant(job);
      const Duration grace = std::min(victim.terms().grace.value_or(Duration::max()),
                                      victim.team().pool->policy.scheduler.grace_period);
      cluster_.tell_to_leave(job, board_.now + grace, board_.now);
      decisions_.stops.push_back({.job = job, .preemption = {.by = move.job, .ground = ground}});
    }
    for (const Seat& seat : move.eviction.seats) {
      if (!seat.claim.is_weightless() && !move.respects_holder) lost_.insert(seat.node);
      if (move.stage == Stage::Promised) cluster_.touch(seat.node);
    }
    const auto is_no_passer = [](const Victim& victim) { return victim.ground != Ground::Reservation; };
    if (std::ranges::any_of(move.eviction.victims, is_no_passer))
      board_.queue.restraints().note_preemption_by(move.job, board_.now);
    openings_.note_move();
    has_more_ |= move.stage == Stage::Promised;
    Tenancy tenancy{.ticket = board_.queue.pop(move.job, board_.now),
                    .seats = std::move(move.eviction.seats),
                    .stage = move.stage,
                    .since = board_.now,
                    .passed = std::move(move.passed)};
    move.stage == Stage::Running ? board_.start(std::move(tenancy), decisions_)
                                 : board_.seat(std::move(tenancy));
  }

  void use_provisions() {
    if (board_.provided_nodes.empty()) return;
    std::vector<const Line*> unprovided;
    // By senior jobs so far. A gang behind them must not keep one from the nodes that it has waited for, nor
    // from those that it could take back from its passers.
    std::set<NodeId> reserved;
    for (Line* line : lines_in_order(board_.queue, board_.now, [](const PoolShare&) { return true; })) {
      Provision* provision = line->provision.get();
      const int provided = provision != nullptr ? provision->jobs : 0;
      const bool lacks_nodes =
          std::ssize(line->jobs) > provided && !limit_on(*line, cluster_) && !line->array;
      if (const auto senior = line->bid->senior) {
        const std::vector<NodeId>& nodes = board_.queue.seniors().at(*senior).nodes;
        if (provided == 0) reserved.insert(nodes.begin(), nodes.end());
        for (const auto& [job, passer] : cluster_.passers_of(*senior)) {
          for (const Seat& seat : passer->seats) reserved.insert(seat.node);
        }
      }
      if (provision != nullptr && provision->gathers) {
        std::map<NodeId, int> nodes = provision->nodes;
        for (const NodeId node : reserved) nodes.erase(node);
        reservations_.hold(*line, nodes);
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
      const auto wants_it = [&](const Line* other) { return seat_on(node, *other->bid).has_value(); };
      if (left == 0 || !seat_on(node, *line.bid) || std::ranges::any_of(ahead, wants_it)) continue;
      for (; jobs > 0 && left > 0 && !limit_on(line, cluster_); --jobs, --left) {
        const auto seat = seat_on(node, *line.bid);
        if (!seat) break;
        make({.job = line.first().job, .eviction = {.seats = {*seat}}});
      }
    }
  }

  std::optional<Seat> seat_on(NodeId node, const Bid& bid) const {
    const Host* host = cluster_.find_host(node);
    if (host == nullptr || !host->accepting) return std::nullopt;
    for (const Layout& layout : bid.want->layouts) {
      const Claim* claim = layout.all_nodes() == 1 && (layout.rented || bid.may_own())
                               ? claim_for(layout.each, host->kind)
                               : nullptr;
      if (claim != nullptr &&
          cluster_.holds(*host, host->load(), *claim, bid.want->pool->policy.auxiliary_places))
        return seat_beside(cluster_, *host, host->load(), *claim);
    }
    return std::nullopt;
  }

  Follower follower_for(const Line& line, const Ticket& ticket) const {
    return {.bid = *line.bid, .ends_at = Timeout{ticket.terms->time_limit}.from(board_.now)};
  }

  std::optional<Move> search(const Line& line, const Ticket& ticket, const NodeFilter& allows) {
    for (const Layout& layout : line.want().layouts) {
      auto seats = layout.rented || line.bid->may_own()
                       ? find_seats(cluster_, line.lane->pool(), layout, allows)
                       : std::nullopt;
      if (seats) return move_for(follower_for(line, ticket), ticket.job, {.seats = *std::move(seats)});
    }
    return std::nullopt;
  }

  std::optional<Move> find_room(const Line& line) {
    Want& want = line.want();
    if (!openings_.has_room(want)) return std::nullopt;
    if (want.reserved_in != number_) {
      Reservation* obstacle = nullptr;
      const NodeFilter is_unreserved = [&](NodeId node) {
        Reservation* reservation = reservations_.on(node);
        if (reservation != nullptr) obstacle = reservation;
        return reservation == nullptr;
      };
      if (auto move = search(line, line.first(), reservations_.empty() ? NodeFilter() : is_unreserved))
        return move;
      if (obstacle == nullptr) return std::nullopt;
      // What a pinned job finds says nothing of others with the same want.
      if (line.bid->may_own()) want.reserved_in = number_;
      want.reserved_for = obstacle->job;
      obstacle->has_mattered = true;
    }
    if (auto move = pass_reservation(line, line.first())) return move;
    const bool has_shorter = !line.by_limit.empty() && line.by_limit.begin()->second != line.first().job;
    return has_shorter ? pass_reservation(line, line.jobs.at(line.by_limit.begin()->second)) : std::nullopt;
  }

  std::optional<Move> pass_reservation(const Line& line, const Ticket& ticket) {
    const Follower follower = follower_for(line, ticket);
    const auto may_pass = [&](const Reservation& each) { return Reservations::may_pass(each, follower); };
    if (std::ranges::none_of(reservations_.all(), may_pass)) return std::nullopt;
    return search(line, ticket, [&](NodeId node) {
      const Reservation* reservation = reservations_.on(node);
      return reservation == nullptr || may_pass(*reservation);
    });
  }

  /// Notes which reservations the job passes by taking these seats.
  Move move_for(const Follower& follower, JobId job, Eviction eviction) {
    // A job that slices another takes that one's room, which the holder could not have had.
    const bool slices = std::ranges::count(eviction.victims, Ground::TimeSlice, &Victim::ground) > 0;
    Move move{.job = job, .eviction = std::move(eviction)};
    for (const Seat& seat : move.eviction.seats) {
      Reservation* reservation = reservations_.over(seat.node);
      if (reservation == nullptr || seat.claim.is_weightless()) continue;
      if (reservations_.on(seat.node) != reservation && slices) continue;
      const bool is_bound = !Reservations::is_exempt(*reservation, follower);
      move.respects_holder |= is_bound;
      // Even a guarantee protects it only for as long as its workspace stays within that.
      const bool is_marked = Reservations::could_evict_later(*reservation, follower);
      reservation->has_mattered |= is_bound || is_marked;
      if (is_marked && std::ranges::count(move.passed, reservation->job) == 0)
        move.passed.push_back(reservation->job);
    }
    return move;
  }

  std::optional<Move> find_victims(const Line& line) {
    const Follower follower = follower_for(line, line.first());
    const AccessRule access = [&](NodeId node) -> Access {
      const Reservation* reservation = reservations_.on(node);
      if (reservation == nullptr) return {};
      if (Reservations::is_exempt(*reservation, follower)) return {.is_reserved = true};
      return {.is_open = Reservations::may_pass(*reservation, follower),
              .is_reserved = true,
              .reserved_for = reservation->job};
    };
    auto eviction = openings_.evict(*line.bid, access);
    if (!eviction) return std::nullopt;
    Move move = move_for(follower, line.first().job, *std::move(eviction));
    move.stage = Stage::Promised;
    return move;
  }

  void record_seniority() {
    for (const Reservation& reservation : reservations_.all()) {
      if (reservation.bid == nullptr || !reservation.has_mattered) continue;
      has_more_ |= !reservation.bid->senior;
      std::vector<NodeId>& nodes = board_.queue.promote(reservation.job, board_.now).nodes;
      nodes.clear();
      for (const Seat& seat : reservation.seats) nodes.push_back(seat.node);
    }
    for (auto& [job, senior] : board_.queue.seniors())
      has_more_ |= std::erase_if(senior.nodes, [&](NodeId node) { return lost_.contains(node); }) > 0;
  }

  Board& board_;
  Cluster& cluster_;
  Decisions& decisions_;
  Openings openings_;
  const PassNumber number_;
  Reservations reservations_;
  bool has_more_ = false;
  /// Taken by jobs that owe no holder anything. A senior job that had one of them may look for a better.
  std::set<NodeId> lost_;
};

}  // namespace

bool run_pass(Board& board, const Prospects& prospects, Decisions& decisions) {
  keep_promises(board, decisions);
  return Pass(board, prospects, decisions).run();
}

}  // namespace weir::schedule
