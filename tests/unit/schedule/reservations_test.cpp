#include "rig.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Scheduling, ReservesTheNodeThatIsExpectedToBeFreeFirst) {
  add_nodes({4, 4});
  run_on(1, {.gpus = 3, .limit = 1h});
  run_on(2, {.gpus = 2, .limit = 2h});
  const int large = submit({.gpus = 4});
  submit({.preemptible = false}, 3);
  submit({.gpus = 0, .preemptible = false});
  EXPECT_THAT(pass(), ElementsAre("4 on 2", "5 on 2", testing::StartsWith("7 on")));
  EXPECT_EQ(reason_of(large), WaitReason::Resources);
  EXPECT_EQ(reason_of(6), WaitReason::Priority);
  EXPECT_THAT(wait_of(6).message, HasSubstr("held for job 3"));
}

TEST_F(Scheduling, LetsAJobPassWhoseLimitEndsInTime) {
  pool().scheduler.preemption = false;
  add_nodes({4});
  run_on(1, {.gpus = 2, .limit = 1h});
  submit({.gpus = 4});
  submit({});
  submit({.limit = 61min});
  submit({.limit = 60min});
  EXPECT_THAT(pass(), ElementsAre("5 on 1"));
  play(2h);
  EXPECT_EQ(started_after(2), 1h);
}

TEST_F(Scheduling, JudgesARunningJobWithoutALimitByItsUsersPast) {
  pool().scheduler.preemption = false;
  add_nodes({4});
  run_on(1, {.gpus = 2, .user = "steady"});
  submit({.gpus = 4});
  submit({.limit = 10min});
  EXPECT_THAT(pass(), IsEmpty()) << "nothing is known of when job 1 ends";

  scheduler.recall({.pool = "main", .workspace = "a", .user = "steady", .typical_run = 1h});
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
}

TEST_F(Scheduling, PreemptsThoseThatPassedWhenTheReservationIsDueWhateverTheirMinimumRunTime) {
  pool().scheduler.min_run_time = 24h;
  add_nodes({4});
  run_on(1, {.gpus = 2, .runs_for = 1h});
  const int large = submit({.gpus = 4});
  submit({}, 2);
  EXPECT_THAT(pass(), ElementsAre("3 on 1", "4 on 1"));
  play(2h);
  EXPECT_EQ(started_after(large), 1h + 30s);
  EXPECT_EQ(stops.at(0).preemption.ground, Ground::Reservation);
}

TEST_F(Scheduling, StartsTheHolderOnWhicheverNodeOnlyPassersStandIn) {
  add_nodes({2, 2});
  run_on(1, {.limit = 1h});
  const int early = run_on(2, {.limit = 9h});
  submit({.gpus = 2});
  submit({}, 2);
  EXPECT_THAT(pass(), ElementsAre("4 on 2", "5 on 1")) << "the reserved node is used last";
  end(early);
  EXPECT_THAT(pass(), ElementsAre("4 for 3"));
}

TEST(Reservations, StartAnUrgentLargeJobWithinAnHourOfAnEndlessStream) {
  for (const bool preemption : {true, false}) {
    for (const auto limit : {std::optional<Duration>(1h), std::optional<Duration>()}) {
      Rig rig;
      rig.pool().scheduler = {.preemption = preemption};
      rig.add_nodes({8});
      for (int job = 0; job < 8; ++job) {
        rig.submit({.limit = limit, .runs_for = 1h});
        rig.play(7min);
      }
      rig.submit({.limit = limit, .runs_for = 1h}, 100);
      const int urgent = rig.submit({.gpus = 8, .priority = 200});
      rig.play(1h);
      EXPECT_TRUE(rig.runs(urgent));
    }
  }
}

TEST_F(Scheduling, DoesNotLetLighterUsersStarveAJobThatHasBegunToGatherRoom) {
  pool().scheduler = {.preemption = false};
  add_nodes({4});
  for (int job = 1; job <= 4; ++job) run_on(1, {.user = "heavy", .runs_for = job * 1h});
  const int large = submit({.gpus = 4, .user = "heavy"});
  submit({.user = "heavy"});
  play(90min);
  for (int user = 0; user < 20; ++user) submit({.user = fmt::format("new-{}", user), .runs_for = 1h});
  play(3h);
  EXPECT_EQ(started_after(large), 4h);
}

TEST_F(Scheduling, PutsAnOverdueJobAheadOfLighterUsersButOnlyOneAtATime) {
  pool().scheduler = {.overdue_after = {6h}};
  add_nodes({1});
  const int first = submit({.user = "heavy", .runs_for = 1h}, 2);
  scheduler.recall({.pool = "main",
                    .workspace = "a",
                    .user = "heavy",
                    .gpu_milliseconds = Duration(1000h).count(),
                    .as_of = now()});
  submit({.user = "light", .runs_for = 1h}, 100);
  play(24h);
  EXPECT_EQ(started_after(first), 6h);
  EXPECT_EQ(started_after(first + 1), 12h);
}

TEST_F(Scheduling, ReservesForOneJobOnEachKindOfNodeAndAcrossPools) {
  add_nodes({2});
  put_node(2, shape_of(2, "l4"));
  run_on(1, {});
  run_on(2, {});
  submit({.gpus = 2, .model = "h100"});
  submit({.gpus = 2, .model = "l4"});
  const int outsider = submit({.pool = "other"});
  EXPECT_THAT(pass(), IsEmpty()) << "preemption never crosses pools, so it cannot pass";
  EXPECT_EQ(reason_of(outsider), WaitReason::Priority);
}

TEST_F(Scheduling, ReservesNothingForAJobThatCanCountOnANewNode) {
  add_nodes({4});
  run_on(1, {.gpus = 3});
  prospects["cloud"] = {.rentable = {shape_of(4)}, .headroom = 1};
  submit({.gpus = 4});
  submit({.preemptible = false});
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
}

TEST_F(Scheduling, ReservesASmallNodeWhosePlaceInAFullGroupALargeOneCouldTake) {
  add_nodes({1}, "cloud");
  pool().groups.back().declared = {shape_of(1), shape_of(4)};
  prospects["cloud"] = {.rentable = {shape_of(1), shape_of(4)}};
  submit({.gpus = 4});
  const int small = submit({});
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(small), WaitReason::Priority);
}

TEST_F(Scheduling, ReservesNothingForAJobThatCouldNeverStart) {
  add_nodes({4});
  run_on(1, {.gpus = 3});
  const int too_large = submit({.gpus = 8});
  const int too_wide = submit({.nodes = 2});
  submit({.preemptible = false});
  EXPECT_THAT(pass(), ElementsAre("4 on 1"));
  EXPECT_EQ(reason_of(too_large), WaitReason::Infeasible);
  EXPECT_EQ(reason_of(too_wide), WaitReason::Infeasible);
}

TEST_F(Scheduling, ReservesNothingForAJobThatIsOverItsLimit) {
  team("a").quotas = {{.pool = "main", .max_gpus = 4}};
  add_nodes({8});
  run_on(1, {.gpus = 2});
  const int over = submit({.gpus = 4});
  submit({.gpus = 6, .team = "b", .preemptible = false});
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
  EXPECT_EQ(wait_of(over).message,
            "it needs 4 more, and workspace a holds 2 of its maxGpus of 4 in pool main");
}

}  // namespace
}  // namespace weir::schedule
