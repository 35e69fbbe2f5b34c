#include "control/admission.hpp"
#include "control/estimates.hpp"
#include "control/overview.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Paying : public WorldTest {
 public:
  /// Past the end of the month that the clock starts in.
  void SetUp() override { world.run_for(24h); }

  void set_budget(std::string_view amount, const std::string& workspace = "admin",
                  BudgetPeriod period = BudgetPeriod::Month) {
    world
        .apply(
            {declare(workspace, WorkspaceSpec{.budget = Budget{.amount = money(amount), .period = period}})})
        .value();
  }

  /// The default pool over the groups "owned" and "rented".
  void own_and_rent(std::vector<InstanceType> types, Timeout burst_after = {0ms}) {
    rent({.instance_types = std::move(types)});
    world
        .apply({declare("owned", NodeGroupSpec{}),
                declare("default", PoolSpec{.node_groups = {"owned", "rented"}, .burst_after = burst_after})})
        .value();
  }

  JobId submit_for(Duration time, int gpus = 1, JobSpec spec = {}) {
    spec.time_limit = Timeout{time};
    return submit(gpus, {.runs_for = time - 1s}, std::move(spec));
  }

  Money spent_by(const std::string& workspace) const {
    Money spent;
    for (const LedgerRow& row : world.auditor.ledger())
      spent += row.workspace == workspace ? row.cost.amount : Money();
    return spent;
  }

  void let_nodes_go() {
    ASSERT_TRUE(world.run_until([&] { return state().nodes_by_launch_token.empty(); }, 1000h));
  }

  Quote quote(JobSpec spec) {
    spec.command = {"true"};
    spec.workspace = "admin";
    return control::answer(control::tender(state(), World::kUser, {.spec = std::move(spec)}).value());
  }
};
using Budgets = Paying;
using Bursting = Paying;

TEST_F(Budgets, ANodeThatAJobCannotUseDoesNotPayForTheBootOfItsOwn) {
  rent({.instance_types = {type_with("one", 1, "40"), type_with("four", 4, "40")},
        .scale_down_after = Timeout{30min}});
  set_budget("90");
  world.cancel(submit_for(1h)).value();
  const JobId large = submit_for(1h, 4);
  world.run_for(1min);
  EXPECT_THAT(launched_types(), ElementsAre("one"));
  EXPECT_EQ(wait_of(large).reason, WaitReason::Budget);
  EXPECT_THAT(wait_of(large).message, HasSubstr("another node"));

  set_budget("110");
  EXPECT_TRUE(reaches(large, JobState::Running, 10min));
}

TEST_F(Budgets, OfTwoJobsThatEachFitTheBudgetOneRentsAndTheOtherTakesOwnedGpus) {
  own_and_rent({type_with("one", 1, "40")});
  set_budget("100");
  const JobId first = submit_for(2h);
  const JobId second = submit_for(2h);
  ASSERT_TRUE(reaches(first, JobState::Running));
  EXPECT_EQ(wait_of(second).reason, WaitReason::Budget);
  EXPECT_THAT(wait_of(second).message, HasSubstr("of its budget of 100.00"));

  join("box", 1);
  ASSERT_TRUE(reaches(second, JobState::Running, 1min));
  EXPECT_EQ(job(second).attempts.back().basis, Basis::Internal);
  EXPECT_THAT(launched_types(), SizeIs(1));
}

TEST_F(Budgets, FiftySubmissionsInOneRoundLaunchNoMoreThanTheBudgetPaysFor) {
  rent({.instance_types = {type_with("one", 1, "40")}, .max_nodes = 50});
  set_budget("100");
  world
      .administer([](control::Controller& controller) -> Result<> {
        for (int count = 0; count < 50; ++count) {
          const JobSpec spec{.command = Script{.runs_for = 119min}.as_command(),
                             .workspace = "admin",
                             .gpus = {.count = kWholeGpu},
                             .time_limit = Timeout{2h}};
          WEIR_TRY(controller.submit(World::kUser, {.spec = spec}));
        }
        return {};
      })
      .value();
  world.run_for(6h);
  EXPECT_THAT(launched_types(), SizeIs(1));
  EXPECT_LE(spent_by("admin"), money("100"));
}

