#include "rig.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The behaviour of Determined's priority and fair-share schedulers, case by case. Where Weir differs on
// purpose, the test says so. Fitting scores are in fitting_test.cpp, and scaling in sim/determined_test.cpp.

using testing::StartsWith;
using testing::UnorderedElementsAre;

/// Determined's smaller numbers are the more urgent.
Ask task(int slots, int priority) {
  return {.gpus = static_cast<double>(slots), .priority = 143 - priority};
}

/// One that may span agents.
Ask wide(int slots, int priority = 42) {
  return {.total = slots, .priority = 143 - priority};
}

class Determined : public Scheduling {
 protected:
  std::vector<int> started() {
    std::vector<int> jobs;
    for (const std::string& said : pass()) {
      EXPECT_THAT(said, HasSubstr(" on "));
      jobs.push_back(std::stoi(said));
    }
    return jobs;
  }

  void set_up_case_1() {
    pool().scheduler.preemption = false;
    add_nodes({4, 4});
    for (const Ask& ask : {task(4, 50), task(1, 50), task(1, 40), task(0, 40), task(4, 40), task(0, 50)})
      submit(ask);
  }
};

// Differs: A holds a reservation, and B, with no time limit and no preemption, could delay it for ever.
TEST_F(Determined, Case1ABlockedTaskHoldsBackOneOfItsOwnPriority) {
  set_up_case_1();
  EXPECT_THAT(started(), ElementsAre(3, 4, 5, 6));
  EXPECT_EQ(reason_of(2), WaitReason::Priority);
}

// Differs likewise. With preemption on, B and two of the three start, as there.
TEST_F(Determined, Case2LaterTasksPassOnlyIfTheyCanBePreempted) {
  set_up_case_1();
  pass();
  submit(task(1, 50), 3);
  EXPECT_THAT(started(), IsEmpty());
  pool().scheduler.preemption = true;
  EXPECT_THAT(started(), ElementsAre(2, 7, 8));
}

// Differs: a task that can never fit blocks nobody. A server would have refused it.
TEST_F(Determined, Case3AnImpossibleTaskBlocksNobody) {
  pool().scheduler.preemption = false;
  add_nodes({4, 4});
  for (const Ask& ask : {task(4, 50), task(1, 50), wide(12, 40)}) submit(ask);
  EXPECT_THAT(started(), ElementsAre(1, 2));
  EXPECT_EQ(reason_of(3), WaitReason::Infeasible);
}

TEST_F(Determined, Case4ABlockedTaskHoldsBackLessUrgentOnes) {
  pool().scheduler.preemption = false;
  add_nodes({4});
  for (const Ask& ask : {task(1, 50), task(1, 40), task(1, 40), task(1, 40), task(2, 40)}) submit(ask);
  EXPECT_THAT(started(), ElementsAre(2, 3, 4));
  EXPECT_THAT(started(), IsEmpty());
  for (const int job : {2, 3, 4}) end(job);
  EXPECT_THAT(started(), ElementsAre(5, 1));
}

TEST_F(Determined, Case5AnAuxiliaryTaskWaitsForAPlace) {
  pool().scheduler.preemption = false;
  pool().auxiliary_places = 1;
  add_nodes({4});
  submit(task(0, 50), 2);
  EXPECT_THAT(started(), ElementsAre(1));
  submit(task(0, 40));
  EXPECT_THAT(pass(), IsEmpty());
}

TEST_F(Determined, Case6NoAuxiliaryTaskStartsWithoutPlaces) {
  pool().auxiliary_places = 0;
  add_nodes({4});
  submit(task(4, 40));
  submit(task(0, 50));
  EXPECT_THAT(started(), ElementsAre(1));
}

TEST_F(Determined, Case7OnlyALessUrgentTaskIsPreempted) {
  add_nodes({4, 4});
  run_on(1, task(4, 45));
  run_on(2, task(4, 40));
  for (const Ask& ask : {task(1, 50), task(4, 40), wide(8, 40)}) submit(ask);
  EXPECT_THAT(pass(), ElementsAre("1 for 4"));
}

TEST_F(Determined, Case8OneTaskIsBackfilledAndAnotherPreempts) {
  add_nodes({4, 4});
  run_on(1, task(1, 55));
  run_on(2, task(4, 40));
  for (const Ask& ask : {task(1, 50), task(1, 45), task(2, 40), wide(8, 40)}) submit(ask);
  EXPECT_THAT(pass(), ElementsAre("5 on 1", "4 on 1", "1 for 3"));
}

