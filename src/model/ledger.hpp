#pragma once

#include <vector>

#include "model/ids.hpp"
#include "model/units.hpp"

namespace weir {

/// Cash is owed to a provider. An internal rate only shares out hardware that is already owned.
enum class Basis : std::uint8_t { Cash, Internal };
constexpr auto names(Basis /*tag*/) {
  return words("cash", "internal");
}

/// What a node's time went on. Boot and idle are overhead.
enum class Expense : std::uint8_t { Work, Boot, Idle };
constexpr auto names(Expense /*tag*/) {
  return words("work", "boot", "idle");
}

/// One entry of the ledger, which only grows. Its period lies within one UTC day.
struct LedgerRow {
  Period period;
  Expense expense = Expense::Work;
  Basis basis = Basis::Cash;
  Cost cost;
  NodeId node;
  std::string group;
  // Empty for overhead.
  std::string job;
  std::string user;
  /// For overhead, the node's sponsor.
  std::string workspace;
  /// The period's length times the GPUs held.
  Duration gpu_time{};
};

/// What has been charged for work and boot in one UTC day whose idle time is not yet settled.
struct OpenDay {
  Time start;
  Money charged;

  static void describe(auto& field) {
    field("start", &OpenDay::start);
    field("charged", &OpenDay::charged);
  }
};

/// A node's running account at one price.
struct Books {
  Cost price_per_hour;
  /// The GPUs and CPUs that the price buys, of which jobs hold shares.
  int gpus = 0;
  Cpus cpus;
  Time opened_at;
  /// Up to here the ledger has all of the node's cost.
  Time closed_until;
  /// The end of the latest charge. The books cannot be closed for good before it.
  Time charged_until;
  std::vector<OpenDay> open_days;

  static void describe(auto& field) {
    field("pricePerHour", &Books::price_per_hour);
    field("gpus", &Books::gpus);
    field("cpus", &Books::cpus);
    field("openedAt", &Books::opened_at);
    field("closedUntil", &Books::closed_until);
    field("chargedUntil", &Books::charged_until);
    field("openDays", &Books::open_days);
  }
};

}  // namespace weir
