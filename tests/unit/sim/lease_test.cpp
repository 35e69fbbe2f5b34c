#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::HasSubstr;

class Leasing : public WorldTest {
 public:
  JobId lease(Duration time, JobSpec spec = {}) {
    spec.type = JobType::Lease;
    spec.gpus.count = kWholeGpu;
    spec.time_limit = Timeout{time};
    const JobId id = world.submit(spec).value();
    EXPECT_TRUE(reaches(id, JobState::Running));
    return id;
  }

  Result<> extend(JobId id, Duration by) {
    return world.administer(
        [&](control::Controller& controller) { return controller.extend("admin", id, by); });
  }
};

TEST_F(Leasing, AnExtensionThatWasLostOnItsWayIsSentAgain) {
  own();
  Machine& machine = join("n1", 1);
  const JobId id = lease(1h);
  world.run_for(55min);
  EXPECT_THAT(job(id).attempts.back().warning, HasSubstr("in 10m"));
  machine.set_isolated(true);
  extend(id, 1h).value();
  EXPECT_EQ(job(id).attempts.back().warning, "");
  restart_server(1min);
  machine.set_isolated(false);

  EXPECT_FALSE(reaches(id, JobState::Succeeded, 1h));
  EXPECT_THAT(job(id).attempts.back().warning, HasSubstr("in 10m"));
  EXPECT_TRUE(reaches(id, JobState::Succeeded, 5min));
  EXPECT_EQ(causes_of(id), std::vector{Cause::LeaseExpired});
}

TEST_F(Leasing, AnExtensionKeepsWithinItsMaxCost) {
  rent({});
  const JobId id = lease(1h, {.max_cost = money("2.00")});
  EXPECT_TRUE(extend(id, 1h));
  EXPECT_THAT(extend(id, 1h).error().message, HasSubstr("its maxCost is 2.00"));
}

TEST_F(Leasing, ALeaseThatIsReleasedWhileItIsPreemptedDoesNotComeBack) {
  own();
  join("n1", 1);
  const JobId id{{1}};
  world
      .administer([](control::Controller& controller) -> Result<> {
        WEIR_TRY(controller.submit(
            "admin", {.spec = {.workspace = "admin", .gpus = {.count = kWholeGpu}, .type = JobType::Lease},
                      .stated = {"preemptible"}}));
        return {};
      })
      .value();
  ASSERT_TRUE(reaches(id, JobState::Running));
  submit(1, {}, {.priority = 300});
  ASSERT_EQ(job(id).state, JobState::Stopping);
  world.administer([&](control::Controller& controller) { return controller.release("admin", id); }).value();
  EXPECT_TRUE(reaches(id, JobState::Cancelled));
}

}  // namespace
}  // namespace weir::sim
