#include "control/groups.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

/// The default pool is on Kubernetes, which has no nodes but those of the group "large", at 6.00 an hour.
class OnAManagedGroup : public WorldTest {
 public:
  void SetUp() override {
    NodeGroupSpec group{.provider = ProviderKind::Eks, .instance_types = {type_with("four", 4, "6.00")}};
    group.max_nodes = 3;
    group.eks = {
        .region = "us-east-1", .cluster = "campus", .node_role = "arn:aws:iam::123456789012:role/nodes"};
    const EngineSpec engine{.kubernetes = KubernetesSettings{.image = "scripts"}};
    world.engine.cluster.set_own_nodes(0);
    world
        .apply({declare("large", group),
                declare("default", PoolSpec{.node_groups = {"large"}, .engine = engine})})
        .value();
    world.run_for(5s);
  }

  void set_budget(std::string_view amount) {
    world.apply({declare("admin", WorkspaceSpec{.budget = Budget{.amount = money(amount)}})}).value();
  }

  bool is_paused() const { return control::is_paused(state(), state().configuration.groups.at("large")); }
};

TEST_F(OnAManagedGroup, AJobKeepsItsNodeWhenItIsReportedBeforeAnySurvey) {
  const JobId id = submit(1, {.runs_for = 30min});
  ASSERT_TRUE(reaches(id, JobState::Running));
  world.run_for(1min);
  world.stage.faults.lost_answer = 100;
  restart_server(1s);
  world.run_for(10min);
  EXPECT_EQ(job(id).attempts.back().ranks.front().node, first_node().id);
  world.stage.faults = {};
  EXPECT_TRUE(reaches(id, JobState::Succeeded));
}

TEST_F(OnAManagedGroup, InstancesOfAGroupThatIsNewerThanABackupAreGivenBack) {
  world.back_up();
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 24h}), JobState::Running));
  world.restore(0);
  world.host.start();
  world.accept_restore({.jobs = Doubted::Hold, .end_unknown = true}).value();
  world.run_for(10min);
  EXPECT_THAT(world.cloud.managed.billed(), IsEmpty());
}

TEST_F(OnAManagedGroup, AGroupThatAFormerLeaderCreatesLateIsEmptied) {
  const effect::ResizeGroup late{
      .group = "large", .spec = state().configuration.groups.at("large").spec, .size = 1};
  world.cloud.resize(late).value();
  world.run_for(1min);
  ASSERT_THAT(world.cloud.managed.billed(), SizeIs(1));
  world.run_for(15min);
  EXPECT_THAT(world.cloud.managed.billed(), IsEmpty());
}

TEST_F(OnAManagedGroup, TheBootThatAJobHasReservedIsNotCountedAgainForItsNode) {
  // An hour, its grace, two minutes to boot, and twice three to wind down.
  set_budget("7.00");
  const JobId id = submit(4);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
}

TEST_F(OnAManagedGroup, NodesThatFailAreNotReplacedPastTheBudget) {
  set_budget("7.00");
  world.stage.faults.broken_image = 100;
  const JobId id = submit(4);
  world.run_for(40min);
  EXPECT_THAT(world.auditor.nodes(), SizeIs(1));
  EXPECT_EQ(wait_of(id).reason, WaitReason::Budget);
}

TEST_F(OnAManagedGroup, JobsThatSeemToOverlapAreNotChargedMoreThanTheirNodeCosts) {
  NodeGroupSpec group = state().configuration.groups.at("large").spec;
  group.max_nodes = 1;
  world.apply({declare("large", group)}).value();
  const JobId first = submit(4, {.runs_for = 5min});
  const JobId second = submit(4, {.runs_for = 1h});
  ASSERT_TRUE(reaches(first, JobState::Running));
  world.run_for(1min);
  // So the first is taken to have run until the server is back.
  world.stage.faults.forgotten_job = 100;
  restart_server(50min);
  world.stage.faults = {};
  ASSERT_TRUE(world.run_until([&] { return first_node().gone_at.has_value(); }, 1h));
  EXPECT_LE(job(first).attempts.back().cost().amount + job(second).attempts.back().cost().amount,
            first_node().cost.amount);
}

TEST_F(OnAManagedGroup, AGangGetsItsNodesOneByOneAfterAPause) {
  world.stage.faults.broken_image = 100;
  const JobId id = submit(4, {}, {.nodes = 3});
  ASSERT_TRUE(world.run_until([&] { return is_paused(); }, 1h));
  world.stage.faults = {};
  world.cloud.managed.boots_in = 4min;
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Completed));
}

}  // namespace
}  // namespace weir::sim
