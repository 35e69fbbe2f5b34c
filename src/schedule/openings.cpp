#include "schedule/openings.hpp"

namespace weir::schedule {
namespace {

/// With more touched nodes than this, it is cheaper to search afresh.
constexpr std::size_t kFewNodes = 64;
/// How many nodes one pass looks at to renew stale findings.
constexpr int kEffortPerPass = 128;

void take_stock(PoolShare& pool, const Cluster& cluster) {
  if (pool.policy.has_engine) return;
  pool.capacity = {};
  for (const Kind& kind : cluster.kinds()) {
    if (pool.guaranteed > GpuAmount() && !kind.rented && pool.policy.find_group(kind.group) != nullptr)
      pool.capacity += whole_gpus((kind.shape.gpus.count - kind.handicap.gpus) * std::ssize(kind.accepting));
  }
  const Cluster::Cohorts& cohorts = cluster.cohorts_in(pool);
  pool.lowest_priority = cohorts.empty() ? kHighestPriority : cohorts.begin()->second.priority;
}

bool is_stale(const Bid& bid, const Findings& findings) {
  return !findings.is_whole || findings.unseen_from || (bid.is_guaranteed() && !findings.was_guaranteed) ||
         findings.borrowings != bid.want->pool->borrowings;
}

std::int64_t borrowings_on(const Board& board) {
  std::int64_t borrowings = 0;
  for (const auto& [name, pool] : board.shares.pools()) borrowings += pool.borrowings;
  return borrowings;
}

}  // namespace

Openings::Openings(Board& board)
    : board_(board), touched_(board.cluster.take_touched()), borrowings_at_start_(borrowings_on(board)) {
  ++board.passes;
  board.has_backlog = false;
  board.queue.sweep();
  if (board.queue.empty()) return;
  for (auto& [name, pool] : board.shares.pools()) take_stock(pool, board.cluster);
  for (auto& [key, want] : board.queue.wants()) {
    lay_out(want);
    if (want.full_in == pass() - 1 && !has_gained_room(want)) want.full_in = pass();
  }
  renew_stale_findings();
}

void Openings::lay_out(Want& want) const {
  const std::vector<Kind>& kinds = board_.cluster.kinds();
  if (want.kinds_seen == kinds.size()) return;
  want.layouts = layouts_of(*want.request, want.pool->policy, kinds);
  want.kinds_seen = kinds.size();
  want.gpus = want.layouts.empty() ? want.request->most_gpus()
                                   : std::ranges::max_element(want.layouts, {}, &Layout::gpus)->gpus;
  want.full_in = -1;
}

bool Openings::has_gained_room(const Want& want) const {
  const Cluster& cluster = board_.cluster;
  return touched_.size() > kFewNodes || std::ranges::any_of(touched_, [&](NodeId node) {
           const Host& host = cluster.host(node);
           return std::ranges::any_of(want.layouts, [&](const Layout& layout) {
             const Claim* claim = claim_for(layout.smallest_part(), host.kind);
             return claim != nullptr &&
                    cluster.holds(host, host.now, *claim, want.pool->policy.auxiliary_places);
           });
         });
}

bool Openings::has_room(Want& want) const {
  if (want.full_in == pass()) return false;
  const auto fits = [&](const Layout& layout) {
    return schedule::has_room(board_.cluster, layout, want.pool->policy.auxiliary_places);
  };
  if (std::ranges::none_of(want.layouts, fits)) want.full_in = pass();
  return want.full_in != pass();
}

void Openings::follow_touches(Bid& bid) const {
  Findings& findings = bid.findings.value();
  findings.was_guaranteed &= bid.is_guaranteed();
  if (std::exchange(findings.as_of, pass()) != pass() - 1 || touched_.size() > kFewNodes)
    findings.is_whole = false;
  if (touched_.size() > kFewNodes) return;
  for (const NodeId node : touched_) {
    if (is_clearable(board_.cluster, bid, node, board_.now)) {
      findings.clearable.insert(node);
      findings.futile_until = -1;
    }
  }
}

void Openings::renew_stale_findings() {
  std::vector<std::tuple<PassNumber, std::int64_t, Bid*>> stale;
  for (auto& [key, bid] : board_.queue.bids()) {
    if (!might_preempt(bid) || bid.is_over_limit()) continue;
    has_claimants_ = true;
    if (!bid.findings) continue;
    follow_touches(bid);
    if (is_stale(bid, *bid.findings)) stale.emplace_back(bid.findings->searched_in, bid.number, &bid);
  }
  std::ranges::make_heap(stale, std::greater());
  for (int effort = 0; effort < kEffortPerPass && !stale.empty(); stale.pop_back()) {
    std::ranges::pop_heap(stale, std::greater());
    effort += 1 + search(*std::get<Bid*>(stale.back()));
  }
  board_.has_backlog |= !stale.empty();
}

int Openings::search(Bid& bid) const {
  Findings& findings = bid.findings ? *bid.findings : bid.findings.emplace();
  Survey found = findings.unseen_from ? sweep(board_.cluster, bid, *findings.unseen_from, board_.now)
                                      : survey(board_.cluster, bid, board_.now);
  if (!findings.unseen_from) {
    findings.is_whole = true;
    findings.was_guaranteed = bid.is_guaranteed();
    findings.borrowings = bid.want->pool->borrowings;
  }
  findings.clearable.merge(found.clearable);
  findings.futile_until = -1;
  findings.as_of = findings.searched_in = pass();
  findings.has_plenty = found.has_plenty;
  findings.unseen_from = found.unseen_from;
  board_.has_backlog |= found.unseen_from.has_value();
  return found.effort;
}

bool Openings::may_find_victims(Bid& bid) const {
  if (!might_preempt(bid) || bid.want->layouts.empty() || board_.is_preemption_paused) return false;
  if (!bid.findings) return true;
  Findings& findings = *bid.findings;
  std::set<NodeId>& nodes = findings.clearable;
  if (nodes.empty() || findings.futile_until >= pass()) return false;
  const int needed = std::ranges::min_element(bid.want->layouts, {}, &Layout::all_nodes)->all_nodes();
  if (std::ssize(nodes) < needed) return false;
  if (std::exchange(findings.checked_at, {pass(), moves_}) == std::pair(pass(), moves_)) return true;
  // Most often a job ahead has just taken what made the node clearable.
  findings.was_guaranteed &= bid.is_guaranteed();
  int confirmed = 0;
  for (auto node = nodes.begin(); node != nodes.end() && confirmed < needed;) {
    const bool is_still = is_clearable(board_.cluster, bid, *node, board_.now);
    confirmed += is_still ? 1 : 0;
    node = is_still ? std::next(node) : nodes.erase(node);
  }
  return confirmed == needed;
}

std::optional<Eviction> Openings::evict(Bid& bid, const AccessRule& access) {
  if (!bid.findings) search(bid);
  Findings& findings = bid.findings.value();
  bool was_barred = false;
  const AccessRule watched = [&](NodeId node) {
    const Access granted = access(node);
    was_barred |= granted.is_reserved;
    return granted;
  };
  std::optional<Eviction> eviction =
      plan_eviction(board_.cluster, bid, findings.clearable, watched, board_.now);
  if (eviction) {
    // The bid's next job should have the youngest victims too.
    if (findings.has_plenty || findings.clearable.size() > kFewNodes) bid.findings.reset();
    return eviction;
  }
  // A reservation can be lifted, and a guarantee freed, without any node being touched.
  findings.futile_until = was_barred || !bid.may_own() ? pass() : std::numeric_limits<PassNumber>::max();
  // There may be more where a plenty was not enough.
  if (std::exchange(findings.has_plenty, false)) findings.unseen_from = NodeId{};
  board_.has_backlog |= findings.unseen_from.has_value();
  return std::nullopt;
}

void Openings::close() {
  for (auto& [key, want] : board_.queue.wants()) has_room(want);
  board_.has_backlog |= has_claimants_ && borrowings_on(board_) != borrowings_at_start_;
}

}  // namespace weir::schedule
