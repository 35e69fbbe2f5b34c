#include <gmock/gmock.h>

#include "model/budget.hpp"
#include "model/catalog.hpp"
#include "model/cost_report.hpp"
#include "model/gpu_models.hpp"
#include "model/offer.hpp"

namespace weir {
namespace {

using testing::HasSubstr;

Money money(std::string_view text) {
  return parse<Money>(text).value();
}

Time at(std::string_view day) {
  return parse<Time>(fmt::format("{}T00:00:00.000Z", day)).value();
}

NodeGroupSpec on_aws(InstanceType type, std::string region = "us-east-1") {
  NodeGroupSpec spec{.provider = ProviderKind::Aws, .instance_types = {std::move(type)}, .max_nodes = 1};
  spec.aws = {.region = std::move(region), .image_id = "ami-0123456789abcdef0"};
  return spec;
}

Offer priced(NodeGroupSpec spec, std::optional<Cost> quoted = {}) {
  complete(spec).value();
  Offer offer = declared_offers(spec).front();
  offer.quoted = std::move(quoted);
  set_price(offer, at("2026-12-01"));
  return offer;
}

TEST(Catalog, HasNoPriceOfZeroAndNoGpuThatWeirDoesNotKnow) {
  ASSERT_GT(catalog().size(), 500);
  for (const CatalogEntry& entry : catalog()) {
    EXPECT_NE(entry.type.price_per_hour, Money()) << entry.type.name;
    EXPECT_NE(entry.type.spot_price_per_hour, Money()) << entry.type.name;
    EXPECT_TRUE(find_gpu_model(entry.type.gpus.model)) << entry.type.gpus.model;
  }
}

TEST(Catalog, FillsInAShapeAndLeavesThePriceToBeLookedUp) {
  NodeGroupSpec spec = on_aws({.name = "p5.48xlarge"});
  ASSERT_TRUE(complete(spec));
  EXPECT_EQ(summary(spec.instance_types.front().shape()), "8 h100-80gb GPUs, 192 CPUs, 2Ti memory");
  EXPECT_EQ(spec.instance_types.front().price_per_hour, std::nullopt);

  spec = on_aws({.name = "p5.48xlarg"});
  EXPECT_THAT(complete(spec).error().message, HasSubstr(R"(did you mean "p5.48xlarge")"));
}

TEST(Price, IsTheManifestsOrElseTheProvidersOrElseTheCatalogs) {
  const Cost quoted{.amount = money("50")};
  EXPECT_EQ(priced(on_aws({.name = "p5.48xlarge", .price_per_hour = money("40")}), quoted).price_per_hour(),
            money("40"));
  EXPECT_EQ(priced(on_aws({.name = "p5.48xlarge"}), quoted).price_per_hour(), money("50"));
  const Offer listed = priced(on_aws({.name = "p5.48xlarge"}));
  EXPECT_EQ(listed.price_per_hour(), money("55.04"));
  EXPECT_EQ(listed.priced_at, at("2026-07-20"));
}

TEST(Price, IsNeverBorrowedFromAnotherRegionPurchaseOrCurrencyAndNeverZero) {
  const NodeGroupSpec abroad = on_aws({.name = "p5.48xlarge"}, "sa-east-1");
  EXPECT_EQ(priced(abroad).type.price_per_hour, std::nullopt);
  EXPECT_EQ(priced(abroad, Cost{}).type.price_per_hour, std::nullopt);
  EXPECT_EQ(priced(abroad, Cost{.amount = money("9"), .currency = "CNY"}).type.price_per_hour, std::nullopt);
  EXPECT_EQ(priced(on_aws({.name = "p5.48xlarge", .currency = "EUR"})).type.price_per_hour, std::nullopt);
  NodeGroupSpec spot = on_aws({.name = "p5.48xlarge", .price_per_hour = money("40")});
  spot.purchase = {Purchase::Spot};
  EXPECT_EQ(priced(spot).type.price_per_hour, std::nullopt);
}

TEST(CloudGroup, RefusesSettingsThatWouldHaveNoEffect) {
  const auto blamed = [](const auto& edit) {
    NodeGroupSpec spec = on_aws({.name = "p5.48xlarge"});
    edit(spec);
    const Result<> sound = complete(spec);
    return sound ? "" : sound.error().field;
  };
  EXPECT_EQ(blamed([](auto& spec) { spec.max_nodes.reset(); }), "spec.maxNodes");
  EXPECT_EQ(blamed([](auto& spec) { spec.aws.reset(); }), "spec.aws");
  EXPECT_EQ(blamed([](auto& spec) { spec.gcp.emplace(); }), "spec.gcp");
  EXPECT_EQ(blamed([](auto& spec) { spec.spot.emplace(); }), "spec.spot");
  EXPECT_EQ(blamed([](auto& spec) { spec.purchase = {Purchase::CapacityBlock}; }), "spec.purchase[0]");
  EXPECT_EQ(blamed([](auto& spec) { spec.aws->capacity_reservation_ids = {"cr-0123456789abcdef0"}; }),
            "spec.purchase");
  EXPECT_EQ(blamed([](auto& spec) { spec.max_price_per_hour = money("999999999"); }), "spec.maxPricePerHour");
  EXPECT_EQ(blamed([](auto& spec) { spec.warm = {.nodes = 2}; }), "spec.warm.nodes");
  EXPECT_EQ(blamed([](auto& spec) { spec.instance_types[0].accelerator = "x"; }),
            "spec.instanceTypes[0].accelerator");
}

TEST(BudgetPeriod, FollowsTheCalendar) {
  const auto around = [](std::string_view day, BudgetPeriod period) {
    const Period found = period_around(at(day) + 23h, period);
    return to_text(found.from).substr(0, 10) + ' ' + to_text(found.to).substr(0, 10);
  };
  EXPECT_EQ(around("2026-12-31", BudgetPeriod::Day), "2026-12-31 2027-01-01");
  EXPECT_EQ(around("2026-12-27", BudgetPeriod::Week), "2026-12-21 2026-12-28");
  EXPECT_EQ(around("2028-02-29", BudgetPeriod::Month), "2028-02-01 2028-03-01");
  EXPECT_EQ(around("2026-12-25", BudgetPeriod::Quarter), "2026-10-01 2027-01-01");
}

TEST(Spending, KeepsPeriodsAndCurrenciesApart) {
  Spending spending;
  spending.add(at("2026-10-31"), {.amount = money("1")});
  spending.add(at("2026-11-01"), {.amount = money("2")});
  spending.add(at("2026-10-31"), {.amount = money("4")});
  spending.add(at("2026-11-02"), {.amount = money("8"), .currency = "CNY"});
  EXPECT_EQ(spending.against({}, at("2026-11-30")), money("2"));
  EXPECT_EQ(spending.against({.period = BudgetPeriod::Quarter}, at("2026-11-30")), money("7"));
  EXPECT_EQ(spending.against({.currency = "CNY"}, at("2026-11-30")), money("8"));
  EXPECT_EQ(spending.against({}, at("2026-12-01")), Money());
}

TEST(Forecast, ExtendsTheRecentRateOverTheRestOfTheMonth) {
  const auto row = [](Time from, std::string_view amount) {
    return LedgerRow{.period = {.from = from}, .cost = {.amount = money(amount)}};
  };
  const Period rest{.from = at("2026-11-11"), .to = at("2026-12-01")};
  const std::vector month{row(at("2026-11-01"), "500")};
  EXPECT_EQ(forecast(month, std::vector{row(at("2026-11-06"), "100")}, rest).front().amount, money("900"));
  EXPECT_EQ(forecast(month, std::vector{row(rest.from - 1min, "1")}, rest).front().amount, money("520"));
  EXPECT_EQ(forecast(month, {}, rest).front().amount, money("500"));
}

}  // namespace
}  // namespace weir
