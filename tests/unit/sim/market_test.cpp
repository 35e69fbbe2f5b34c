#include "control/prices.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Markets : public WorldTest {
 public:
  /// One GPU for 3.00 on demand, and 1.00 as spot.
  static NodeGroupSpec with_spot(std::string_view spot_price = "1") {
    NodeGroupSpec spec{.instance_types = {type_with("one", 1, "3")},
                       .max_nodes = 16,
                       .purchase = {Purchase::Spot, Purchase::OnDemand}};
    spec.instance_types.front().spot_price_per_hour = money(spot_price);
    return spec;
  }

  static NodeGroupSpec on_aws(NodeGroupSpec spec) {
    spec.provider = ProviderKind::Aws;
    spec.max_nodes = 4;
    spec.aws = {.region = "us-east-1", .image_id = "ami-00000000"};
    return spec;
  }
};

TEST_F(Markets, SoldOutAndOverQuotaOffersCoolDownAndAppearInTheExplanation) {
  world.cloud.habits.refusals = {{"first", Refusal::NoCapacity}, {"second", Refusal::Quota}};
  rent({.instance_types = {type_with("third", 1, "3"), type_with("first", 1, "1"),
                           type_with("second", 1, "2")}});
  const JobId id = submit(1);
  world.run_for(5s);
  EXPECT_THAT(launched_types(), ElementsAre("third"));
  EXPECT_THAT(wait_of(id).message, AllOf(HasSubstr("first was refused (no capacity"),
                                         HasSubstr("second was refused (over quota")));
}

TEST_F(Markets, AShortageFallsBackWithinThePriceCapAndCostsFewCalls) {
  world.cloud.habits.refusals = {{"a", Refusal::NoCapacity}};
  rent({.instance_types = {type_with("a", 1, "1"), type_with("b", 1, "2"), type_with("c", 2, "9")},
        .max_nodes = 100,
        .scale_down_after = Timeout{0s},
        .max_price_per_hour = money("5")});
  const JobId too_large = submit(2);
  for (int minute = 0; minute < 60; ++minute) {
    submit(1, {.runs_for = 1s});
    world.run_for(1min);
  }
  EXPECT_THAT(launched_types(), Each("b"));
  EXPECT_LE(world.cloud.create_calls() - std::ssize(world.cloud.servers()), 10);
  EXPECT_THAT(wait_of(too_large).message, HasSubstr("c costs 9.00 USD an hour, and the group allows 5.00"));
}

TEST_F(Markets, AShortageInOneZoneFallsThroughToAnotherAndAQuotaDoesNot) {
  world.cloud.habits.zones = {"a", "b"};
  world.cloud.habits.refusals = {
      {"one spot a", Refusal::NoCapacity}, {"one spot b", Refusal::Quota}, {"one a", Refusal::Quota}};
  rent(with_spot());
  submit(1);
  world.run_for(10s);
  EXPECT_EQ(world.cloud.create_calls(), 3);
}

TEST_F(Markets, ADenialOfSpotLeavesOnDemandOpen) {
  world.cloud.habits.refusals = {{"one spot", Refusal::Denied}};
  rent(with_spot());
  EXPECT_TRUE(reaches(submit(1), JobState::Running, 2min));
}

TEST_F(Markets, AZoneInWhichANodeFailedToBootIsPassedOver) {
  world.cloud.habits.zones = {"a", "b"};
  rent(with_spot());
  world.stage.faults.broken_image = 100;
  const JobId id = submit(1);
  world.run_for(1min);
  world.stage.faults = {};
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(launched_offers(), ElementsAre("one spot a", "one spot b"));
}

TEST_F(Markets, ALaunchThatIsAcceptedAndThenFailsShowsWhyAndFreesItsPlace) {
  world.cloud.habits.late_refusals = {{"small", Refusal::NoCapacity}};
  rent({.max_nodes = 1});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded, 3min));
  EXPECT_THAT(launched_types(), ElementsAre("small", "large"));
  EXPECT_THAT(first_node().released_because.value(), HasSubstr("no capacity: it fell through"));
  EXPECT_EQ(state().configuration.groups.at("rented").boot_failures.in_a_row, 0);
}

TEST_F(Markets, TheCheapestMixSpansGroups) {
  const auto group = [](InstanceType type) {
    return NodeGroupSpec{.provider = ProviderKind::Local, .instance_types = {std::move(type)}};
  };
  world
      .apply({declare("east", group(type_with("four", 4, "3.00"))),
              declare("west", group(type_with("one", 1, "1.00"))),
              declare("default", PoolSpec{.node_groups = {"east", "west"}})})
      .value();
  world.run_for(1s);
  submit(1, {}, {.array = parse<ArrayRange>("1-9").value()});
  world.run_for(5s);
  EXPECT_THAT(launched_types(), testing::UnorderedElementsAre("four", "four", "one"));
}

