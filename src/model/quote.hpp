#pragma once

// The two ways for a job to start: by waiting for owned nodes, or by paying for rented ones.

#include "model/node_group.hpp"

namespace weir {

struct RentChoice {
  static constexpr bool kPrintsEmptyFields = true;

  Duration starts_in{};
  std::string node_group;
  std::string instance_type;
  Purchase purchase = Purchase::OnDemand;
  std::string zone;
  int nodes = 0;
  Cost cost_per_hour;
  std::optional<Cost> cost;
  Cost overhead;

  static void describe(auto& field) {
    field("startsIn", &RentChoice::starts_in, "From the group's recent boots. 0 if a rented node has room.");
    field("nodeGroup", &RentChoice::node_group, "The group that would rent.");
    field("instanceType", &RentChoice::instance_type, "The type of its nodes.");
    field("purchase", &RentChoice::purchase, "How they are bought.");
    field("zone", &RentChoice::zone, "Where.");
    field("nodes", &RentChoice::nodes, "How many the job takes.");
    field("costPerHour", &RentChoice::cost_per_hour, "The job's share of their price.");
    field("cost", &RentChoice::cost, "That share up to its time limit, if it has one. maxCost bounds this.");
    field(
        "overhead", &RentChoice::overhead,
        "What the workspace pays besides, if no other job shares the nodes: boot, idle time and unused GPUs, "
        "up to the time limit or else for an hour.");
  }
};

struct Quote {
  static constexpr bool kPrintsEmptyFields = true;

  std::string pool;
  std::optional<Time> estimated_start;
  std::string estimate_note;
  std::optional<RentChoice> rent;
  std::optional<Time> rents_at;
  std::string rent_note;

  static void describe(auto& field) {
    field("pool", &Quote::pool, "The pool that the job would go to.");
    field("estimatedStart", &Quote::estimated_start, "When it would start on owned nodes.");
    field("estimateNote", &Quote::estimate_note, "What that rests on, or why there is no estimate.");
    field("rent", &Quote::rent, "The cheapest way to rent for it now, if there is one.");
    field("rentsAt", &Quote::rents_at, "When Weir would rent for it. Null if it would not.");
    field("rentNote", &Quote::rent_note, "Why then, or why not.");
  }
};

}  // namespace weir
