#include <random>

#include <gmock/gmock.h>

#include "scale/reserve.hpp"

namespace weir::scale {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

const schedule::PoolPolicy kPool{.name = "main", .groups = {{.name = "cloud"}}};

Offer offer(std::string name, Gpus gpus, int cents, std::string zone = "") {
  return {.type = {.name = std::move(name),
                   .cpus = whole_cpus(8L * gpus.count),
                   .memory = gibibytes(32L * gpus.count),
                   .gpus = std::move(gpus),
                   .price_per_hour = Money(cents * 10'000L)},
          .zone = std::move(zone)};
}

Need job_of(int gpus) {
  return {.pool = &kPool, .demand = {.gpus = {.count = whole_gpus(gpus)}}, .jobs = 1};
}

std::vector<std::string> keys_of(const std::vector<Offer>& offers) {
  std::vector<std::string> keys;
  for (const Offer& each : offers) keys.push_back(each.key());
  return keys;
}

std::vector<Offer> bought(const std::vector<Need>& needs, const Supply& supply) {
  std::vector<Offer> offers;
  for (const Launch& launch : plan_launches(needs, {{"cloud", supply}}).launches)
    offers.push_back(launch.offer);
  return offers;
}

/// By trying every way to divide the jobs among nodes.
Money least_price(const std::vector<Need>& needs, const std::vector<Offer>& offers) {
  std::vector<Money> least(1U << needs.size(), Money(1'000'000'000));
  least[0] = {};
  for (unsigned all = 1; all < least.size(); ++all) {
    for (unsigned together = all; together > 0; together = (together - 1) & all) {
      GpuAmount gpus;
      for (std::size_t job = 0; job < needs.size(); ++job)
        gpus += ((together >> job) & 1U) != 0 ? needs[job].demand.gpus.count : GpuAmount();
      for (const Offer& each : offers) {
        if (gpus <= whole_gpus(each.type.gpus.count))
          least[all] = std::min(least[all], least[all ^ together] + each.price_per_hour());
      }
    }
  }
  return least.back();
}

TEST(Mix, OfUnlikeJobsNearlyAlwaysCostsWhatTryingEveryDivisionDoes) {
  std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases each time.
  const auto between = [&](int least, int most) {
    return least + static_cast<int>(dice() % (most - least + 1));
  };
  int dearer = 0;
  double worst = 1;
  for (int round = 0; round < 300; ++round) {
    Supply supply{.headroom = 100};
    for (const int gpus : {1, 2, 4, 8})
      supply.offers.push_back(offer(std::to_string(gpus), {"l4", gpus}, gpus * between(70, 130)));
    std::vector<Need> needs;
    for (int count = between(1, 7); count > 0; --count) needs.push_back(job_of(between(1, 8)));
    Money price;
    for (const Offer& each : bought(needs, supply)) price += each.price_per_hour();
    const Money least = least_price(needs, supply.offers);
    ASSERT_GE(price, least);
    dearer += price > least ? 1 : 0;
    worst = std::max(worst, static_cast<double>(price.units()) / static_cast<double>(least.units()));
  }
  EXPECT_LE(dearer, 3);
  EXPECT_LE(worst, 1.05);
}

TEST(Mix, GoesByWeighedPrices) {
  Supply supply{.offers = {offer("one", {"l4", 1}, 100, "a"), offer("one", {"l4", 1}, 120, "b")},
                .headroom = 1};
  EXPECT_THAT(keys_of(bought({job_of(1)}, supply)), ElementsAre("one a"));
  supply.weighed_prices = {{"one a", Money(1'500'000)}};
  EXPECT_THAT(keys_of(bought({job_of(1)}, supply)), ElementsAre("one b"));
}

TEST(Mix, BuysForEachJobWithinItsReach) {
  const Supply supply{.offers = {offer("one", {"l4", 1}, 100, "a"), offer("one", {"l4", 1}, 120, "b")},
                      .headroom = 9,
                      .group = "cloud"};
  std::vector<Need> needs(3, job_of(1));
  needs[1].demand.reach = Reach{.markets = {"cloud: one b"}};
  needs[2].demand.reach = Reach{};
  EXPECT_THAT(keys_of(bought(needs, supply)), UnorderedElementsAre("one a", "one b"));
}

Supply three_types(int headroom) {
  return {.offers = {offer("t4", {"t4", 1}, 53), offer("l4", {"l4", 1}, 80), offer("l40s", {"l40s", 1}, 186)},
          .headroom = headroom};
}

TEST(Reserve, IsTheCheapestMixThatGivesEveryFigure) {
  const auto plan = [](const Capacity& lacking) { return keys_of(plan_reserve(lacking, three_types(100))); };
  EXPECT_THAT(plan({}), IsEmpty());
  EXPECT_THAT(plan({.nodes = 2}), ElementsAre("t4", "t4"));
  EXPECT_THAT(plan({.tflops = 300, .gpu_memory = gibibytes(40)}), ElementsAre("l40s"));
  EXPECT_THAT(plan({.tflops = 400, .gpu_memory = gibibytes(50)}), UnorderedElementsAre("l40s", "t4"));
  EXPECT_THAT(plan({.nodes = 3, .tflops = 300}), UnorderedElementsAre("l4", "l4", "t4"));
}

TEST(Reserve, ComesAsNearAsTheHeadroomAllows) {
  EXPECT_THAT(keys_of(plan_reserve({.tflops = 5000}, three_types(2))), ElementsAre("l40s", "l40s"));
  EXPECT_THAT(plan_reserve({.tflops = 5000}, three_types(0)), IsEmpty());
}

TEST(Reserve, BuysNothingThatGivesNothing) {
  EXPECT_THAT(plan_reserve({.tflops = 1}, {.offers = {offer("odd", {"unheard-of", 1}, 1)}, .headroom = 9}),
              IsEmpty());
}

}  // namespace
}  // namespace weir::scale
