#include "rig.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using testing::UnorderedElementsAre;

TEST_F(Scheduling, PreemptsTheVictimsThatLoseTheLeastWork) {
  add_nodes({8});
  run_on(1, {.gpus = 4});
  wait(1h);
  run_on(1, {.gpus = 2});
  wait(1h);
  run_on(1, {});
  run_on(1, {});
  wait(1h);
  // They have done 12, 4, 1 and 1 GPU-hours.
  submit({.gpus = 3, .priority = 200});
  EXPECT_THAT(pass(), UnorderedElementsAre("2 for 5", "4 for 5"));
}

TEST_F(Scheduling, FindsACheaperSetThanSparingTheDearestFirst) {
  add_nodes({7});
  run_on(1, {.gpus = 3});
  run_on(1, {.gpus = 2});
  run_on(1, {.gpus = 2});
  wait(1h);
  submit({.gpus = 3, .priority = 200});
  EXPECT_THAT(pass(), ElementsAre("1 for 4"));
}

TEST_F(Scheduling, DoesNotMakeOneJobTheVictimEveryTime) {
  add_nodes({1});
  const int unlucky = run_on(1, {});
  submit({.priority = 200, .runs_for = 3h});
  play(2h);
  add_nodes({1});
  const int other = run_on(2, {});
  play(2h);
  ASSERT_TRUE(runs(unlucky));
  // The other has run for longer, but has not been set back by 3 hours.
  submit({.priority = 200});
  EXPECT_THAT(pass(), ElementsAre(fmt::format("{} for 4", other)));
}

TEST_F(Scheduling, FindsTheOnlyVictimsInALargeCluster) {
  for (int node = 1; node <= 1000; ++node) {
    add_nodes({2});
    run_on(node, {.preemptible = node == 1});
    run_on(node, {});
    wait(1s);
  }
  const int urgent = submit({.gpus = 2, .priority = 200});
  play(1min);
  EXPECT_TRUE(runs(urgent));
}

TEST_F(Scheduling, PreemptsNobodyIfThatWouldNotSuffice) {
  add_nodes({4, 4});
  run_on(1, {.gpus = 4});
  run_on(2, {.gpus = 3});
  run_on(2, {.preemptible = false});
  submit({.gpus = 4, .nodes = 2, .priority = 200});
  EXPECT_THAT(pass(), IsEmpty());
}

TEST_F(Scheduling, PaysOnceForAVictimThatSpansNodes) {
  add_nodes({4, 4, 4});
  const int gang = submit({.gpus = 4, .nodes = 2});
  pass();
  wait(1h);
  const int single = submit({.gpus = 4});
  pass();
  submit({.gpus = 4, .nodes = 3, .priority = 200});
  EXPECT_THAT(pass(), UnorderedElementsAre("1 for 3", "2 for 3"));
  end(single);
  EXPECT_THAT(pass(), IsEmpty());
  end(gang);
  EXPECT_THAT(pass(), ElementsAre(testing::StartsWith("3 on")));
}

TEST_F(Scheduling, NeverPreemptsAcrossPoolsOrWithPreemptionOff) {
  add_nodes({1});
  run_on(1, {.pool = "other"});
  submit({.priority = 300});
  EXPECT_THAT(pass(), IsEmpty());
  pool("other").scheduler.preemption = false;
  submit({.priority = 300, .pool = "other"});
  EXPECT_THAT(pass(), IsEmpty());
}

TEST_F(Scheduling, WaitsOutTheMinimumRunTime) {
  pool().scheduler.min_run_time = 10min;
  add_nodes({1});
  run_on(1, {});
  const int urgent = submit({.priority = 200});
  play(1h);
  EXPECT_EQ(started_after(urgent), 10min + 30s);
}

TEST_F(Scheduling, HoldsOnlyWhatWasFreedAndForTheJobThatFreedIt) {
  add_nodes({4});
  run_on(1, {.gpus = 4});
  submit({.gpus = 2, .priority = 200});
  EXPECT_THAT(pass(), ElementsAre("1 for 2"));
  EXPECT_EQ(wait_of(2).message, "its place is held for it, and it starts when job 1 has stopped");
  submit({.gpus = 3, .priority = 200});
  submit({.gpus = 2, .priority = 200});
  EXPECT_THAT(pass(), IsEmpty());
  end(1);
  EXPECT_THAT(pass(), ElementsAre("2 on 1", "4 on 1"));
}

