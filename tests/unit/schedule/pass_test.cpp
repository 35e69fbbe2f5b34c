#include "rig.hpp"
#include "schedule/feasibility.hpp"
#include "schedule/order.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Scheduling, GoesByPriorityThenAgeAcrossLinesAndPools) {
  add_nodes({8});
  submit({});
  submit({.gpus = 2, .pool = "other"});
  submit({});
  submit({.priority = 100});
  submit({.priority = 102, .pool = "other"});
  EXPECT_THAT(pass(), ElementsAre("5 on 1", "1 on 1", "2 on 1", "3 on 1", "4 on 1"));
}

TEST_F(Scheduling, FairShareServesTheWorkspaceAndThenTheUserThatHasUsedLeast) {
  pool().scheduler.type = QueueOrder::FairShare;
  add_nodes({8});
  const int past = run_on(1, {.gpus = 8, .team = "a", .user = "heavy"});
  wait(10h);
  end(past);
  submit({.team = "a", .user = "heavy"});
  submit({.team = "a", .user = "light"});
  submit({.team = "b", .user = "new"});
  submit({.priority = 102, .team = "a", .user = "heavy"});
  EXPECT_THAT(pass(), ElementsAre("5 on 1", "4 on 1", "3 on 1", "2 on 1"))
      << "and heavy use alone stops nobody";
}

TEST_F(Scheduling, FairShareForgetsOldUse) {
  pool().scheduler = {.half_life = 1h};
  add_nodes({8});
  const int long_ago = run_on(1, {.gpus = 8, .team = "a"});
  wait(1h);
  end(long_ago);
  wait(3h);
  const int lately = run_on(1, {.gpus = 1, .team = "b"});
  wait(1h);
  end(lately);
  // Eight GPU-hours, four half-lives ago, count as half of one.
  submit({.team = "b"});
  submit({.team = "a"});
  EXPECT_THAT(pass(), ElementsAre("4 on 1", "3 on 1"));
}

TEST_F(Scheduling, FairShareFollowsWeightsOverTime) {
  pool().scheduler.type = QueueOrder::FairShare;
  weigh_user("large", 3);
  add_nodes({4});
  submit({.user = "small", .runs_for = 10min}, 400);
  submit({.user = "large", .runs_for = 10min}, 400);
  play(1000min - 1s);
  EXPECT_TRUE(started_after(98) && !started_after(103));
  EXPECT_TRUE(started_after(400 + 298) && !started_after(400 + 303));
}

TEST_F(Scheduling, RoundRobinLetsUsersTakeTurnsWhateverTheyAskFor) {
  pool().scheduler.type = QueueOrder::RoundRobin;
  add_nodes({16});
  submit({.gpus = 3, .user = "x"}, 3);
  submit({.user = "y"}, 2);
  submit({.user = "z"});
  EXPECT_THAT(pass(), ElementsAre("1 on 1", "4 on 1", "6 on 1", "2 on 1", "5 on 1", "3 on 1"));
}

TEST(Order, IsListedAsJobsThenStart) {
  for (const QueueOrder order : {QueueOrder::Priority, QueueOrder::FairShare, QueueOrder::RoundRobin}) {
    Rig rig;
    rig.pool().scheduler.type = order;
    rig.team("b").weight = 2;
    rig.submit({.gpus = 3, .team = "a", .user = "x"}, 3);
    rig.submit({.team = "a", .user = "y"}, 4);
    rig.submit({.gpus = 2, .team = "b", .user = "z"}, 5);
    rig.submit({.priority = 200, .team = "b", .user = "z"});
    std::vector<std::string> listed;
    for (const JobId job : jobs_in_order(rig.board().queue, rig.board().shares.pools().at("main"), rig.now()))
      listed.push_back(fmt::format("{} on 1", job));
    rig.add_nodes({32});
    EXPECT_EQ(rig.pass(), listed) << to_text(order);
  }
}

TEST_F(Scheduling, FillsStaticNodesBeforeRentedOnesThatFitBetter) {
  add_nodes({1}, "cloud");
  add_nodes({2});
  submit({}, 3);
  EXPECT_THAT(pass(), ElementsAre("1 on 2", "2 on 2", "3 on 1"));
}

TEST_F(Scheduling, RunsAuxiliaryJobsOnBusyNodesWhileThereArePlaces) {
  add_nodes({4});
  run_on(1, {.gpus = 4});
  submit({.gpus = 0}, 3);
  EXPECT_THAT(pass(), ElementsAre("2 on 1", "3 on 1"));
  EXPECT_EQ(wait_of(4).message, "no node of pool main has room now for another job with no GPU");
}

TEST_F(Scheduling, PutsSharesOnOneGpuEach) {
  add_nodes({2});
  submit({.gpus = 0.6}, 2);
  submit({.gpus = 0.4});
  submit({.gpus = 0.5});
  EXPECT_THAT(pass(), ElementsAre("1 on 1", "2 on 1", "3 on 1"));
  EXPECT_EQ(tenant(3)->seats.front().gpus, tenant(1)->seats.front().gpus);
  end(3);
  EXPECT_THAT(pass(), IsEmpty()) << "0.8 is free, but on two GPUs";
}