TEST_F(Markets, AGangStaysInOneZoneWhenThatOfItsFirstNodeSellsOut) {
  world.cloud.habits.zones = {"a", "b"};
  rent({.instance_types = {type_with("one", 1, "1")}, .scale_down_after = Timeout{1h}});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  world.cloud.habits.refusals = {{"one a", Refusal::NoCapacity}};
  const JobId gang = submit(1, {.runs_for = 1h}, {.nodes = 3});
  ASSERT_TRUE(reaches(gang, JobState::Running));
  for (const Rank& rank : job(gang).attempts.back().ranks) EXPECT_EQ(node_status(rank.node_name).zone, "b");
}

TEST_F(Markets, AGangThatLosesOneNodeKeepsTheOthersForOneLaunch) {
  world.cloud.habits.boots_in = 10min;
  rent({.instance_types = {type_with("one", 1, "1")}, .max_nodes = 16});
  const JobId gang = submit(1, {.runs_for = 1h}, {.nodes = 8});
  ASSERT_TRUE(reaches(gang, JobState::Running));
  world.cloud.reclaim(*world.cloud.billed().back());
  ASSERT_TRUE(reaches(gang, JobState::Succeeded, 2h));
  EXPECT_THAT(causes_of(gang), ElementsAre(Cause::Interrupted, Cause::Completed));
  EXPECT_THAT(launched_types(), SizeIs(9));
}

TEST_F(Markets, AGangWhoseLostNodeCannotBeReplacedDoesNotKeepTheOthers) {
  rent({.instance_types = {type_with("one", 1, "1")}, .max_nodes = 16});
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 1h}, {.nodes = 8}), JobState::Running));
  world.cloud.habits.refusals = {{"one", Refusal::NoCapacity}};
  world.cloud.reclaim(*world.cloud.billed().back());
  EXPECT_TRUE(world.run_until([&] { return world.cloud.billed().empty(); }, 10min));
}

TEST_F(Markets, ANoticeStartsTheGraceOfAllRanksAndAnyNumberOfThemUsesNoRetry) {
  NodeGroupSpec spec = with_spot();
  spec.purchase = {Purchase::Spot};
  rent(spec);
  const JobId gang = submit(1, {.runs_for = 1h}, {.nodes = 2});
  for (int count = 0; count < 8; ++count) {
    ASSERT_TRUE(reaches(gang, JobState::Running));
    world.cloud.interrupt(*world.cloud.billed().back(), 2min);
    ASSERT_TRUE(reaches(gang, JobState::Queued, 10s));
  }
  EXPECT_THAT(causes_of(gang), Each(Cause::Interrupted));
  EXPECT_THAT(job(gang).attempts.back().message, HasSubstr("took the node"));
  EXPECT_TRUE(reaches(gang, JobState::Succeeded, 2h));
}

TEST_F(Markets, SpotThatIsOftenInterruptedLosesToOnDemandAlsoAfterARestartUntilThatIsForgotten) {
  rent(with_spot("2"));
  const JobId id = submit(1, {.runs_for = 10min});
  ASSERT_TRUE(reaches(id, JobState::Running));
  world.cloud.interrupt(*world.cloud.billed().back(), 2min);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  world.run_for(1h);
  restart_server(1min);
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  world.run_for(72h);
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  EXPECT_THAT(launched_offers(), ElementsAre("one spot", "one", "one", "one spot"));
}

TEST_F(Markets, AJobThatMustNotBePreemptedAvoidsSpot) {
  rent(with_spot());
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  ASSERT_TRUE(reaches(submit(1, {}, {.preemptible = false}), JobState::Succeeded));
  EXPECT_THAT(launched_offers(), ElementsAre("one spot", "one"));
}

TEST_F(Markets, AJobThatMustNotBePreemptedTakesSpotIfTheGroupAllowsNothingElse) {
  NodeGroupSpec spec = with_spot();
  spec.max_price_per_hour = money("2");
  rent(spec);
  EXPECT_TRUE(reaches(submit(1, {}, {.preemptible = false}), JobState::Succeeded));
}

TEST_F(Markets, AnOfferWithoutAPriceIsNeverBought) {
  rent(on_aws({.instance_types = {{.name = "p5e.48xlarge"}}}));
  const JobId id = submit(8);
  world.run_for(10min);
  EXPECT_THAT(launched_types(), IsEmpty());
  EXPECT_THAT(wait_of(id).message, HasSubstr("has no known price"));
  EXPECT_EQ(control::offers_of_groups(state()).front().spec.price_per_hour, std::nullopt);
}

TEST_F(Markets, ASpotNodeIsChargedAsItsProvidersPriceMovesAndAMissingQuoteChangesNothing) {
  world.cloud.habits.prices = {{"p5.4xlarge spot", money("2")}};
  rent(on_aws({.instance_types = {{.name = "p5.4xlarge"}}, .purchase = {Purchase::Spot}}));
  const JobId id = submit(1, {.runs_for = 3h});
  world.run_for(30min);
  world.cloud.habits.prices = {{"p5.4xlarge spot", money("4")}};
  world.run_for(1h);
  world.cloud.habits.prices = {};
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));
  EXPECT_EQ(job(id).cash_spent().units() / 100'000, 100);
  EXPECT_EQ(control::offers_of_groups(state()).front().spec.price_per_hour, money("4"));
}