TEST_F(Budgets, BootIdleTimeAndUnusedGpusCountAgainstTheWorkspaceThatTheNodeWasRentedFor) {
  rent({.instance_types = {type_with("eight", 8, "60")}});
  set_budget("1000");
  ASSERT_TRUE(reaches(submit_for(10min), JobState::Succeeded));
  let_nodes_go();
  EXPECT_GT(first_node().cost.amount, money("13"));
  EXPECT_EQ(spent_by("admin"), first_node().cost.amount);
  restart_server(1min);
  EXPECT_EQ(control::budget_status(state(), "admin").spent, first_node().cost.amount);
}

TEST_F(Budgets, ANodePassesToTheWorkspaceThatIsLeftOnIt) {
  rent({.instance_types = {type_with("eight", 8, "60")}, .consolidate_after = Timeout{}});
  set_budget("1000", "speech");
  submit_for(10min);
  const JobId guest = submit_for(70min, 1, {.workspace = "speech"});
  ASSERT_TRUE(reaches(guest, JobState::Succeeded, 2h));
  let_nodes_go();
  EXPECT_THAT(launched_types(), SizeIs(1));
  EXPECT_EQ(spent_by("admin") + spent_by("speech"), first_node().cost.amount);
  EXPECT_LT(spent_by("admin"), money("11"));
}

TEST_F(Budgets, NodesKeptForTheMinimumAreNoWorkspacesToPayFor) {
  rent({.instance_types = {type_with("eight", 8, "80")}, .min_nodes = 1});
  const JobId id = submit_for(1h);
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 2h));
  world.run_for(48h);
  EXPECT_EQ(spent_by("admin"), job(id).attempts.back().cost().amount);
}

TEST_F(Budgets, JobsThatShareANodeReserveItOnce) {
  rent({.instance_types = {type_with("eight", 8, "40")}});
  set_budget("100");
  JobSpec spec;
  spec.array = parse<ArrayRange>("0-7").value();
  submit_for(2h, 1, spec);
  world.run_for(5min);
  EXPECT_EQ(
      std::ranges::count(state().jobs, JobState::Running, [](const auto& each) { return each.second.state; }),
      8);
  EXPECT_THAT(launched_types(), SizeIs(1));
}

TEST_F(Budgets, AJobWithoutALimitRunsOnHourlySlicesIsStoppedWithGraceAndGoesOnInTheNextPeriod) {
  rent({.instance_types = {type_with("one", 1, "10")}});
  set_budget("35", "admin", BudgetPeriod::Week);
  const JobId id = submit(1, {.runs_for = 5h, .ignores_signal = true});
  ASSERT_TRUE(reaches(id, JobState::Running));
  ASSERT_TRUE(reaches(id, JobState::Queued, 5h));
  const Attempt attempt = job(id).attempts.back();
  EXPECT_EQ(attempt.cause, Cause::Budget);
  EXPECT_EQ(std::chrono::round<std::chrono::seconds>(*attempt.ended_at - attempt.assigned_at) / 10s,
            (3h + 30s) / 10s);
  EXPECT_EQ(wait_of(id).reason, WaitReason::Budget);
  let_nodes_go();
  EXPECT_LE(spent_by("admin"), money("35"));

  const Time renews_at = control::budget_status(state(), "admin").renews_at;
  ASSERT_TRUE(reaches(id, JobState::Running, 8 * 24h));
  EXPECT_LT(state().now - renews_at, 3min);
}

TEST_F(Budgets, ABudgetThatIsSetLaterCountsWhatWasSpentAndStopsWhatItCannotPayFor) {
  rent({.instance_types = {type_with("one", 1, "10")}});
  const JobId id = submit(1, {.runs_for = 50h});
  world.run_for(5h);
  set_budget("20");
  ASSERT_TRUE(reaches(id, JobState::Queued, 1min));
  EXPECT_THAT(control::overview(state()).attention,
              testing::Contains(HasSubstr("overruns its budget of 20.00")));
}