TEST_F(Scheduling, StartsAGangOnAllOfItsNodesOrNone) {
  add_nodes({4, 4, 4});
  const int blocker = run_on(3, {.gpus = 3});
  submit({.gpus = 2, .nodes = 3});
  EXPECT_THAT(pass(), IsEmpty());
  end(blocker);
  EXPECT_THAT(pass(), ElementsAre("2 on 1+2+3"));
}

TEST_F(Scheduling, LaysATotalOverWholeNodesAndOneForTheRest) {
  add_nodes({8, 8, 8, 8});
  run_on(2, {.gpus = 4});
  const int gang = submit({.total = 19});
  EXPECT_THAT(pass(), ElementsAre("2 on 1+3+2"));
  EXPECT_EQ(tenant(gang)->seats.back().claim.gpus, whole_gpus(3));
}

TEST_F(Scheduling, KeepsAGangWithinOneGroupAndModel) {
  add_nodes({4});
  add_nodes({4}, "cloud");
  put_node(3, shape_of(4, "l4"));
  submit({.nodes = 2});
  EXPECT_THAT(pass(), IsEmpty());
  add_nodes({2});
  EXPECT_THAT(pass(), ElementsAre("1 on 4+1"));
}

TEST_F(Scheduling, HeedsSelectors) {
  add_nodes({1});
  Shape labelled = shape_of(8);
  labelled.labels = {{"rack", "b"}};
  put_node(2, labelled);
  submit({.selector = {{"rack", "a|b"}}});
  const int nowhere = submit({.selector = {{"rack", "c"}}});
  EXPECT_THAT(pass(), ElementsAre("1 on 2"));
  EXPECT_EQ(reason_of(nowhere), WaitReason::Infeasible);
}

TEST_F(Scheduling, StartsNoMoreElementsThanAnArrayAllows) {
  add_nodes({8});
  submit({.array = ArrayLimit{.array = {1}, .limit = 2}}, 4);
  submit({});
  EXPECT_THAT(pass(), ElementsAre("1 on 1", "2 on 1", "5 on 1"));
  EXPECT_EQ(reason_of(4), WaitReason::ArrayLimit);
  end(2);
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
}

TEST_F(Scheduling, TellsAbsentNodesFromUnavailableOnes) {
  const int job = submit({.gpus = 4});
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(job), WaitReason::NoNodes);

  put_node(1, shape_of(4), "owned", /*accepting=*/false);
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(job), WaitReason::NodesUnavailable);

  scheduler.erase_node({1});
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(job), WaitReason::NoNodes);
}

Provision one_job_on(int node) {
  return {.nodes = {{{node}, 1}}, .jobs = 1, .wait = std::make_shared<Wait>(WaitReason::NodeStarting)};
}

TEST_F(Scheduling, GivesANewNodeToTheJobThatItWasRentedFor) {
  submit({});
  submit({.gpus = 4}, 2);
  pass();
  std::vector<std::pair<Line*, Provision>> provisions;
  for (const Unserved& each : scheduler.unserved())
    provisions.emplace_back(each.line, one_job_on(provisions.empty() ? 8 : 9));
  scheduler.provide(std::move(provisions));
  EXPECT_EQ(reason_of(2), WaitReason::NodeStarting);
  EXPECT_EQ(reason_of(3), WaitReason::NoNodes);

  put_node(9, shape_of(4), "cloud");
  EXPECT_THAT(pass(), ElementsAre("2 on 9"));
}

TEST_F(Scheduling, GivesANewNodeFirstToAJobAheadThatHasNoneComing) {
  submit({});
  submit({.gpus = 4});
  pass();
  std::vector<std::pair<Line*, Provision>> provisions;
  provisions.emplace_back(scheduler.unserved().back().line, one_job_on(9));
  scheduler.provide(std::move(provisions));
  put_node(9, shape_of(4), "cloud");
  EXPECT_THAT(pass(), ElementsAre("1 on 9"));
}

TEST_F(Scheduling, ForgetsJobsThatLeaveTheQueue) {
  add_nodes({1});
  submit({}, 2);
  scheduler.withdraw({{1}});
  EXPECT_THAT(pass(), ElementsAre("2 on 1"));
  EXPECT_TRUE(board().queue.lanes().empty());
}

TEST_F(Scheduling, RefusesAnInfeasibleRequestWithTheNearestShapes) {
  const auto check = [&](const Ask& ask) {
    return check_feasible(ask.terms().request, pool(), board().cluster.kinds());
  };
  EXPECT_TRUE(check({.gpus = 16, .model = "h100"})) << "anything could join the static group";

  pool().groups.front().declared = {shape_of(16, "a100"), shape_of(8)};
  add_nodes({8, 4});
  EXPECT_EQ(check({.gpus = 16, .model = "h100"}).error().message,
            "no node that pool main has or can rent fits a job with 16 h100 GPUs; the nearest have "
            "8 h100 GPUs, 64 CPUs, 512Gi memory; or 4 h100 GPUs, 32 CPUs, 256Gi memory; or "
            "1 h100 GPU, 8 CPUs, 64Gi memory");
  EXPECT_TRUE(check({.gpus = 16}));
  EXPECT_TRUE(check({.gpus = 4, .nodes = 2}));
  EXPECT_THAT(check({.gpus = 4, .nodes = 3}).error().message, HasSubstr("512Gi memory, on 1 node"));
  pool().groups.front().most_nodes = 3;
  EXPECT_TRUE(check({.gpus = 4, .nodes = 3})) << "it expects a third";
}

}  // namespace
}  // namespace weir::schedule
