#include "control/service_views.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::HasSubstr;

class Serving : public WorldTest {
 public:
  void SetUp() override { own(); }

  void serve(int replicas, const Script& script, int gpus = 1) {
    ServiceSpec spec{.replicas = replicas, .workspace = "admin", .user = "admin"};
    spec.command = script.as_command();
    spec.gpus.count = whole_gpus(gpus);
    world.apply({declare("chat", spec)}).value();
  }

  ServiceStatus status() const {
    return control::present(state(), state().configuration.services.at("chat")).status;
  }

  /// Runs until it is ready, and gives the fewest replicas that were.
  int fewest_until_ready() {
    int fewest = status().ready_replicas;
    EXPECT_TRUE(world.run_until(
        [&] {
          fewest = std::min(fewest, status().ready_replicas);
          return status().state == ServiceState::Ready;
        },
        1h));
    return fewest;
  }

  std::size_t replicas_made() const { return world.auditor.jobs().size(); }
};

TEST_F(Serving, AnUpdateWithRoomKeepsEveryReplicaServing) {
  join("n1", 4);
  serve(3, {.runs_for = kForEver});
  fewest_until_ready();
  serve(3, {.runs_for = kForEver, .healthy_from = 2min});
  EXPECT_EQ(fewest_until_ready(), 3);
  EXPECT_EQ(replicas_made(), 6);
}

TEST_F(Serving, AnUpdateWithoutRoomReplacesOneAtATime) {
  join("n1", 3);
  serve(3, {.runs_for = kForEver});
  fewest_until_ready();
  serve(3, {.runs_for = kForEver, .healthy_from = 2min});
  EXPECT_EQ(fewest_until_ready(), 2);
  EXPECT_EQ(replicas_made(), 6);
}

TEST_F(Serving, AnUpdateThatNeedsTheGpusOfTwoOldReplicasGetsThem) {
  join("n1", 2);
  serve(2, {.runs_for = kForEver});
  fewest_until_ready();
  serve(1, {.runs_for = kForEver}, 2);
  EXPECT_EQ(fewest_until_ready(), 0);
}

TEST_F(Serving, AReplicaThatGotHealthyWhileTheServerWasAwayServesOnceItsNodeIsBack) {
  join("n1", 1);
  serve(1, {.runs_for = kForEver, .healthy_from = 12s});
  world.run_for(10s);
  restart_server(3s);
  ASSERT_TRUE(world.run_until([&] { return state().nodes.begin()->second.connection.has_value(); }, 1min));
  world.run_for(2s);
  EXPECT_EQ(status().ready_replicas, 1);
}

TEST_F(Serving, ABadUpdateCostsAtMostOneReplicaAndBacksOff) {
  join("n1", 3);
  serve(3, {.runs_for = kForEver});
  fewest_until_ready();
  serve(3, {.runs_for = 1s, .exit_code = 1, .healthy_from = kForEver});
  world.run_for(1h);
  EXPECT_EQ(status().ready_replicas, 2);
  EXPECT_EQ(status().state, ServiceState::Updating);
  EXPECT_THAT(status().message, HasSubstr("exited with code 1"));
  // Nine failures take the back-off to its longest, of five minutes.
  EXPECT_EQ(replicas_made(), 3 + 9 + 11);

  restart_server(1s);
  world.run_for(10s);
  EXPECT_EQ(replicas_made(), 3 + 9 + 11);
  serve(3, {.runs_for = kForEver + 1s});
  EXPECT_EQ(fewest_until_ready(), 2);
}

TEST_F(Serving, ACrashLoopOnRentedNodesRentsOnlyAFewADay) {
  rent({});
  serve(1, {.runs_for = 1s, .exit_code = 1, .healthy_from = kForEver});
  world.run_for(24h);
  const std::size_t first_day = replicas_made();
  world.run_for(24h);
  EXPECT_EQ(replicas_made() - first_day, 4);
}

TEST_F(Serving, AReplicaThatNeverGetsHealthyIsStoppedAtItsStartupTimeout) {
  join("n1", 1);
  serve(1, {.runs_for = kForEver, .healthy_from = kForEver});
  const JobId first = status().replicas.front().job;
  EXPECT_FALSE(reaches(first, JobState::Failed, 59min));
  EXPECT_TRUE(reaches(first, JobState::Failed, 2min));
  EXPECT_EQ(job(first).conclusion.value().message,
            "not healthy within its startupTimeout of 1h: it answered 503");
}

TEST_F(Serving, ANodeThatIsAwayGetsNoRequestsAndItsReplicaIsReplacedOnceItIsLost) {
  Machine& first = join("n1", 1);
  serve(1, {.runs_for = kForEver});
  fewest_until_ready();
  join("n2", 1);
  first.set_isolated(true);
  world.run_for(2min);
  EXPECT_EQ(status().ready_replicas, 0);
  EXPECT_EQ(replicas_made(), 1);
  fewest_until_ready();
  EXPECT_EQ(status().replicas.front().node, "n2");
}

TEST_F(Serving, AReplicaThatWaitsInAnEmptyPoolMovesToOneThatGainsAFittingGroup) {
  serve(2, {.runs_for = kForEver});
  world.run_for(1min);
  EXPECT_EQ(status().state, ServiceState::Pending);
  const NodeGroupSpec group{.provider = ProviderKind::Local,
                            .instance_types = {type_with("small", 1, "0.98")}};
  world.apply({declare("rented", group), declare("elastic", PoolSpec{.node_groups = {"rented"}})}).value();
  fewest_until_ready();
  EXPECT_EQ(status().cost_per_hour.amount, money("1.96"));
}

TEST_F(Serving, ReplicasDoNotTakeTimeSlicesFromEachOther) {
  PoolSpec pool{.node_groups = {"owned"}};
  pool.scheduler.time_slice = {1min};
  world.apply({declare("default", pool)}).value();
  join("n1", 1);
  ServiceSpec spec{.replicas = 2, .workspace = "admin", .user = "admin"};
  spec.command = Script{.runs_for = kForEver}.as_command();
  spec.gpus.count = kWholeGpu;
  spec.preemptible = true;
  world.apply({declare("chat", spec)}).value();
  world.run_for(10min);
  EXPECT_EQ(status().ready_replicas, 1);
  EXPECT_EQ(replicas_made(), 2);
}

TEST_F(Serving, CrashesNeitherLoseNorDoubleAReplica) {
  join("n1", 8);
  serve(4, {.runs_for = 7min, .exit_code = 1, .healthy_from = 5s});
  world.stage.faults = {
      .lost_message = 1, .repeated_message = 5, .crash_before_commit = 5, .crash_after_commit = 5};
  EXPECT_FALSE(world.run_until([&] { return world.stage.running.size() > 4; }, 3h));
  world.stage.faults = {};
  world.run_for(1min);
  serve(4, {.runs_for = kForEver});
  fewest_until_ready();
  world.run_for(1min);
  EXPECT_EQ(world.stage.running.size(), 4);
}

}  // namespace
}  // namespace weir::sim