TEST_F(Budgets, AJobIsNotStoppedWhileAnotherHasReservedItsNodeAnyway) {
  rent({.instance_types = {type_with("eight", 8, "10")}});
  set_budget("200");
  submit_for(10h);
  const JobId id = submit(1, {.runs_for = 5h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  set_budget("1");
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 6h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

TEST_F(Budgets, ANodeThatIsKeptForEverLeavesTheBudgetOnceNoJobWaitsForIt) {
  rent({.instance_types = {type_with("one", 1, "6")}, .scale_down_after = Timeout{}});
  set_budget("10");
  world.cancel(submit_for(1h)).value();
  world.run_for(5h);
  EXPECT_THAT(world.cloud.billed(), SizeIs(1));
  EXPECT_LT(control::budget_status(state(), "admin").spent, money("0.11"));
}

TEST_F(Budgets, AJobThatCannotLaunchHoldsNoMoney) {
  rent({.instance_types = {type_with("one", 1, "40")}});
  world
      .apply({declare("closed", NodeGroupSpec{.provider = ProviderKind::Local,
                                              .instance_types = {type_with("one", 1, "40")}}),
              declare("other", PoolSpec{.node_groups = {"closed"}})})
      .value();
  world
      .administer([](control::Controller& controller) { return controller.suspend_group("admin", "closed"); })
      .value();
  set_budget("100");
  const JobId stuck = submit_for(2h, 1, {.pool = "other"});
  EXPECT_TRUE(reaches(submit_for(2h), JobState::Running));
  EXPECT_THAT(wait_of(stuck).message, HasSubstr("suspended"));
}

TEST_F(Budgets, AJobIsNotMovedUnlessItCanReserveAgain) {
  rent({.instance_types = {type_with("one", 1, "1"), type_with("eight", 8, "8")}});
  set_budget("1000");
  ASSERT_TRUE(reaches(submit(8), JobState::Succeeded));
  const JobId id = submit_for(5h);
  set_budget("1");
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 6h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

TEST_F(Budgets, AnInterruptedJobRunsAgainOnWhatIsLeftOfItsMaxCost) {
  rent({.instance_types = {type_with("one", 1, "10")}});
  const JobId id = submit_for(2h, 1, {.max_cost = money("21")});
  world.run_for(30min);
  world.cloud.reclaim(*world.cloud.billed().back());
  ASSERT_TRUE(reaches(id, JobState::Failed, 3h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Interrupted, Cause::MaxCost));
  EXPECT_LT(job(id).cash_spent(), money("21.01"));
}

TEST_F(Budgets, TheMoreUrgentJobGetsTheMoney) {
  world.cloud.habits.refusals = {{"one", Refusal::NoCapacity}};
  rent({.instance_types = {type_with("one", 1, "40")}});
  set_budget("100");
  const JobId ordinary = submit_for(2h);
  const JobId urgent = submit_for(2h, 1, {.priority = 200});
  world.cloud.habits.refusals = {};
  ASSERT_TRUE(reaches(urgent, JobState::Running));
  EXPECT_EQ(wait_of(ordinary).reason, WaitReason::Budget);
}

TEST_F(Budgets, AJobTakesOnlyTheOffersThatItsWorkspaceCanPayFor) {
  world.cloud.habits.refusals = {{"cheap", Refusal::NoCapacity}};
  rent({.instance_types = {type_with("cheap", 1, "1"), type_with("dear", 1, "100")}});
  set_budget("50");
  const JobId id = submit_for(1h);
  world.run_for(20min);
  EXPECT_THAT(launched_types(), IsEmpty());
  world.cloud.habits.refusals = {};
  ASSERT_TRUE(reaches(id, JobState::Running));
  EXPECT_THAT(launched_types(), ElementsAre("cheap"));
}

TEST_F(Budgets, ABudgetBuysNothingInAnotherCurrency) {
  InstanceType type = type_with("one", 1, "1");
  type.currency = "CNY";
  rent({.instance_types = {type}});
  set_budget("1000");
  const JobId id = submit_for(1h);
  EXPECT_THAT(wait_of(id).message, HasSubstr("rents in CNY, and the budget of workspace admin is in USD"));
}

TEST_F(Budgets, MaxCostRulesOutDearOffersAndCanBeRaised) {
  rent({.instance_types = {type_with("one", 1, "10")}});
  const JobId id = submit_for(2h, 1, {.max_cost = money("19")});
  EXPECT_EQ(wait_of(id).reason, WaitReason::MaxCost);
  EXPECT_THAT(wait_of(id).message, HasSubstr("at least 20.00 USD"));
  world.run_for(10min);
  EXPECT_THAT(launched_types(), IsEmpty());
  world.update(id, {.max_cost = money("21")}).value();
  EXPECT_TRUE(reaches(id, JobState::Succeeded, 3h));
}

TEST_F(Budgets, MaxCostStopsAJobInTimeEvenWithoutTheServer) {
  rent({.instance_types = {type_with("one", 1, "10")}});
  const JobId id =
      submit(1, {.runs_for = 50h, .ignores_signal = true}, {.retries = 3, .max_cost = money("25")});
  ASSERT_TRUE(reaches(id, JobState::Running));
  restart_server(4h);
  ASSERT_TRUE(reaches(id, JobState::Failed));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::MaxCost));
  EXPECT_GT(job(id).cash_spent(), money("24.9"));
  // It takes a moment for a start to arrive, and for an end to be heard of.
  EXPECT_LT(job(id).cash_spent(), money("25.01"));
}

TEST_F(Budgets, AnInternalRateIsShownApartAndUsesNoBudget) {
  own({.instance_types = {type_with("box", 4, "6.00")}});
  set_budget("0");
  join("box", 4);
  const JobId id = submit(4, {.runs_for = 2h});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));
  EXPECT_EQ(job(id).attempts.back().cost().amount.units() / 10'000, 1200);
  EXPECT_EQ(job(id).cash_spent(), Money());
  EXPECT_EQ(control::budget_status(state(), "admin").spent, Money());
}

TEST_F(Bursting, AJobWaitsForOwnedNodesUntilItsBurstAfterAlsoAcrossARestart) {
  own_and_rent({type_with("one", 1, "1")}, {2h});
  join("box", 1);
  submit(1, {.runs_for = 50h});
  const JobId id = submit(1);
  const Time submitted = state().now;
  EXPECT_EQ(wait_of(id).reason, WaitReason::Resources);
  EXPECT_THAT(wait_of(id).message, HasSubstr("burstAfter of 2h"));
  world.run_for(1h);
  restart_server(1min);
  ASSERT_TRUE(world.run_until([&] { return !state().nodes_by_launch_token.empty(); }, 3h));
  EXPECT_EQ(state().now - submitted, 2h);
}

TEST_F(Bursting, OnlyTheJobThatIsExpectedToWaitTooLongBurstsAtOnce) {
  own_and_rent({type_with("one", 1, "1")}, {2h});
  join("box", 1);
  submit_for(90min);
  const JobId soon = submit_for(90min);
  const JobId late = submit_for(90min);
  world.run_for(1s);
  world.forecast().value();
  ASSERT_TRUE(reaches(late, JobState::Running, 2min));
  EXPECT_EQ(job(soon).state, JobState::Queued);
  EXPECT_THAT(launched_types(), SizeIs(1));
}

TEST_F(Bursting, AJobThatNoOwnedNodeCouldRunDoesNotWait) {
  own_and_rent({type_with("eight", 8, "1")}, {2h});
  join("box", 1);
  EXPECT_TRUE(reaches(submit(8, {.runs_for = 1h}), JobState::Running, 2min));
}

TEST_F(Bursting, AJobThatNeverBurstsLeavesEvenAnIdleRentedNodeAlone) {
  own_and_rent({type_with("eight", 8, "1")});
  join("box", 1);
  submit(1, {.runs_for = 1h});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  const JobId id = submit(1, {}, {.burst_after = Timeout{}});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 2h));
  EXPECT_EQ(job(id).attempts.back().basis, Basis::Internal);

  const auto refused =
      world.submit({.command = {"true"}, .gpus = {.count = whole_gpus(8)}, .burst_after = Timeout{}});
  EXPECT_THAT(refused.error().message, HasSubstr("only rented nodes"));
}

