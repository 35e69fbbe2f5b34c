#include "scale/plan.hpp"

#include <random>
#include <set>

#include <gmock/gmock.h>

namespace weir::scale {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

using Awaited = std::map<NodeId, int>;

Offer offer(std::string name, Gpus gpus, int cents) {
  return {.type = {.name = std::move(name),
                   .cpus = whole_cpus(8L * gpus.count),
                   .memory = gibibytes(32L * gpus.count),
                   .gpus = std::move(gpus),
                   .price_per_hour = Money(cents * 10'000L)}};
}

const Offer kSmall = offer("small", {"l4", 1}, 98);
const Offer kLarge = offer("large", {"l4", 4}, 460);
const schedule::PoolPolicy kPool{.name = "main", .groups = {{.name = "cloud"}}, .auxiliary_places = 2};

Need jobs(int count, Gpus gpus, const schedule::PoolPolicy& pool = kPool) {
  return {.pool = &pool,
          .demand = {.gpus = {.model = std::move(gpus.model), .count = whole_gpus(gpus.count)}},
          .jobs = count};
}

OpenNode coming(int id, const Offer& bought) {
  return {.id = {id}, .shape = bought.type.shape(), .room = schedule::Room::of(bought.type.shape())};
}

ByName<Supply> cloud(int headroom, std::vector<OpenNode> nodes = {}) {
  return {{"cloud", {.coming = std::move(nodes), .offers = {kSmall, kLarge}, .headroom = headroom}}};
}

std::vector<std::string> rented(const std::vector<Need>& needs, const ByName<Supply>& supplies) {
  std::vector<std::string> types;
  for (const Launch& launch : plan_launches(needs, supplies).launches)
    types.push_back(launch.offer.type.name);
  return types;
}

TEST(Plan, RentsTheCheapestMixThatTheHeadroomAllows) {
  EXPECT_THAT(rented({jobs(3, {"", 1})}, cloud(3)), ElementsAre("small", "small", "small"));
  EXPECT_THAT(rented({jobs(4, {"", 1})}, cloud(3)), ElementsAre("large"));
  EXPECT_THAT(rented({jobs(5, {"", 1})}, cloud(3)), ElementsAre("large", "small"));
  EXPECT_THAT(rented({jobs(6, {"", 1})}, cloud(3)), ElementsAre("large", "small", "small"));
  EXPECT_THAT(rented({jobs(7, {"", 1})}, cloud(3)), ElementsAre("large", "large"));
}

TEST(Plan, ForLikeJobsCostsWhatTryingEveryMixDoes) {
  for (int headroom = 0; headroom <= 8; ++headroom) {
    for (int waiting = 1; waiting <= 34; ++waiting) {
      const auto merit = [&](std::int64_t small, std::int64_t large) {
        return std::pair(std::min<std::int64_t>(waiting, small + 4 * large), -(98 * small + 460 * large));
      };
      auto best = merit(0, 0);
      for (int small = 0; small <= headroom; ++small) {
        for (int large = 0; small + large <= headroom; ++large) best = std::max(best, merit(small, large));
      }
      const auto types = rented({jobs(waiting, {"", 1})}, cloud(headroom));
      EXPECT_EQ(merit(std::ranges::count(types, "small"), std::ranges::count(types, "large")), best)
          << waiting << " jobs, headroom " << headroom;
    }
  }
}

TEST(Plan, PacksSharesGpuByGpu) {
  const Need shares{.pool = &kPool, .demand = {.gpus = {.count = GpuAmount(400)}}, .jobs = 5};
  EXPECT_THAT(rented({shares}, cloud(9)), ElementsAre("small", "small", "small"));
}

TEST(Plan, PutsSmallJobsBesideALargeOne) {
  EXPECT_THAT(rented({jobs(1, {"", 1}), jobs(1, {"", 3})}, cloud(3)), ElementsAre("large"));
}

TEST(Plan, RentsNothingForJobsThatNoOfferFits) {
  EXPECT_THAT(rented({}, cloud(3)), IsEmpty());
  EXPECT_THAT(rented({jobs(1, {"", 8}), jobs(1, {"h100", 1}), jobs(1, {"L4", 1})}, cloud(3)),
              ElementsAre("small"));
}

TEST(Plan, CountsAuxiliaryPlaces) {
  EXPECT_THAT(rented({jobs(3, {})}, cloud(3)), ElementsAre("small", "small"));
}

TEST(Plan, GivesScarceHeadroomToTheFrontOfTheQueue) {
  const ByName<Supply> supplies{
      {"cloud", {.offers = {kSmall, offer("fast", {"h100", 8}, 9000)}, .headroom = 1}}};
  EXPECT_THAT(rented({jobs(1, {"l4", 1}), jobs(8, {"h100", 1})}, supplies), ElementsAre("small"));
  EXPECT_THAT(rented({jobs(1, {"h100", 1}), jobs(8, {"l4", 1})}, supplies), ElementsAre("fast"));
}

TEST(Plan, BreaksTiesByFewerNodesThenByTheOfferListedFirst) {
  const auto offering = [](std::vector<Offer> offers) {
    return ByName<Supply>{{"cloud", {.offers = std::move(offers), .headroom = 9}}};
  };
  EXPECT_THAT(rented({jobs(2, {"", 1})}, offering({kSmall, offer("pair", {"l4", 2}, 196)})),
              ElementsAre("pair"));
  EXPECT_THAT(rented({jobs(1, {"", 1})}, offering({offer("twin", {"t4", 1}, 98), kSmall})),
              ElementsAre("twin"));
}

TEST(Plan, CountsTheRoomOnNodesInFlight) {
  OpenNode half_used = coming(7, kLarge);
  half_used.room = {.whole_gpus = 2, .cpus = whole_cpus(16), .memory = gibibytes(64)};
  const Plan plan = plan_launches(std::vector{jobs(3, {"", 1})}, cloud(2, {half_used}));
  ASSERT_EQ(plan.launches.size(), 1);
  EXPECT_EQ(plan.launches[0].offer.type, kSmall.type);
  EXPECT_THAT(plan.awaited, ElementsAre(Awaited{{{7}, 2}}));
}

TEST(Plan, KeepsALargeNodeInFlightForTheLargeJob) {
  const Plan plan = plan_launches(std::vector{jobs(1, {"", 1}), jobs(1, {"", 4})},
                                  cloud(5, {coming(1, kLarge), coming(2, kSmall)}));
  EXPECT_THAT(plan.launches, IsEmpty());
  EXPECT_THAT(plan.awaited, ElementsAre(Awaited{{{2}, 1}}, Awaited{{{1}, 1}}));
}

TEST(Plan, LetsPoolsShareTheNodesAndHeadroomOfACommonGroup) {
  const schedule::PoolPolicy other{.name = "other", .groups = {{.name = "cloud"}}};
  EXPECT_THAT(rented({jobs(1, {"", 2}), jobs(1, {"", 2}, other)}, cloud(3)), ElementsAre("large"));
  EXPECT_THAT(rented({jobs(1, {"", 4}), jobs(5, {"", 4}, other)}, cloud(2)), ElementsAre("large", "large"));
}

TEST(Plan, UsesOnlyTheGroupsThatAPoolLists) {
  const schedule::PoolPolicy other{.name = "other", .groups = {{.name = "dear"}}};
  ByName<Supply> supplies = cloud(3, {coming(1, kLarge)});
  supplies["dear"] = {.offers = {offer("dear", {"l4", 1}, 999)}, .headroom = 1};
  EXPECT_THAT(rented({jobs(2, {"", 1}, other), jobs(5, {"", 1})}, supplies),
              UnorderedElementsAre("dear", "small"));
}

/// Three pools over three groups, with random offers, headroom and waiting jobs.
class RandomCase {
 public:
  explicit RandomCase(unsigned seed) : random_(seed) {
    for (const char* group : {"a", "b", "c"}) {
      Supply& supply = supplies[group];
      supply.headroom = up_to(1) == 0 ? up_to(4) : 100;
      for (int count = up_to(2); count >= 0; --count) {
        const int gpus = 1 << up_to(3);
        Offer& added = supply.offers.emplace_back(offer("any", {model(), gpus}, gpus * (50 + up_to(100))));
        added.type.cpus = whole_cpus(gpus * (4L + up_to(8)));
      }
      if (up_to(2) == 0) supply.coming.push_back(coming(++last_id_, supply.offers.front()));
    }
    for (int count = up_to(6); count >= 0; --count) {
      Need& need = needs.emplace_back(jobs(1 + up_to(3), {"", up_to(6)}, pools_.at(up_to(2))));
      if (!need.demand.is_auxiliary() && up_to(3) == 0) need.demand.gpus.model = model();
      if (up_to(2) == 0) need.demand.cpus = whole_cpus(1 + up_to(24));
    }
  }

  /// As control does it.
  std::vector<NodeId> carry_out(const Plan& plan) {
    std::vector<NodeId> launched;
    for (const Launch& launch : plan.launches) {
      Supply& supply = supplies.at(launch.group);
      --supply.headroom;
      launched.push_back(supply.coming.emplace_back(coming(++last_id_, launch.offer)).id);
    }
    return launched;
  }

  bool could_rent_for(const Need& need) const {
    return std::ranges::any_of(need.pool->groups, [&](const schedule::GroupPolicy& group) {
      const Supply& supply = supplies.at(group.name);
      const auto fits = [&](const Offer& each) {
        return claim_on(each.type.shape(), need.demand).has_value();
      };
      return supply.headroom > 0 && std::ranges::any_of(supply.offers, fits);
    });
  }

  std::vector<Need> needs;
  ByName<Supply> supplies;

 private:
  int up_to(int most) { return static_cast<int>(random_() % (most + 1)); }
  std::string model() { return up_to(2) == 0 ? "h100" : "l4"; }

  std::mt19937 random_;
  int last_id_ = 0;
  std::vector<schedule::PoolPolicy> pools_{
      {"first", {{"a"}, {"b"}}, 2}, {"second", {{"b"}, {"c"}}, 3}, {"third", {{"b"}}, 1}};
};

TEST(Plan, OnceCarriedOutLaunchesNothingMoreAndLeavesNoJobThatCouldHaveANode) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    RandomCase random(seed);
    const auto launched = random.carry_out(plan_launches(random.needs, random.supplies));
    for (const auto& [group, supply] : random.supplies) ASSERT_GE(supply.headroom, 0);

    const Plan again = plan_launches(random.needs, random.supplies);
    ASSERT_THAT(again.launches, IsEmpty());
    std::set<NodeId> awaited;
    for (std::size_t need = 0; need < random.needs.size(); ++need) {
      int unserved = random.needs[need].jobs;
      for (const auto& [node, room] : again.awaited[need]) {
        awaited.insert(node);
        unserved -= room;
      }
      EXPECT_TRUE(unserved == 0 || (unserved > 0 && !random.could_rent_for(random.needs[need])));
    }
    for (const NodeId node : launched) EXPECT_TRUE(awaited.contains(node)) << "no job waits for a new node";
  }
}

}  // namespace
}  // namespace weir::scale
