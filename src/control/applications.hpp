#pragma once

// What the state keeps about offers, and about the waiting jobs that want to use them. None of it is stored.

#include "control/alarm.hpp"
#include "model/offer.hpp"
#include "schedule/ticket.hpp"

namespace weir::control {

/// An offer of one group, or what its nodes were bought by and is no longer on sale.
struct Market {
  std::string key;
  Shape shape;
  /// Of the offer and of the nodes that were bought by it.
  std::optional<Money> highest_price;
  bool is_on_sale = true;
  Offer offer;
};

/// What keeps a job from a market, whatever its workspace has left. The first is the easiest to lift.
enum class Bar : std::uint8_t { None, Files, MaxCost, Interruption, Currency };

/// One way to rent for one job. It lasts until the markets or the configuration change.
struct Rentable {
  const NodeGroup* group;
  const Market* market;
  int nodes;
  /// What the job itself is charged.
  Money share_per_hour;
  /// The whole price of its nodes: up to its horizon, and for booting and winding down.
  Money work;
  Money overhead;
  Bar bar = Bar::None;

  const std::string& market_name() const { return market->shape.market; }
  Money total() const { return work + overhead; }
};

/// What waiting jobs reserve of a budget.
struct Holds {
  Money work;
  Money overhead;

  Holds operator+(const Holds& other) const {
    return {.work = work + other.work, .overhead = overhead + other.overhead};
  }
  Holds operator-(const Holds& other) const {
    return {.work = work - other.work, .overhead = overhead - other.overhead};
  }
};

/// The waiting jobs of one submission that may burst, and have spent alike.
struct Applicants {
  /// The negative of their priority, their submission, and what each has used of its maxCost.
  using Key = std::tuple<int, SubmissionId, Money>;

  std::shared_ptr<const Submission> submission;
  std::vector<Rentable> rentables;
  std::set<JobId> admitted;
  std::set<JobId> barred;
  /// Of those that are admitted.
  std::shared_ptr<const schedule::Terms> terms;
  Holds holds;
  /// Set if some are barred for lack of money.
  std::optional<Money> money_left;

  std::size_t size() const { return admitted.size() + barred.size(); }
};

struct Applications {
  std::map<Applicants::Key, Applicants> in_order;
  std::set<Applicants::Key> unreviewed;
};

struct Admission {
  ByName<Applications> by_workspace;
  /// When each job that must first wait for owned nodes may apply.
  Timers<JobId> bursts;
  /// Those that were let apply early, because of their estimate.
  std::set<JobId> expected_late;
  bool are_markets_new = false;
  Time next_review_at;
};

}  // namespace weir::control