TEST_F(Scheduling, LooksElsewhereWhenAVictimDoesNotEnd) {
  add_nodes({1, 1});
  run_on(1, {});
  wait(1min);
  run_on(2, {});
  submit({.priority = 200});
  EXPECT_THAT(pass(), ElementsAre("2 for 3"));
  scheduler.advance(scheduler.next_deadline().value());
  EXPECT_THAT(pass(), ElementsAre("1 for 3"));
}

TEST_F(Scheduling, GivesRoomThatComesFreeToAJobWhoseVictimIsSlow) {
  add_nodes({1, 1});
  run_on(1, {});
  const int early = run_on(2, {.preemptible = false});
  submit({.priority = 200});
  submit({.priority = 1});
  EXPECT_THAT(pass(), ElementsAre("1 for 3"));
  end(early);
  EXPECT_THAT(pass(), ElementsAre("3 on 2"));
}

TEST_F(Scheduling, SparesAJobThatPassedAndHasSinceBecomeMoreUrgent) {
  add_nodes({2});
  const int blocker = run_on(1, {.preemptible = false});
  submit({.gpus = 2});
  submit({});
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
  scheduler.amend({{3}}, std::make_shared<const Terms>(Ask{.priority = 300}.terms()));
  end(blocker);
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_TRUE(runs(3));
}

TEST_F(Scheduling, TakesBackAPromiseWhoseNodeIsDrained) {
  add_nodes({1});
  run_on(1, {});
  submit({.priority = 200});
  pass();
  put_node(1, shape_of(1), "owned", /*accepting=*/false);
  end(1);
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(2), WaitReason::NodesUnavailable);
}

TEST_F(Scheduling, SlicesForJobsThatHaveNeverRunAndOnlySoOften) {
  pool().scheduler.time_slice = {1h};
  pool().scheduler.max_slices = 2;
  add_nodes({1});
  run_on(1, {});
  submit({.priority = 100});
  for (int round = 0; round < 3; ++round) {
    submit({.runs_for = 1min});
    play(10h);
  }
  EXPECT_EQ(started_after(3), 1h + 30s);
  EXPECT_EQ(started_after(4), 10h + 30s);
  EXPECT_FALSE(started_after(5));
  EXPECT_FALSE(started_after(2)) << "its priority is lower";
  EXPECT_EQ(stops.size(), 2);
}

TEST_F(Scheduling, ReclaimsAGuaranteeWithOneEvictionFromABorrowerThatComesBackAtOnce) {
  guarantee("a", 4);
  guarantee("b", 4);
  add_nodes({8});
  const int borrower = submit({.gpus = 6, .priority = 300, .team = "a"});
  play(1h);
  const int owner = submit({.gpus = 4, .priority = 1, .team = "b"});
  play(1s);
  submit({.gpus = 6, .priority = 300, .team = "a"});
  play(24h);
  EXPECT_TRUE(runs(owner));
  ASSERT_EQ(stops.size(), 1);
  EXPECT_EQ(stops.front().job, JobId{{borrower}});
  EXPECT_EQ(stops.front().preemption.ground, Ground::Guarantee);
}

TEST_F(Scheduling, TakesNoMoreFromAWorkspaceThanItBorrowed) {
  guarantee("a", 6);
  add_nodes({8});
  submit({.team = "a"}, 8);
  pass();
  submit({.gpus = 3, .priority = 300, .team = "b"});
  EXPECT_THAT(pass(), IsEmpty());
  submit({.gpus = 2, .priority = 300, .team = "b"});
  EXPECT_THAT(pass(), UnorderedElementsAre("7 for 10", "8 for 10"));
}

TEST_F(Scheduling, DoesNotStartABorrowerThatWouldBePreemptedAtOnce) {
  guarantee("b", 4);
  add_nodes({4});
  submit({.gpus = 4, .priority = 200, .team = "a"});
  submit({.gpus = 4, .team = "b"});
  EXPECT_THAT(pass(), ElementsAre("2 on 1"));
}

TEST_F(Scheduling, LetsJobsThatRefusePreemptionUseOnlyTheirOwnGuaranteeAndWhatIsOpen) {
  guarantee("a", 2);
  guarantee("b", 4);
  add_nodes({8});
  add_nodes({1}, "cloud");
  submit({.team = "a", .preemptible = false}, 6);
  submit({.team = "c"});
  EXPECT_THAT(pass(), ElementsAre("1 on 1", "2 on 1", "3 on 1", "4 on 1", "5 on 2", "7 on 1"));
  EXPECT_EQ(reason_of(6), WaitReason::Guarantee);
  EXPECT_THAT(wait_of(6).message, HasSubstr("only preemptible jobs borrow"));
}

}  // namespace
}  // namespace weir::schedule
