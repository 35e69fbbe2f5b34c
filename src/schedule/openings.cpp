#include "schedule/openings.hpp"

namespace weir::schedule {
namespace {

/// With more touched nodes than this, it is cheaper to search afresh.
constexpr std::size_t kFewNodes = 64;
/// How many nodes one pass looks at to renew stale findings, and at most for one bid.
constexpr int kEffortPerPass = 256;

void take_stock(PoolShare& pool, const Cluster& cluster) {
  pool.capacity = {};
  for (const Kind& kind : cluster.kinds()) {
    if (pool.guaranteed > GpuAmount() && !kind.rented && pool.policy.find_group(kind.group) != nullptr)
      pool.capacity += whole_gpus(kind.shape.gpus.count * std::ssize(kind.accepting));
  }
  const Cluster::Cohorts& cohorts = cluster.cohorts_in(pool);
  pool.lowest_priority = cohorts.empty() ? kHighestPriority : cohorts.begin()->second.priority;
}

std::int64_t borrowings_on(const Board& board) {
  std::int64_t borrowings = 0;
  for (const auto& [name, pool] : board.shares.pools()) borrowings += pool.borrowings;
  return borrowings;
}

}  // namespace

Openings::Openings(Board& board)
    : board_(board), touched_(board.cluster.take_touched()), effort_left_(kEffortPerPass), borrowings_at_start_(borrowings_on(board)) {
  ++board.passes;
  board.has_backlog = false;
  board.queue.sweep();
  if (board.queue.empty()) return;
  for (auto& [name, pool] : board.shares.pools()) take_stock(pool, board.cluster);
  for (auto& [key, want] : board.queue.wants()) {
    lay_out(want);
    if (want.full_in == pass() - 1 && !has_gained_room(want)) want.full_in = pass();
  }
}

void Openings::lay_out(Want& want) const {
  const std::vector<Kind>& kinds = board_.cluster.kinds();
  if (want.kinds_seen == kinds.size()) return;
  want.layouts = layouts_of(*want.request, want.pool->policy, kinds);
  want.kinds_seen = kinds.size();
  want.gpus = want.layouts.empty() ? want.request->most_gpus() : std::ranges::max_element(want.layouts, {}, &Layout::gpus)->gpus;
  want.full_in = -1;
}

bool Openings::has_gained_room(const Want& want) const {
  const Cluster& cluster = board_.cluster;
  return touched_.size() > kFewNodes || std::ranges::any_of(touched_, [&](NodeId node) {
           const Host& host = cluster.host(node);
           return std::ranges::any_of(want.layouts, [&](const Layout& layout) {
             const Claim* claim = claim_for(layout.smallest_part(), host.kind);
             return claim != nullptr && cluster.holds(host, host.now, *claim, want.pool->policy.auxiliary_places);
           });
         });
}

bool Openings::has_room(Want& want) const {
  if (want.full_in == pass()) return false;
  const auto fits = [&](const Layout& layout) { return schedule::has_room(board_.cluster, layout, want.pool->policy.auxiliary_places); };
  if (std::ranges::none_of(want.layouts, fits)) want.full_in = pass();
  return want.full_in != pass();
}

void Openings::follow_touches(Bid& bid) const {
  Findings& findings = bid.findings.value();
  if (findings.as_of == pass()) return;
  if (std::exchange(findings.as_of, pass()) != pass() - 1 || touched_.size() > kFewNodes) findings.is_whole = false;
  if (touched_.size() > kFewNodes) return;
  for (const NodeId node : touched_) {
    if (is_clearable(board_.cluster, bid, node, board_.now)) findings.clearable.insert(node);
  }
}

bool Openings::is_stale(const Bid& bid) const {
  const Findings& findings = bid.findings.value();
  return !findings.is_whole || (bid.is_guaranteed() && !findings.was_guaranteed) || findings.borrowings != bid.want->pool->borrowings;
}

bool Openings::may_find_victims(Bid& bid) {
  if (!might_preempt(bid)) return false;
  has_claimants_ = true;
  if (!bid.findings) return true;
  follow_touches(bid);
  if (is_stale(bid)) {
    if (effort_left_ > 0) return true;
    board_.has_backlog = true;
  }
  const auto could_suffice = [&](const Layout& layout) { return std::ssize(bid.findings->clearable) >= layout.all_nodes(); };
  return bid.findings->futile_in != pass() && std::ranges::any_of(bid.want->layouts, could_suffice);
}

std::optional<Eviction> Openings::evict(Bid& bid, const AccessRule& access, const bool& was_barred) {
  const bool is_first = !bid.findings;
  Findings& findings = is_first ? bid.findings.emplace() : *bid.findings;
  if (is_first || (is_stale(bid) && effort_left_ > 0)) {
    Survey found = survey(board_.cluster, bid, is_first ? std::numeric_limits<int>::max() : kEffortPerPass, board_.now);
    effort_left_ -= found.effort + 1;
    found.clearable.merge(findings.clearable);
    findings = {.clearable = std::move(found.clearable),
                .as_of = pass(),
                .is_whole = true,
                .was_guaranteed = bid.is_guaranteed(),
                .borrowings = bid.want->pool->borrowings,
                .has_plenty = found.has_plenty};
  }
  std::optional<Eviction> eviction = plan_eviction(board_.cluster, bid, findings.clearable, access, board_.now);
  if (eviction && findings.has_plenty) {
    // The bid's next job should have the youngest victims too.
    bid.findings.reset();
  } else if (!eviction) {
    std::erase_if(findings.clearable, [&](NodeId node) {
      return board_.cluster.find_host(node) == nullptr || !is_clearable(board_.cluster, bid, node, board_.now);
    });
    if (!was_barred) findings.futile_in = pass();
  }
  return eviction;
}

void Openings::close() {
  for (auto& [key, want] : board_.queue.wants()) has_room(want);
  board_.has_backlog |= has_claimants_ && borrowings_on(board_) != borrowings_at_start_;
}

}  // namespace weir::schedule