TEST_F(Bursting, AQuoteGivesBothChoicesAndSubmittingBearsItOut) {
  own_and_rent({type_with("one", 1, "3"), type_with("four", 4, "10")}, {4h});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  let_nodes_go();
  join("box", 2);
  submit_for(3h, 2);
  const Time freed_at = state().now + 3h;

  JobSpec spec{.gpus = {.count = whole_gpus(2)}, .time_limit = Timeout{2h}};
  const Quote patient = quote(spec);
  EXPECT_EQ(patient.estimated_start, freed_at);
  EXPECT_EQ(patient.rents_at, std::nullopt);
  const RentChoice rent = patient.rent.value();
  EXPECT_EQ(rent.instance_type, "four");
  EXPECT_EQ(rent.cost->amount, money("10"));
  EXPECT_EQ(rent.starts_in / 5s, world.cloud.habits.boots_in / 5s);

  spec.burst_after = Timeout{0ms};
  EXPECT_EQ(quote(spec).rents_at, state().now);
  const Money before = spent_by("admin");
  ASSERT_TRUE(reaches(submit_for(2h, 2, spec), JobState::Succeeded, 3h));
  let_nodes_go();
  EXPECT_NEAR(static_cast<double>((spent_by("admin") - before).units()),
              static_cast<double>((rent.cost->amount + rent.overhead.amount).units()), 100'000);

  set_budget("15");
  EXPECT_THAT(quote(spec).rent_note, HasSubstr("budget"));
}

}  // namespace
}  // namespace weir::sim