TEST_F(Determined, Case9AuxiliaryTasksPreemptEachOther) {
  pool().auxiliary_places = 1;
  add_nodes({4, 4});
  run_on(1, task(0, 45));
  run_on(2, task(0, 40));
  submit(task(0, 50));
  submit(task(0, 40));
  EXPECT_THAT(pass(), ElementsAre("1 for 4"));
}

// Differs: Weir has no positions within a priority, so equals do not preempt. A higher priority does, and
// takes the victim that loses less work: A.
TEST_F(Determined, Case10EqualsDoNotPreempt) {
  add_nodes({4, 4});
  run_on(1, task(1, 42));
  run_on(2, task(4, 42));
  submit(task(4, 42));
  EXPECT_THAT(pass(), IsEmpty());
  scheduler.amend({{3}}, std::make_shared<const Terms>(task(4, 41).terms()));
  EXPECT_THAT(pass(), ElementsAre("1 for 3"));
}

TEST_F(Determined, Case11NobodyIsPreemptedInVain) {
  add_nodes({4, 4});
  run_on(1, task(1, 42));
  run_on(2, task(4, 42));
  submit(wide(8));
  EXPECT_THAT(pass(), IsEmpty());
}

TEST_F(Determined, Case17ATotalTakesNodesOfOneSize) {
  add_nodes({8, 7, 7, 4, 4, 4, 4});
  submit(wide(16));
  EXPECT_THAT(pass(), ElementsAre("1 on 4+5+6+7"));
}

// Differs: the remainder of a total may take part of a node.
TEST_F(Determined, Case18ARemainderTakesPartOfANode) {
  add_nodes({8, 8, 3, 3, 3});
  submit(wide(12));
  EXPECT_THAT(pass(), ElementsAre("1 on 1+2"));
}

// The same as without heterogeneous fits, which Weir does not have: frameworks expect equal nodes.
TEST_F(Determined, Case19UnequalNodesDoNotAddUp) {
  add_nodes({2, 1, 1});
  submit(wide(4));
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(1), WaitReason::Infeasible);
}

TEST_F(Determined, Case20aEqualSmallNodesDo) {
  add_nodes({2, 1, 1, 1, 1});
  submit(wide(4));
  EXPECT_THAT(pass(), ElementsAre("1 on 2+3+4+5"));
}

// Differs: two nodes, with one GPU to spare, and not six.
TEST_F(Determined, Case20bATotalTakesTheFewestNodes) {
  add_nodes({32, 32, 16, 16, 8, 8, 4, 4, 2, 2, 1, 1});
  submit(wide(63));
  EXPECT_THAT(pass(), ElementsAre("1 on 1+2"));
}

// Determined shares among jobs of many tasks. Here each such job is a workspace.

TEST_F(Determined, Case21ACapLeavesTheRestToOthers) {
  pool().scheduler.type = QueueOrder::FairShare;
  team("a").max_gpus = 1;
  add_nodes({4});
  submit({.team = "a"}, 4);
  submit({.team = "b"}, 4);
  EXPECT_THAT(started(), ElementsAre(1, 5, 6, 7));
}

TEST_F(Determined, Case22SlotsAreDividedByWeight) {
  pool().scheduler.type = QueueOrder::FairShare;
  team("a").weight = 10;
  team("b").weight = 30;
  add_nodes({8});
  submit({.team = "a"}, 3);
  submit({.team = "b"}, 7);
  EXPECT_THAT(started(), UnorderedElementsAre(1, 2, 4, 5, 6, 7, 8, 9));
}

// Differs: a lowered limit stops starts, and destroys no work.
TEST_F(Determined, Case23ALoweredCapPreemptsNothing) {
  pool().scheduler.type = QueueOrder::FairShare;
  add_nodes({4});
  submit({}, 5);
  pass();
  team("a").max_gpus = 2;
  end(1);
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(5), WaitReason::Limit);
}

TEST_F(Determined, Case24TheOlderOfTwoEqualsStarts) {
  pool().scheduler.type = QueueOrder::FairShare;
  add_nodes({2});
  submit({.gpus = 2, .team = "a"});
  submit({.gpus = 2, .team = "b"});
  EXPECT_THAT(started(), ElementsAre(1));
}

TEST_F(Determined, Case25ATaskLargerThanThePoolIsLeftOut) {
  pool().scheduler.type = QueueOrder::FairShare;
  add_nodes({4});
  submit({.gpus = 5, .team = "a"});
  submit({.gpus = 4, .team = "b"});
  EXPECT_THAT(pass(), ElementsAre(StartsWith("2 on")));
}

}  // namespace
}  // namespace weir::schedule