TEST_F(Markets, AFleetIsOfferedEveryOpenZoneButNotForAGang) {
  world.cloud.habits.zones = {"a", "b", "c"};
  NodeGroupSpec spec = on_aws(with_spot());
  spec.spot = {.allocation_strategy = AllocationStrategy::CapacityOptimized};
  rent(spec);
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 1h}), JobState::Running));
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 1h}, {.nodes = 2}), JobState::Running));
  EXPECT_THAT(world.cloud.servers().front().request.alternatives, SizeIs(2));
  EXPECT_THAT(world.cloud.servers().back().request.alternatives, IsEmpty());
}

class CapacityBlock : public Markets {
 public:
  Time closes_at = world.stage.now() + 3h;

  void SetUp() override {
    world.cloud.habits.reservations_close_at = closes_at;
    NodeGroupSpec spec = on_aws({.instance_types = {type_with("one", 1, "3")},
                                 .purchase = {Purchase::OnDemand, Purchase::CapacityBlock}});
    spec.aws->capacity_reservation_ids = {"cr-0123456789abcdef0"};
    rent(spec);
  }
};

TEST_F(CapacityBlock, IsUsedFirstAndItsJobsEndWithTheirGraceBeforeItDoesEvenWithoutTheServer) {
  const JobId id = submit(1, {.runs_for = 4h, .ignores_signal = true});
  ASSERT_TRUE(reaches(id, JobState::Running));
  restart_server(closes_at - world.stage.now() - 5s);
  EXPECT_THAT(world.stage.running, IsEmpty());
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 5h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Interrupted, Cause::Completed));
  EXPECT_GT(job(id).attempts.front().ended_at, closes_at - 15s);
  EXPECT_THAT(launched_offers(), ElementsAre(HasSubstr("capacityBlock"), "one"));
}

TEST_F(CapacityBlock, TakesAJobThatMustNotBePreemptedOnlyIfThatEndsInTime) {
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 1h}, {.time_limit = Timeout{4h}, .preemptible = false}),
                      JobState::Running));
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 1h}, {.time_limit = Timeout{2h}, .preemptible = false}),
                      JobState::Running));
  EXPECT_THAT(launched_offers(), ElementsAre("one", HasSubstr("capacityBlock")));
}

class DeadMansSwitch : public WorldTest {
 public:
  void SetUp() override {
    NodeGroupSpec spec{
        .provider = ProviderKind::Alibaba, .instance_types = {type_with("one", 1, "3")}, .max_nodes = 1};
    spec.alibaba = {
        .region = "cn-hangzhou", .image_id = "m-1", .vswitch_ids = {"vsw-1"}, .security_group_ids = {"sg-1"}};
    rent(spec);
  }
};

TEST_F(DeadMansSwitch, NeverEndsAJobWhileTheServerLives) {
  const JobId id = submit(1, {.runs_for = 10 * 24h});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 11 * 24h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

TEST_F(DeadMansSwitch, LetsAJobFinishWithoutTheServerAndThenStopsTheBill) {
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 23h}, {.time_limit = Timeout{24h}}), JobState::Running));
  world.run_for(2min);
  world.host.crash();
  world.run_for(30h);
  EXPECT_THAT(world.cloud.billed(), SizeIs(1));
  world.run_for(3h);
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
}

class Consolidation : public WorldTest {
 public:
  /// Leaves a job of one GPU by itself on a node of eight, `age` into its run.
  JobId strand(Duration age, JobSpec spec = {}, NodeGroupSpec group = {}) {
    group.instance_types = {type_with("one", 1, "1.01"), type_with("eight", 8, "8")};
    rent(group);
    EXPECT_TRUE(reaches(submit(8), JobState::Succeeded));
    submit(7, {.runs_for = age});
    return submit(1, {.runs_for = age + 20h}, std::move(spec));
  }
};

TEST_F(Consolidation, MovesAYoungJobToASmallerNodeOnce) {
  const JobId id = strand(10min);
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 30h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Preempted, Cause::Completed));
  EXPECT_THAT(job(id).attempts.front().message, HasSubstr("mostly empty"));
  EXPECT_THAT(launched_types(), ElementsAre("eight", "one"));
}

TEST_F(Consolidation, LeavesAJobThatWouldLoseMoreThanIsSaved) {
  const JobId id = strand(48h);
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 100h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

TEST_F(Consolidation, LeavesAJobThatIsNotPreemptible) {
  const JobId id = strand(10min, {.preemptible = false});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 30h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

TEST_F(Consolidation, LeavesAJobThatHasNowhereToGo) {
  const JobId id = strand(10min, {}, {.max_nodes = 1});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 30h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

TEST_F(Consolidation, CanBeTurnedOff) {
  const JobId id = strand(10min, {}, {.consolidate_after = Timeout{}});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 30h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

}  // namespace
}  // namespace weir::sim
